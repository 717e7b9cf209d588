"""The review queue."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import Connection

from razbor.contracts.errors import NotFoundError
from razbor.contracts.job import Lane
from razbor.contracts.result import Reason
from razbor.contracts.review import QueueDepth
from razbor.store.database import MAX_ID, dumps, run
from razbor.store.labels import Source
from razbor.store.tables import UNDECIDED
from razbor.store.tasks import Version

_FREE = "closed_at IS NULL AND (lease_until IS NULL OR lease_until < now())"


@dataclass(frozen=True)
class StoredReview:
    id: int
    job_id: int
    position: int
    version_id: int
    reason: str
    source: Source
    holder: str | None
    token: UUID | None
    lease_until: datetime | None
    closed_at: datetime | None


_FIELDS = ", ".join(StoredReview.__dataclass_fields__)


def new(
    job_id: int,
    lane: Lane,
    position: int,
    reason: Reason,
    source: Source,
    turn: float,
    *,
    cleared: bool = False,
    early: bool = False,
) -> dict[str, object]:
    """A review for `open_all`, with its place in the queue.

    Urgent rows come first, then the interactive lane; within a lane, the rows that measure the error.
    `turn`, from 0 to 1, puts the likeliest urgent rows first. For other rows it is random, so that those
    answered resemble those waiting: across jobs while uncalibrated, otherwise within each job.
    """
    bulk = lane == "bulk"
    rank = int(bulk) if reason == Reason.URGENT else (4 if bulk else 2) + (source != "audit")
    if reason not in (Reason.URGENT, Reason.UNCALIBRATED):
        turn += job_id
    return {
        "position": position,
        "reason": reason,
        "source": source,
        "cleared": cleared,
        "early": early,
        "rank": rank,
        "turn": turn,
    }


def open_all(
    connection: Connection, job_id: int, version: Version, reviews: Sequence[Mapping[str, object]]
) -> None:
    """Open each row's review, in place of any that it had."""
    if not reviews:
        return
    run(
        connection,
        """
        INSERT INTO reviews (job_id, task_id, version_id, calibration, position, reason, source, cleared, early,
                             rank, turn)
        SELECT :job, :task, :version, :calibration, * FROM json_to_recordset(CAST(:reviews AS json)) AS new (
            position int, reason text, source text, cleared boolean, early boolean, rank smallint, turn float8)
        ON CONFLICT (job_id, position) DO UPDATE SET
            calibration = excluded.calibration, reason = excluded.reason, source = excluded.source,
            cleared = excluded.cleared, early = excluded.early, rank = excluded.rank, turn = excluded.turn,
            created_at = now(), holder = NULL, token = NULL, lease_until = NULL, closed_at = NULL
        """,
        job=job_id,
        task=version.task_id,
        version=version.id,
        calibration=version.calibration or 0,
        reviews=dumps(reviews),
    )


def claim(
    connection: Connection, reviewer: str, task_id: int | None, count: int, span: timedelta, *, skipped: bool
) -> list[StoredReview]:
    """Lease the next free reviews: those that the reviewer has skipped, or those that they have not."""
    of_task = "" if task_id is None else "AND task_id = :task"
    claimed = run(
        connection,
        f"""
        WITH claimed AS (
            UPDATE reviews SET holder = :reviewer, token = gen_random_uuid(), lease_until = now() + :span
            WHERE id = ANY(ARRAY(
                SELECT id FROM reviews WHERE {_FREE} {of_task} AND (:reviewer = ANY(skipped_by)) = :skipped
                ORDER BY rank, turn LIMIT :count FOR UPDATE SKIP LOCKED))
            RETURNING *)
        SELECT {_FIELDS} FROM claimed ORDER BY rank, turn
        """,
        reviewer=reviewer,
        task=task_id,
        count=count,
        span=span,
        skipped=skipped,
    )
    return [StoredReview(*row) for row in claimed]


def lock(connection: Connection, review_id: int) -> StoredReview:
    sql = f"SELECT {_FIELDS} FROM reviews WHERE id = :id FOR UPDATE"
    found = run(connection, sql, id=review_id).first() if 0 < review_id <= MAX_ID else None
    if found is None:
        raise NotFoundError(f"There is no review {review_id}.")
    return StoredReview(*found)


