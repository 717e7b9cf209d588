"""A job's rows with what has come of them."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import attrgetter

from razbor.contracts.keys import Reach
from razbor.contracts.options import NONE, Options
from razbor.contracts.result import Outcome
from razbor.files.layout import Layout
from razbor.kinds.answer import AnswerType
from razbor.kinds.catalog import answer_type, reader_of
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import calibrations
from razbor.store.ledger import decisions, jobs, rows
from razbor.store.ledger.decisions import ROW_STATES, Decision
from razbor.store.ledger.jobs import StoredJob
from razbor.store.ledger.rows import StoredRow

_PAGE_ROWS = 1_000


def version_of(database: Database, job: StoredJob) -> Version:
    with database.transaction() as connection:
        return tasks.version(connection, job.version_id)


def layout(database: Database, job: StoredJob) -> Layout:
    with database.transaction() as connection:
        version, columns = tasks.version(connection, job.version_id), jobs.columns(connection, job.id)
        trees = {own.name: tree for own in version.learners if (tree := own.question.tree) and tree.nested}
        if version.task.is_form:
            return Layout(
                columns, questions=[learner.name or "" for learner in version.learners], trees=trees
            )
        (learner,) = version.learners
        tree = learner.question.tree
        keys = [] if tree is None or tree.is_large else list(tree.leaves)
        if keys and any(own.learned_none for own in calibrations.listing(connection, learner)):
            keys.append(NONE)
    for_machines = columns - reader_of(version.task).for_people(dict.fromkeys(columns)).keys()
    return Layout(columns, keys, learner.question.field_names, for_machines, trees=trees)


def outcomes(
    database: Database, job: StoredJob, reach: Reach, start: int = 0, stop: int | None = None
) -> Iterator[tuple[StoredRow, Outcome]]:
    """In order, a page at a time."""
    version = version_of(database, job)
    answers, model = [answer_type(own.question) for own in version.learners], str(version.model)
    names = [learner.name for learner in version.learners if learner.name is not None]
    stop = job.total if stop is None else min(stop, job.total)
    for first in range(start, stop, _PAGE_ROWS):
        with database.transaction() as connection:
            page = {
                row.position: row
                for row in rows.page(connection, job.id, first, min(first + _PAGE_ROWS, stop), reach)
            }
            found = decisions.page(connection, job.id, list(page))
        for position, of_row in groupby(found, attrgetter("position")):
            row = page[position]
            own = [_outcome(answers[decision.slot], decision, row.options, model) for decision in of_row]
            yield row, _of_form(dict(zip(names, own, strict=True)), model) if names else own[0]


def _outcome(answer: AnswerType, decision: Decision, options: Options | None, model: str) -> Outcome:
    return {
        "status": decision.state,
        "choice": answer.shown(decision.choice),
        "confidence": decision.confidence,
        **answer.details(decision, options),  # type: ignore[typeddict-item]
        "score": decision.score,
        "reason": decision.reason,
        "answer": answer.shown(decision.answer),
        "model": model,
        "calibration": decision.calibration,
        "path": decision.path,
    }


def _of_form(questions: Mapping[str, Outcome], model: str) -> Outcome:
    leading = min(
        questions.values(), key=lambda own: (ROW_STATES.index(own["status"]), own["reason"] != "urgent")
    )
    choices, answers = ({name: own[part] for name, own in questions.items()} for part in ("choice", "answer"))
    return {
        "status": leading["status"],
        "choice": None if None in choices.values() else choices,
        "confidence": None,
        "probabilities": None,
        "score": None,
        "reason": leading["reason"],
        "answer": None if None in answers.values() else answers,
        "model": model,
        "calibration": max(own["calibration"] or 0 for own in questions.values()) or None,
        "path": None,
        "questions": dict(questions),
    }
