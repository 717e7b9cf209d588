"""Following a job: its status and results; cancelling and retrying it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from razbor.contracts.errors import InputError, NotFoundError
from razbor.contracts.job import JobStatus
from razbor.contracts.language import Translator
from razbor.contracts.result import Status
from razbor.contracts.task import NONE
from razbor.contracts.validation import storable
from razbor.files.layout import Layout
from razbor.kinds import kind_of
from razbor.pipeline.learning.oversight import held_rows
from razbor.pipeline.status.advice import on_held_rows, on_unheld_run
from razbor.pipeline.working.requeue import release
from razbor.store import notices
from razbor.store.catalog import tasks
from razbor.store.database import Database
from razbor.store.learning import calibrations
from razbor.store.ledger import decisions as results
from razbor.store.ledger import feed, jobs, pending, rejections
from razbor.store.ledger.jobs import Baton, StoredJob
from razbor.store.reviewing import reviews

_PAGE_ROWS = 1_000


def find(database: Database, name: int | str) -> StoredJob:
    """A job by its number, or by its idempotency key."""
    with database.transaction() as connection:
        if isinstance(name, int):
            found = jobs.by_id(connection, name)
            if found.transient:
                # A System One call is its caller's alone.
                raise NotFoundError(f"There is no job {name}.")
            return found
        name = storable(name)
        if job := jobs.by_key(connection, name):
            return job
        for rejected in rejections.latest(connection, 1, name):
            raise InputError(f"The message with the key {name!r} was rejected. {rejected.error}")
    raise NotFoundError(f"There is no job with the idempotency key {name!r}.")


def status_of(connection: Connection, job: StoredJob) -> JobStatus:
    version = tasks.version(connection, job.version_id)
    counts: Counter[Status] = Counter()
    reasons = {}
    for status, reason, count in results.tally(connection, job.id):
        counts[status] += count
        if reason is not None:
            reasons[reason] = count
    counts["queued"] += job.total - job.erased - counts.total()
    held = held_rows(connection, [version] if reasons else [], job.id)

    def advice(t: Translator) -> str | None:
        unheld = job.run is not None and not version.task.review.audit_share
        return on_unheld_run(t) if unheld else " ".join(on_held_rows(t, held)) or None

    return JobStatus(
        id=job.id,
        idempotency_key=job.key,
        task=version.task.name,
        version=version.number,
        model=str(version.model),
        lane=job.lane,
        state="cancelled" if job.cancelled_at else "running" if job.remaining else "done",
        total=job.total - job.erased,
        counts=dict(+counts),
        reasons=reasons,
        error=job.error,
        answers_needed=held.answers_needed,
        advice=advice(Translator("en")),
        russian_advice=advice(Translator("ru")),
        created_at=job.created_at,
    )


def status(database: Database, job_id: int) -> JobStatus:
    with database.transaction() as connection:
        return status_of(connection, jobs.by_id(connection, job_id))


def follow(database: Database, job_id: int, *, forgive: bool) -> tuple[StoredJob, list[Baton]]:
    """The job as it stands, once any of its rows that a new threshold may release are queued.

    `forgive` clears an error from before the caller came: its cause may be gone.
    """
    with database.transaction() as connection:
        job = jobs.by_id(connection, job_id)
        if forgive and job.error:
            jobs.set_error(connection, job.id, None)
            return replace(job, error=None), jobs.new_baton(connection, job.id)
        if job.remaining or job.transient:
            return job, []
        version = tasks.version(connection, job.version_id)
    batons = release(database, version)
    # Read again even with no batons: the worker that fitted may have queued the rows meanwhile.
    return find(database, job_id), batons


def failures(database: Database, job_id: int, limit: int) -> list[str]:
    with database.transaction() as connection:
        return results.failures(connection, job_id, limit)


def layout(database: Database, job: StoredJob) -> Layout:
    with database.transaction() as connection:
        version = tasks.version(connection, job.version_id)
        task, keys = version.task, list(version.task.shared_options or ())
        if any(calibration.learned_none for calibration in calibrations.listing(connection, version)):
            keys.append(NONE)
        columns = jobs.columns(connection, job.id)
    return Layout(
        columns, keys, list(task.fields or ()), columns - kind_of(task).columns(dict.fromkeys(columns)).keys()
    )


def outcomes(
    database: Database, job: StoredJob, start: int = 0, stop: int | None = None
) -> Iterator[tuple[int, str | None, dict[str, Any], dict[str, Any]]]:
    """Position, id, input cells and outcome of each row, in order, a page at a time."""
    with database.transaction() as connection:
        version = tasks.version(connection, job.version_id)
    kind, model = kind_of(version.task), str(version.model)
    stop = job.total if stop is None else min(stop, job.total)
    for first in range(start, stop, _PAGE_ROWS):
        with database.transaction() as connection:
            page = results.page(connection, job.id, first, min(first + _PAGE_ROWS, stop))
        for result in page:
            outcome = {
                "status": result.status,
                **kind.outcome(result),
                "score": result.score,
                "reason": result.reason,
                "answer": kind.shown(result.answer),
                "model": model,
                "calibration": result.calibration,
                "path": result.path,
            }
            yield result.position, result.external_id, result.cells, outcome


def cancel(database: Database, job_id: int) -> None:
    """Cancel the rows that wait for a worker or for a person. Answers already given stay."""
    with database.transaction() as connection:
        job = jobs.by_id(connection, job_id, lock=True)
        queued = pending.take_all(connection, job.id)
        waiting = reviews.withdraw(connection, job.id)
        cancelled = results.cancel(connection, job.id, sorted({*queued, *waiting}))
        jobs.count_down(connection, job.id, len(queued))
        if cancelled:
            jobs.set_cancelled(connection, job.id, cancelled=True)
        notices.send(connection)
        feed.publish(connection, job.id, cancelled)


def retry(database: Database, job_id: int) -> tuple[int, list[Baton]]:
    """Queue the job's failed and cancelled rows again, and say how many there were."""
    with database.transaction() as connection:
        job = jobs.by_id(connection, job_id, lock=True)
        positions = results.reopen(connection, job.id)
        jobs.count_down(connection, job.id, -pending.add(connection, job.id, positions))
        jobs.set_cancelled(connection, job.id, cancelled=False)
        return len(positions), jobs.new_baton(connection, job.id)
