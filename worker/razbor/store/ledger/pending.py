"""Rows that wait for a worker, and the leases on them. All times are the database's."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection

from razbor.contracts.result import Status
from razbor.contracts.row import Clues, Parsed
from razbor.store.database import run
from razbor.store.ledger.places import OF_ROWS, PLACES, Place, of_rows, unzipped


class DueDecision(NamedTuple):
    state: Status = "queued"
    """Unless `queued`, it was made once, and is to be made again under a newer calibration."""
    answer: str | None = None
    reason: str | None = None
    pool: str | None = None


class DueRow(NamedTuple):
    position: int
    attempts: int
    crashes: int
    text: str
    question: str | None
    options: dict[str, str] | None
    parsed: Parsed | None
    clues: Clues | None
    error: str | None
    again: dict[int, DueDecision] | None
    """By slot. None for a new row."""

    def due(self, slot: int) -> DueDecision | None:
        return _NEW if self.again is None else self.again.get(slot)


_NEW = DueDecision()


def lock_due(connection: Connection, job_id: int, limit: int) -> list[DueRow]:
    """The job's first rows that nobody holds, locked until the transaction ends."""
    found = run(
        connection,
        """
        SELECT p.position, p.attempts, p.crashes, r.text, r.question, r.options, r.parsed, r.clues, r.error,
               CASE WHEN p.slots IS NOT NULL THEN (
                   SELECT coalesce(json_agg(json_build_array(
                       slot, state, answer, reason, CASE state WHEN 'review' THEN pool END)), '[]')
                   FROM decisions WHERE job_id = :job AND position = p.position AND slot = ANY(p.slots)
                                    AND state IN ('queued', 'review', 'accepted')) END
        FROM (SELECT position, attempts, crashes, slots FROM pending
              WHERE job_id = :job AND (lease_until IS NULL OR lease_until < now())
              -- Given the number itself, the planner may sort all of a job that it takes for a small one.
              ORDER BY position LIMIT (SELECT CAST(:limit AS int)) FOR UPDATE SKIP LOCKED) p
        -- LIMIT keeps this an index look-up, whatever the planner believes about a job it has not seen.
        CROSS JOIN LATERAL (SELECT * FROM rows WHERE job_id = :job AND position = p.position LIMIT 1) r
        ORDER BY p.position
        """,
        job=job_id,
        limit=limit,
    )
    return [DueRow._make((*row, _again(again))) for *row, again in found.all()]


def _again(listed: list[list[Any]] | None) -> dict[int, DueDecision] | None:
    return None if listed is None else {slot: DueDecision(*due) for slot, *due in listed}


def lease(connection: Connection, job_id: int, positions: Sequence[int], token: str, span: timedelta) -> None:
    sql = f"UPDATE pending SET token = :token, lease_until = now() + :span, attempts = attempts + 1 WHERE {OF_ROWS}"
    run(connection, sql, token=token, span=span, **of_rows(job_id, positions))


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
    sql = f"DELETE FROM pending WHERE {OF_ROWS} AND token = :token RETURNING position"
    return set(run(connection, sql, token=token, **of_rows(job_id, positions)).scalars().all())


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


def take_all(connection: Connection, job_id: int) -> int:
    return run(connection, "DELETE FROM pending WHERE job_id = :job", job=job_id).rowcount


def add(connection: Connection, job_id: int, places: Sequence[Place]) -> int:
    """Queue decisions again. Returns how many of their rows were not queued already.

    A worker that holds such a row for other decisions loses it, or it would take these away unmade.
    """
    queued = run(
        connection,
        f"""
        INSERT INTO pending AS old (job_id, position, slots)
        SELECT :job, position, array_agg(slot) FROM {PLACES} AS p (position, slot) GROUP BY position
        ON CONFLICT (job_id, position) DO UPDATE
        SET slots = old.slots || excluded.slots, token = NULL, lease_until = NULL, attempts = old.crashes
        WHERE NOT old.slots @> excluded.slots RETURNING xmax = 0
        """,
        job=job_id,
        **unzipped(places),
    )
    return sum(queued.scalars())
