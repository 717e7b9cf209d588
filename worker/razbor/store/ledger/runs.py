"""Runs: jobs that need a threshold of their own, being unlike the labels or shown by audits to be bad."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from razbor.store.catalog.tasks import Version
from razbor.store.database import run
from razbor.store.ledger.jobs import StoredJob

_SMALL_JOBS = "version_id = :version AND total < :small AND NOT transient"


def sample(connection: Connection, job_id: int, positions: Sequence[int]) -> list[str]:
    found = run(
        connection,
        """SELECT text FROM rows
           WHERE job_id = :job AND position = ANY(CAST(:positions AS int[])) AND text <> '' ORDER BY position""",
        job=job_id,
        positions=positions,
    )
    return list(found.scalars())


def set_screened(connection: Connection, job: StoredJob, own_run: int | None) -> int | None:
    """Returns the job's run. Of workers that screen it side by side, the first decides."""
    sql = """UPDATE jobs SET screened = true, run = CASE WHEN screened THEN run ELSE coalesce(run, :run) END
             WHERE id = :id RETURNING run"""
    return run(connection, sql, run=own_run, id=job.id).scalar()


def unchecked_stream_rows(connection: Connection, version: Version, job: StoredJob, small: int) -> int:
    """The rows of small jobs since the last check, up to and with this one."""
    sql = f"SELECT coalesce(sum(total), 0) FROM jobs WHERE {_SMALL_JOBS} AND id > :after AND id <= :job"
    known = {"version": version.id, "small": small, "after": version.stream_checked, "job": job.id}
    return int(run(connection, sql, **known).scalar_one())


def stream(connection: Connection, version: Version, job: StoredJob, small: int, rows: int) -> list[str]:
    """The newest texts of small jobs, up to and with this one."""
    found = run(
        connection,
        f"""SELECT text
            FROM (SELECT id FROM jobs WHERE {_SMALL_JOBS} AND id <= :job ORDER BY id DESC LIMIT :rows) j
            CROSS JOIN LATERAL (SELECT text FROM rows WHERE job_id = j.id AND text <> '' LIMIT :rows) r
            ORDER BY j.id DESC LIMIT :rows""",
        version=version.id,
        small=small,
        job=job.id,
        rows=rows,
    )
    return list(found.scalars())


def set_stream(connection: Connection, version: Version, job: StoredJob, *, unlike: bool) -> int | None:
    """Returns the run that small jobs are in from now on."""
    return run(
        connection,
        """UPDATE versions SET stream_checked = greatest(stream_checked, :job),
                               stream_run = CASE WHEN :unlike THEN coalesce(stream_run, :job) END
           WHERE id = :id RETURNING stream_run""",
        job=job.id,
        unlike=unlike,
        id=version.id,
    ).scalar()


def join_stream_run(connection: Connection, version: Version, job: StoredJob, small: int, rows: int) -> None:
    """Put the jobs that raised the alarm into the run that this job starts. They were accepted unchecked."""
    run(
        connection,
        f"""UPDATE jobs SET run = :job, screened = true, recall_due = true WHERE id = ANY(ARRAY(
                SELECT id FROM jobs WHERE run IS NULL AND id IN (
                    SELECT id FROM (SELECT id, sum(total) OVER (ORDER BY id DESC) AS newer FROM (
                        SELECT id, total FROM jobs WHERE {_SMALL_JOBS} AND id < :job ORDER BY id DESC LIMIT :rows) j) j
                    WHERE newer <= :rows)
                ORDER BY id FOR NO KEY UPDATE SKIP LOCKED))""",
        version=version.id,
        small=small,
        job=job.id,
        rows=rows,
    )


def since(connection: Connection, version: Version, moment: datetime, after_job: int) -> list[int]:
    """The version's jobs from that moment on, and those after that job."""
    sql = """SELECT id FROM jobs WHERE version_id = :version AND (created_at >= :moment OR id > :after)
             AND NOT transient"""
    return list(run(connection, sql, version=version.id, moment=moment, after=after_job).scalars())


def condemn(connection: Connection, job_ids: Sequence[int]) -> None:
    """Make the jobs one run, whose accepted rows are decided again after the next fit."""
    run(
        connection,
        """UPDATE jobs SET run = :run, screened = true, condemned_at = now(), recall_due = true
           WHERE id = ANY(ARRAY(SELECT id FROM jobs WHERE id = ANY(CAST(:jobs AS bigint[]))
                                ORDER BY id FOR NO KEY UPDATE))""",
        run=min(job_ids, default=None),
        jobs=job_ids,
    )


def to_recall(connection: Connection, version: Version, tested: Sequence[int], limit: int) -> list[int]:
    """Jobs that audits condemned, or whose run is among the `tested`.

    Only once the fit is over, and the job too: a worker may still hold rows that the old threshold decided.
    """
    found = run(
        connection,
        """SELECT j.id FROM jobs j JOIN versions v ON v.id = j.version_id
           WHERE v.id = :version AND v.fits_done = v.fits_wanted AND recall_due AND remaining = 0
             AND (condemned_at IS NOT NULL OR run = ANY(CAST(:tested AS bigint[]))) ORDER BY j.id LIMIT :limit""",
        version=version.id,
        tested=list(tested),
        limit=limit,
    )
    return list(found.scalars())


def take_accepted(connection: Connection, job_id: int) -> list[int]:
    """The accepted rows of a job that is due for recall, which it then no longer is."""
    found = run(
        connection,
        """WITH taken AS (UPDATE jobs SET recall_due = false WHERE id = :job AND recall_due RETURNING id)
           SELECT position FROM results JOIN taken ON taken.id = job_id WHERE status = 'accepted'""",
        job=job_id,
    )
    return list(found.scalars())


def unfinished(connection: Connection, version: Version) -> list[int]:
    """The runs that still have rows to decide."""
    found = run(
        connection,
        """SELECT DISTINCT run FROM jobs
           WHERE version_id = :version AND run IS NOT NULL AND (remaining > 0 OR recall_due)""",
        version=version.id,
    )
    return [*found.scalars(), *([] if version.stream_run is None else [version.stream_run])]
