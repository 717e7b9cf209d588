"""Runs: jobs that need a threshold of their own, being unlike the labels or shown by audits to be bad."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from razbor.store.catalog.tasks import Learner, Version
from razbor.store.database import run
from razbor.store.ledger.jobs import StoredJob
from razbor.store.ledger.places import Place

_SMALL_JOBS = "version_id = :version AND total < :small"
_OF_LEARNER = "runs r JOIN jobs j ON j.id = r.job_id WHERE j.version_id = :version AND r.slot = :slot"


def of_job(connection: Connection, job_id: int) -> dict[int, int]:
    """By slot."""
    return dict(run(connection, "SELECT slot, run FROM runs WHERE job_id = :job", job=job_id).all())


def set_screened(connection: Connection, job: StoredJob, own_run: int | None, slots: Sequence[int]) -> None:
    """Of workers that screen it side by side, the first decides."""
    run(
        connection,
        """WITH first AS (UPDATE jobs SET screened = true WHERE id = :id AND NOT screened RETURNING id)
           INSERT INTO runs (job_id, slot, run) SELECT id, unnest(CAST(:slots AS smallint[])), :run FROM first
           ON CONFLICT DO NOTHING""",
        run=own_run or 0,
        id=job.id,
        slots=[] if own_run is None else slots,
    )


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


def join_stream_run(
    connection: Connection, version: Version, job: StoredJob, slots: Sequence[int], small: int, rows: int
) -> None:
    """Put the jobs that raised the alarm into the run that this job starts. They were accepted unchecked."""
    run(
        connection,
        f"""
        WITH joined AS (
            UPDATE jobs SET screened = true WHERE id = ANY(ARRAY(
                SELECT id FROM jobs WHERE id IN (
                    SELECT id FROM (SELECT id, sum(total) OVER (ORDER BY id DESC) AS newer FROM (
                        SELECT id, total FROM jobs WHERE {_SMALL_JOBS} AND id < :job ORDER BY id DESC LIMIT :rows) j) j
                    WHERE newer <= :rows)
                ORDER BY id FOR NO KEY UPDATE SKIP LOCKED))
            RETURNING id)
        INSERT INTO runs (job_id, slot, run, recall_due)
        SELECT id, unnest(CAST(:slots AS smallint[])), :job, true FROM joined ON CONFLICT DO NOTHING
        """,
        version=version.id,
        small=small,
        job=job.id,
        slots=slots,
        rows=rows,
    )


def since(connection: Connection, version_id: int, moment: datetime, after_job: int) -> list[int]:
    """The version's jobs from that moment on, and those after that job."""
    sql = "SELECT id FROM jobs WHERE version_id = :version AND (created_at >= :moment OR id > :after)"
    return list(run(connection, sql, version=version_id, moment=moment, after=after_job).scalars())


def condemn(connection: Connection, job_ids: Sequence[int], slot: int) -> None:
    """Make the jobs one run, whose accepted answers to that question are decided again after the next fit."""
    run(
        connection,
        """
        WITH bad AS (SELECT id FROM jobs WHERE id = ANY(CAST(:jobs AS bigint[])) ORDER BY id FOR NO KEY UPDATE)
        INSERT INTO runs SELECT id, :slot, :run, now(), true FROM bad
        ON CONFLICT (job_id, slot) DO UPDATE SET run = :run, condemned_at = now(), recall_due = true
        """,
        run=min(job_ids, default=0),
        slot=slot,
        jobs=job_ids,
    )


def to_recall(connection: Connection, learner: Learner, tested: Sequence[int], limit: int) -> list[int]:
    """Jobs that audits condemned, or whose run is among the `tested`.

    Only once the fit is over, and the job too: a worker may still hold rows that the old threshold decided.
    """
    found = run(
        connection,
        f"""SELECT j.id FROM {_OF_LEARNER} AND recall_due AND remaining = 0
              AND (condemned_at IS NOT NULL OR run = ANY(CAST(:tested AS bigint[])))
              AND (SELECT fits_done = fits_wanted FROM versions WHERE id = :version) ORDER BY j.id LIMIT :limit""",
        version=learner.version_id,
        slot=learner.slot,
        tested=list(tested),
        limit=limit,
    )
    return list(found.scalars())


def take_accepted(connection: Connection, job_id: int, slot: int) -> list[Place]:
    """The accepted decisions of a job that is due for recall, which it then no longer is."""
    found = run(
        connection,
        """WITH taken AS (
               UPDATE runs SET recall_due = false WHERE job_id = :job AND slot = :slot AND recall_due RETURNING *)
           SELECT position, slot FROM decisions JOIN taken USING (job_id, slot) WHERE state = 'accepted'""",
        job=job_id,
        slot=slot,
    )
    return [Place(*place) for place in found]


def unfinished(connection: Connection, version: Version, learner: Learner) -> list[int]:
    """The runs that still have rows to decide."""
    sql = f"SELECT DISTINCT run FROM {_OF_LEARNER} AND (remaining > 0 OR recall_due)"
    found = run(connection, sql, version=version.id, slot=learner.slot)
    return [*found.scalars(), *([] if version.stream_run is None else [version.stream_run])]
