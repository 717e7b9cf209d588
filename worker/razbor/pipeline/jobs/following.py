"""Following a job: finding it, its status, cancelling and retrying it."""

from collections import Counter
from dataclasses import replace

from sqlalchemy import Connection

from razbor.contracts.errors import InputError, NotFoundError
from razbor.contracts.job import JobStatus
from razbor.contracts.keys import EVERYTHING, Reach
from razbor.contracts.language import Translator
from razbor.contracts.result import Status
from razbor.contracts.validation import storable
from razbor.pipeline.learning.oversight import untested_rows
from razbor.pipeline.status.advice import by_question, on_unheld_run, on_untested_rows
from razbor.pipeline.working.requeue import requeue
from razbor.store import notices
from razbor.store.catalog import tasks
from razbor.store.database import Database
from razbor.store.ledger import decisions, feed, jobs, pending, rejections, runs, transitions
from razbor.store.ledger.jobs import Baton, StoredJob
from razbor.store.reviewing import reviews


def find(database: Database, name: int | str, reach: Reach = EVERYTHING) -> StoredJob:
    """A job by its number, or by its idempotency key. One that is out of reach reads as absent."""
    name = name if isinstance(name, int) else storable(name)
    with database.transaction() as connection:
        if job := jobs.find(connection, name, reach):
            return job
        if isinstance(name, int):
            raise NotFoundError(f"There is no job {name}.")
        for rejected in rejections.latest(connection, 1, name) if reach == EVERYTHING else ():
            raise InputError(f"The message with the key {name!r} was rejected. {rejected.error}")
    raise NotFoundError(f"There is no job with the idempotency key {name!r}.")


def status_of(connection: Connection, job: StoredJob) -> JobStatus:
    version = tasks.version(connection, job.version_id)
    by_slot: list[Counter[Status]] = [Counter() for _ in version.learners]
    reasons: Counter[str] = Counter()
    for slot, state, reason, count in decisions.tally(connection, job.id):
        by_slot[slot][state] += count
        if reason is not None:
            reasons[reason] += count
    counts = Counter(decisions.tally_rows(connection, job.id)) if version.task.is_form else by_slot[0]
    untested = [
        untested_rows(connection, [(version, own)] if reasons else [], job.id) for own in version.learners
    ]
    in_runs = runs.of_job(connection, job.id)

    def advice(t: Translator) -> str | None:
        said = [
            on_unheld_run(t)
            if own.slot in in_runs and not own.question.review.audit_share
            else " ".join(on_untested_rows(t, untested[own.slot]))
            for own in version.learners
        ]
        return by_question(dict(zip(version.task.asked, said, strict=True)))

    return JobStatus(
        id=job.id,
        idempotency_key=job.key,
        task=version.task.name,
        version=version.number,
        model=str(version.model),
        lane=job.lane,
        state="cancelled" if job.cancelled_at else "running" if job.remaining else "done",
        total=job.total - job.erased,
        counts=counts,
        reasons=reasons,
        questions=dict(zip(version.task.asked, by_slot, strict=True)) if version.task.is_form else None,
        filled=_accepted_share(sum(by_slot, Counter())),
        decided_alone=_accepted_share(counts),
        error=job.error,
        # One card answers all of a row's questions.
        answers_needed=max(
            (own.answers_needed for own in untested if own.answers_needed is not None), default=None
        ),
        advice=advice(Translator("en")),
        russian_advice=advice(Translator("ru")),
        created_at=job.created_at,
    )


def _accepted_share(counts: Counter[Status]) -> float | None:
    decided = counts["accepted"] + counts["review"] + counts["reviewed"]
    return counts["accepted"] / decided if decided else None


def status(database: Database, job_id: int) -> JobStatus:
    with database.transaction() as connection:
        return status_of(connection, jobs.by_id(connection, job_id))


def follow(database: Database, job_id: int, *, clear_error: bool) -> tuple[StoredJob, list[Baton]]:
    """The job as it stands, once any of its rows that a new threshold may accept are queued.

    An error from before the caller came is worth clearing: its cause may be gone.
    """
    with database.transaction() as connection:
        job = jobs.by_id(connection, job_id)
        if clear_error and job.error:
            jobs.set_error(connection, job.id, None)
            return replace(job, error=None), jobs.new_baton(connection, job.id)
        if job.remaining:
            return job, []
        version = tasks.version(connection, job.version_id)
    if not version.fits_wanted:
        return job, []
    batons = requeue(database, version)
    # Read again even with no batons: the worker that fitted may have queued the rows meanwhile.
    return find(database, job_id), batons


def failures(database: Database, job_id: int, limit: int) -> list[str]:
    with database.transaction() as connection:
        return decisions.failures(connection, job_id, limit)


def cancel(database: Database, job_id: int) -> None:
    """Cancel what waits for a worker or for a person. Answers already given stay."""
    with database.transaction() as connection:
        job = jobs.by_id(connection, job_id, lock=True)
        jobs.count_down(connection, job.id, pending.take_all(connection, job.id))
        reviews.withdraw_all(connection, job.id)
        if cancelled := transitions.cancel(connection, job.id):
            jobs.set_cancelled(connection, job.id, cancelled=True)
        notices.send(connection)
        feed.publish(connection, job.id, cancelled)


def retry(database: Database, job_id: int) -> tuple[int, list[Baton]]:
    """Queue again what has failed or was cancelled, and say in how many rows."""
    with database.transaction() as connection:
        job = jobs.by_id(connection, job_id, lock=True)
        places = transitions.retry(connection, job.id)
        jobs.count_down(connection, job.id, -pending.add(connection, job.id, places))
        jobs.set_cancelled(connection, job.id, cancelled=False)
        return len({place.position for place in places}), jobs.new_baton(connection, job.id)