def hold(connection: Connection, review_id: int, span: timedelta) -> StoredReview:
    """Extend the holder's lease, opening the review again if it was answered."""
    held = run(
        connection,
        f"UPDATE reviews SET lease_until = now() + :span, closed_at = NULL WHERE id = :id RETURNING {_FIELDS}",
        span=span,
        id=review_id,
    )
    return StoredReview(*held.one())


def release(connection: Connection, review_id: int, *, skip: bool) -> None:
    run(
        connection,
        """UPDATE reviews SET holder = NULL, token = NULL, lease_until = NULL,
               skipped_by = CASE WHEN :skip THEN array_remove(skipped_by, holder) || holder ELSE skipped_by END
           WHERE id = :id""",
        skip=skip,
        id=review_id,
    )


def close(connection: Connection, review_id: int) -> None:
    """The token stays, so that its holder can repeat the answer or undo it."""
    run(connection, "UPDATE reviews SET closed_at = now() WHERE id = :id", id=review_id)


def withdraw(connection: Connection, job_id: int, positions: Sequence[int] | None = None) -> list[int]:
    """Close these rows' reviews, or all of the job's open ones, and void their tokens."""
    which = "closed_at IS NULL" if positions is None else "position = ANY(CAST(:positions AS int[]))"
    withdrawn = run(
        connection,
        f"""UPDATE reviews SET closed_at = coalesce(closed_at, now()), token = NULL
            WHERE job_id = :job AND {which} RETURNING position""",
        job=job_id,
        positions=positions,
    )
    return list(withdrawn.scalars())


def lock_undecided(connection: Connection, job_id: int, positions: Sequence[int]) -> set[int]:
    """Those of the rows that wait for want of a threshold or of confidence, and that nobody is looking at."""
    found = run(
        connection,
        f"""SELECT position FROM reviews
            WHERE job_id = :job AND position = ANY(CAST(:positions AS int[])) AND {_FREE}
              AND ({UNDECIDED})
            FOR UPDATE""",
        job=job_id,
        positions=positions,
    )
    return set(found.scalars())


_OUTDATED = f"""version_id = :version AND {_FREE} AND (
    (early AND reason = ANY(CAST(:reasons AS text[])) AND (calibration < :calibration OR calibration > :calibration))
    OR (reason = 'low_confidence' AND calibration = ANY(CAST(:releasable AS int[]))))"""


def outdated(
    connection: Connection, version: Version, releasable: list[int], limit: int
) -> dict[int, list[int]]:
    """By job, the ids of free reviews that the version's calibration might spare a person."""
    found = run(
        connection,
        f"""SELECT job_id, array_agg(id) AS ids
            FROM (SELECT job_id, id FROM reviews WHERE {_OUTDATED} LIMIT :limit) r GROUP BY job_id ORDER BY job_id""",
        version=version.id,
        calibration=version.calibration,
        # Before the first threshold a fit can release nothing, but it can tell which rows are not urgent
        # after all. Otherwise false alarms would keep people from the random sample that a threshold needs.
        reasons=["urgent"] if version.threshold is None else ["urgent", "uncalibrated"],
        releasable=[] if version.threshold is None else releasable,
        limit=limit,
    )
    return {row.job_id: row.ids for row in found}


def mark_current(connection: Connection, version: Version, review_ids: list[int]) -> list[int]:
    """Note that these reviews' rows are being decided again, and return their positions."""
    marked = run(
        connection,
        f"""UPDATE reviews SET calibration = :calibration
            WHERE id = ANY(CAST(:ids AS bigint[])) AND {_FREE} AND calibration <> :calibration RETURNING position""",
        ids=review_ids,
        calibration=version.calibration,
    )
    return list(marked.scalars())


def depth(connection: Connection, task_id: int | None = None) -> QueueDepth:
    of_task = "" if task_id is None else "AND task_id = :task"
    found = run(
        connection,
        f"""
        SELECT count(*) AS waiting, count(*) FILTER (WHERE lease_until >= now()) AS held,
               count(*) FILTER (WHERE reason = 'urgent') AS urgent, min(created_at) AS oldest
        FROM reviews WHERE closed_at IS NULL {of_task}
        """,
        task=task_id,
    )
    return QueueDepth.model_validate(found.mappings().one())
