"""Rows that wait for a worker, and the leases on them. All times are the database's."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection

from razbor.contracts.result import Status
from razbor.contracts.row import Reading
from razbor.store.database import run


@dataclass(frozen=True, slots=True)
class DueRow:
    position: int
    attempts: int
    crashes: int
    text: str
    question: str | None
    options: dict[str, str] | None
    reading: Reading | None
    error: str | None
    status: Status
    """Unless `queued`, the row has a result, and is to be decided again under a newer calibration."""
    choice: str | None
    reason: str | None
    pool: str | None


def lock_due(connection: Connection, job_id: int, limit: int) -> list[DueRow]:
    """The job's first rows that nobody holds, locked until the transaction ends."""
    found = run(
        connection,
        """
        SELECT p.position, p.attempts, p.crashes, r.text, r.question, r.options, r.reading, r.error,
               coalesce(s.status, 'queued'), s.choice, s.reason,
               CASE s.status WHEN 'review' THEN (
                   SELECT pool FROM reviews WHERE job_id = :job AND position = p.position) END
        FROM (SELECT position, attempts, crashes FROM pending
              WHERE job_id = :job AND (lease_until IS NULL OR lease_until < now())
              ORDER BY position LIMIT :limit FOR UPDATE SKIP LOCKED) p
        -- LIMIT keeps these as index look-ups, whatever the planner believes about a job it has not seen.
        CROSS JOIN LATERAL (SELECT * FROM rows WHERE job_id = :job AND position = p.position LIMIT 1) r
        LEFT JOIN LATERAL (SELECT * FROM results WHERE job_id = :job AND position = p.position LIMIT 1) s ON true
        ORDER BY p.position
        """,
        job=job_id,
        limit=limit,
    )
    return [DueRow(*row) for row in found]


def lease(connection: Connection, job_id: int, positions: Sequence[int], token: str, span: timedelta) -> None:
    run(
        connection,
        """UPDATE pending SET token = :token, lease_until = now() + :span, attempts = attempts + 1
           WHERE job_id = :job AND position = ANY(CAST(:positions AS int[]))""",
        job=job_id,
        positions=positions,
        token=token,
        span=span,
    )


def renew(connection: Connection, token: str, span: timedelta) -> None:
    run(
        connection,
        """UPDATE pending SET lease_until = now() + :span
           WHERE ctid = ANY(ARRAY(SELECT ctid FROM pending WHERE token = :token FOR UPDATE SKIP LOCKED))""",
        token=token,
        span=span,
    )


def take(connection: Connection, job_id: int, positions: Sequence[int], token: str) -> set[int]:
    """Remove those of the rows that still carry the token, and return them.

    The token alone would not do: a message that is delivered twice claims twice under one token.
    """
    taken = run(
        connection,
        """DELETE FROM pending WHERE job_id = :job AND position = ANY(CAST(:positions AS int[])) AND token = :token
           RETURNING position""",
        job=job_id,
        positions=positions,
        token=token,
    )
    return set(taken.scalars())


def give_back(connection: Connection, token: str, *, crashed: bool) -> set[int]:
    """End a lease early, and return the job if any of its rows were held. Only a crash counts against them."""
    freed = run(
        connection,
        """UPDATE pending SET token = NULL, lease_until = NULL, crashes = crashes + :crash,
                              attempts = attempts - 1 + :crash
           WHERE token = :token RETURNING job_id""",
        token=token,
        crash=int(crashed),
    )
    return set(freed.scalars())


def take_all(connection: Connection, job_id: int) -> list[int]:
    taken = run(connection, "DELETE FROM pending WHERE job_id = :job RETURNING position", job=job_id)
    return list(taken.scalars())


def add(connection: Connection, job_id: int, positions: Sequence[int]) -> int:
    """Queue rows again. Returns how many were not queued already."""
    return run(
        connection,
        """INSERT INTO pending (job_id, position) SELECT :job, unnest(CAST(:positions AS int[]))
           ON CONFLICT DO NOTHING""",
        job=job_id,
        positions=positions,
    ).rowcount
