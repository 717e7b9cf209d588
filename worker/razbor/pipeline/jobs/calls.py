"""A System One call as transient jobs, one for yes-or-no questions and one for the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from razbor.contracts import limits
from razbor.contracts.errors import InputError, LimitError, ModelError, UnavailableError
from razbor.contracts.model import ModelRef
from razbor.contracts.result import Reason
from razbor.contracts.system_one import Call, NoulQuestion, Reply, Usage, words_of
from razbor.contracts.task import DecisionType, ReviewPolicy, Task
from razbor.store.database import Database, dumps
from razbor.store.ledger import calls, jobs
from razbor.store.ledger.jobs import Baton, NewRow

_TYPES: tuple[DecisionType, ...] = ("boolean", "choice")


@dataclass(frozen=True)
class Answerer:
    """A pinned model, and its hidden version for each type."""

    model: ModelRef
    versions: Mapping[DecisionType, int]


@dataclass(frozen=True)
class Sent:
    batons: list[Baton]
    ids: list[str]
    """The questions' ids, in the order of the jobs' rows."""


def answerer(database: Database, model: str) -> Answerer:
    from razbor.scoring.checkpoints.locate import resolve

    pinned, accept_all = resolve(model), ReviewPolicy(min_confidence=0)
    hidden = [Task(name="system one", type=kind, review=accept_all) for kind in _TYPES]
    with database.transaction() as connection:
        return Answerer(pinned, {task.type: calls.version_id(connection, task, pinned) for task in hidden})


def send(database: Database, by: Answerer, call: Call) -> Sent:
    """The rows skip `Row`'s checks: a question may have one option, or two with the same words."""
    text, sent = words_of(call.state), Sent([], [])
    rows: dict[DecisionType, dict[str, NewRow]] = {}
    for name, question in call.questions.items():
        own = rows.setdefault("boolean" if isinstance(question, NoulQuestion) else "choice", {})
        asked = words_of(question.instructions) or None
        own[name] = NewRow(len(own), "{}", None, text, asked, dumps(question.options()))
    with database.transaction() as connection:
        calls.skip_the_disk(connection)
        for kind, own in rows.items():
            job_id = jobs.begin(connection, None, by.versions[kind], transient=True)
            assert job_id is not None, "only a key can be taken"
            jobs.add_rows(connection, job_id, own.values())
            job = jobs.enqueue(connection, job_id, "", "interactive", [])
            sent.batons.append(Baton(job.id, job.lane, job.baton))
            sent.ids.extend(own)
    return sent


def results(database: Database, sent: Sent) -> Sequence[Any] | None:
    """None until every question has its result."""
    with database.transaction() as connection:
        found = calls.progress(connection, [baton.job_id for baton in sent.batons])
    if len(found) < len(sent.ids):
        raise UnavailableError("Postgres restarted and lost this call. Send it again.")
    for row in found:
        if row.status is None and row.error:
            raise ModelError(row.error)
    return found if all(row.status for row in found) else None


def erase(database: Database, sent: Sent) -> None:
    with database.transaction() as connection:
        calls.skip_the_disk(connection)
        for baton in sent.batons:
            jobs.erase(connection, baton.job_id)


def reply(by: Answerer, call: Call, sent: Sent, found: Sequence[Any]) -> Reply:
    rows = dict(zip(sent.ids, found, strict=True))
    for name, row in rows.items():
        if row.reason == Reason.TRUNCATED:
            raise LimitError(
                f"With question {name!r}, the state is longer than the limit of {limits.TEXT_WINDOWS} of the "
                "model's windows. Shorten it: razbor does not cut it."
            )
        if row.status == "failed":
            raise InputError(f"Question {name!r} cannot be answered: {row.reason}")
    return Reply(
        model=str(by.model),
        answers={name: asked.answer(rows[name].probabilities) for name, asked in call.questions.items()},
        usage=Usage(input_tokens=sum(row.tokens for row in found)),
    )
