"""A System One call: one row with several questions, in a job that holds them itself and is not kept."""

from collections.abc import Mapping, Sequence
from typing import Any

from razbor.contracts import limits
from razbor.contracts.errors import InputError, LimitError, ModelError, NotFoundError, UnavailableError
from razbor.contracts.model import ModelRef
from razbor.contracts.policy import ReviewPolicy
from razbor.contracts.question import BooleanQuestion, ChoiceQuestion
from razbor.contracts.result import Reason
from razbor.contracts.system_one import Call, NoulQuery, Reply, Usage, words_of
from razbor.contracts.task import FormTask
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.database import Database, skip_the_disk
from razbor.store.ledger import decisions, jobs, rows
from razbor.store.ledger.decisions import Decision
from razbor.store.ledger.jobs import Baton
from razbor.store.ledger.rows import NewRow

_ACCEPT_ALL = ReviewPolicy(min_confidence=0)


def send(database: Database, model: ModelRef, call: Call) -> Baton:
    questions = [
        {
            "type": "boolean" if isinstance(query, NoulQuery) else "choice",
            "question": words_of(query.instructions) or None,
            "options": query.options(),
        }
        for query in call.questions.values()
    ]
    with database.transaction() as connection:
        skip_the_disk(connection)
        job_id = jobs.begin_call(connection, {"model": [model.name, model.revision], "questions": questions})
        rows.add(connection, job_id, [NewRow(0, "{}", text=words_of(call.state))])
        job = jobs.enqueue(connection, job_id, len(questions), "", "interactive", [])
    return Baton(job.id, job.lane, job.baton)


def version_of(sent: Mapping[str, Any]) -> Version:
    """Unchecked, since a call's question may have one option, or two with the same words."""
    questions: dict[str, Any] = {
        str(slot): (BooleanQuestion if own["type"] == "boolean" else ChoiceQuestion).model_construct(
            review=_ACCEPT_ALL, **own
        )
        for slot, own in enumerate(sent["questions"])
    }
    learners = [Learner(slot, *own) for slot, own in enumerate(questions.items())]
    return Version(
        FormTask.model_construct(name="System One", questions=questions), ModelRef(*sent["model"]), learners
    )


def results(database: Database, sent: Baton) -> list[Decision] | None:
    """None until the row is decided."""
    with database.transaction() as connection:
        try:
            job = jobs.by_id(connection, sent.job_id)
        except NotFoundError:
            raise UnavailableError("Postgres restarted and lost this call. Send it again.") from None
        if job.remaining and job.error:
            raise ModelError(job.error)
        return None if job.remaining else decisions.of_row(connection, job.id, 0)


def erase(database: Database, sent: Baton) -> None:
    with database.transaction() as connection:
        skip_the_disk(connection)
        jobs.erase(connection, sent.job_id)


def reply(model: ModelRef, call: Call, found: Sequence[Decision]) -> Reply:
    answers = {}
    for (name, query), decision in zip(call.questions.items(), found, strict=True):
        if decision.reason == Reason.TRUNCATED:
            raise LimitError(
                f"With question {name!r}, the state is longer than the limit of {limits.TEXT_WINDOWS} of the "
                "model's windows. Shorten it: razbor does not cut it."
            )
        if decision.state == "failed":
            raise InputError(f"Question {name!r} cannot be answered: {decision.reason}")
        answers[name] = query.answer([share or 0 for share in decision.probabilities or ()])
    return Reply(
        model=str(model), answers=answers, usage=Usage(input_tokens=sum(own.tokens for own in found))
    )
