"""The review queue."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import Connection

from razbor.contracts.errors import NotFoundError
from razbor.contracts.job import Lane
from razbor.contracts.result import Reason
from razbor.contracts.review import QueueDepth
from razbor.store.catalog.tasks import Version
from razbor.store.database import MAX_ID, dumps, run

FREE = "closed_at IS NULL AND (lease_until IS NULL OR lease_until < now())"


@dataclass(frozen=True)
class StoredReview:
    id: int
    job_id: int
    position: int
    version_id: int
    reason: str
    chance: float | None
    pool: str | None
    lot: float | None
    suggested: bool
    passage: list[int] | None
    holder: str | None
    token: UUID | None
    lease_until: datetime | None
    closed_at: datetime | None

    @property
    def blind(self) -> bool:
        return self.chance != 0 and not self.suggested


_FIELDS = ", ".join(StoredReview.__dataclass_fields__)


@dataclass(slots=True)
class NewReview:
    position: int
    reason: Reason
    chance: float = 0
    pool: str | None = None
    lot: float | None = None
    cleared: bool = False
    passage: tuple[int, int] | None = None
    urgency: float = 0


def _place(job_id: int, lane: Lane, review: NewReview) -> dict[str, float]:
    """Urgent rows come first, the likeliest ahead; then the interactive lane, then the bulk one.

    Within a lane, the rows that measure the error come first: audits, then pools by lot. The order within a job
    is random, so that those answered resemble those waiting.
    """
    bulk, by_job = lane == "bulk", job_id + random.random()
    if review.reason == Reason.URGENT:
        return {"rank": int(bulk), "turn": 1 - review.urgency}
    if not review.chance:
        return {"rank": 5 if bulk else 3, "turn": by_job}
    return {"rank": 4 if bulk else 2, "turn": -1 / by_job if review.lot is None else review.lot}


def open_all(
    connection: Connection, job_id: int, lane: Lane, version: Version, reviews: Sequence[NewReview]
) -> None:
    """Open each row's review, in place of any that it had. One that was open keeps its age."""
    if not reviews:
        return
    run(
        connection,
        """
        INSERT INTO reviews AS old (job_id, task_id, version_id, calibration, position, reason, chance, pool, lot,
                                    cleared, passage, rank, turn)
        SELECT :job, :task, :version, :calibration, * FROM json_to_recordset(CAST(:reviews AS json)) AS new (
            position int, reason text, chance float8, pool text, lot float8, cleared boolean, passage int[],
            rank smallint, turn float8)
        ON CONFLICT (job_id, position) DO UPDATE SET
            calibration = excluded.calibration, reason = excluded.reason, chance = excluded.chance,
            pool = excluded.pool, lot = excluded.lot, cleared = excluded.cleared, passage = excluded.passage,
            rank = excluded.rank, turn = excluded.turn, holder = NULL, token = NULL, lease_until = NULL,
            created_at = CASE WHEN old.closed_at IS NULL THEN old.created_at ELSE now() END, closed_at = NULL
        """,
        job=job_id,
        task=version.task_id,
        version=version.id,
        calibration=version.calibration or 0,
        reviews=dumps(
            [
                {name: getattr(own, name) for name in NewReview.__slots__} | _place(job_id, lane, own)
                for own in reviews
            ]
        ),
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
            UPDATE reviews SET holder = :reviewer, token = gen_random_uuid(), lease_until = now() + :span,
                               suggested = suggested OR chance IS NOT DISTINCT FROM 0
            WHERE id = ANY(ARRAY(
                SELECT id FROM reviews WHERE {FREE} {of_task} AND (:reviewer = ANY(skipped_by)) = :skipped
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


def set_chance(connection: Connection, review_id: int, chance: float) -> StoredReview:
    """For a pool that needs only some of its answers blind. With no chance, the review shows its suggestion."""
    sql = f"UPDATE reviews SET chance = :chance, suggested = :chance = 0 WHERE id = :id RETURNING {_FIELDS}"
    return StoredReview(*run(connection, sql, chance=chance, id=review_id).one())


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
