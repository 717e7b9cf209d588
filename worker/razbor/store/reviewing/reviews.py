"""The queue of rows that wait for a person."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import Connection

from razbor.contracts.errors import NotFoundError
from razbor.contracts.keys import Reach
from razbor.contracts.result import Status
from razbor.contracts.review import QueueDepth
from razbor.store.catalog.tasks import Version
from razbor.store.database import MAX_ID, dumps, run
from razbor.store.ledger import reach as within
from razbor.store.ledger.places import OF_ROWS, of_rows

FREE = "closed_at IS NULL AND (lease_until IS NULL OR lease_until < now())"


class Replaced(NamedTuple):
    """A decision as it was before the holder's answer."""

    slot: int
    state: Status
    answer: str | None


class StoredReview(NamedTuple):
    id: int
    job_id: int
    position: int
    version_id: int
    holder: str | None
    token: UUID | None
    lease_until: datetime | None
    closed_at: datetime | None
    replaced: list[Replaced]


_FIELDS = ", ".join(StoredReview._fields)


def _review(line: Sequence[Any]) -> StoredReview:
    *state, replaced = line
    return StoredReview._make((*state, [Replaced(*own) for own in replaced or ()]))


def follow(connection: Connection, job_id: int, version: Version, positions: Collection[int]) -> None:
    """Open or close these rows' reviews as their decisions now stand, and void their tokens.

    One that stays open keeps its age.
    """
    if not positions:
        return
    opened = run(
        connection,
        """
        INSERT INTO reviews AS old (job_id, position, task_id, version_id, rank, turn)
        SELECT :job, p.position, :task, :version, d.rank, d.turn
        FROM unnest(CAST(:positions AS int[])) AS p (position) CROSS JOIN LATERAL (
            SELECT rank, turn FROM decisions WHERE job_id = :job AND position = p.position AND state = 'review'
            ORDER BY rank, turn LIMIT 1) d
        ON CONFLICT (job_id, position) DO UPDATE SET
            rank = excluded.rank, turn = excluded.turn, holder = NULL, token = NULL, lease_until = NULL,
            created_at = CASE WHEN old.closed_at IS NULL THEN old.created_at ELSE now() END, closed_at = NULL
        RETURNING position
        """,
        task=version.task_id,
        version=version.id,
        **of_rows(job_id, sorted(positions)),
    )
    if settled := set(positions) - set(opened.scalars().all()):
        sql = f"UPDATE reviews SET closed_at = coalesce(closed_at, now()), token = NULL WHERE {OF_ROWS}"
        run(connection, sql, **of_rows(job_id, settled))


def lock_rows(connection: Connection, job_id: int, positions: Sequence[int]) -> set[int]:
    """Do it before changing their decisions. Returns the rows whose review is open, and in nobody's hands."""
    sql = f"SELECT position, {FREE} FROM reviews WHERE {OF_ROWS} FOR UPDATE"
    return {position for position, free in run(connection, sql, **of_rows(job_id, positions)) if free}


def withdraw_all(connection: Connection, job_id: int) -> None:
    """Answered reviews keep their tokens. They are locked too, or an undo could open one in mid-cancel."""
    sql = """UPDATE reviews SET closed_at = coalesce(closed_at, now()),
                                token = CASE WHEN closed_at IS NOT NULL THEN token END
             WHERE job_id = :job AND (closed_at IS NULL OR token IS NOT NULL)"""
    run(connection, sql, job=job_id)


def claim(
    connection: Connection,
    reviewer: str,
    task_ids: Sequence[int] | None,
    count: int,
    span: timedelta,
    *,
    skipped: bool,
) -> list[StoredReview]:
    """Lease the next free reviews: those that the reviewer has skipped, or those that they have not."""
    first = f"""SELECT id, rank, turn FROM reviews WHERE {FREE} AND (:reviewer = ANY(skipped_by)) = :skipped
                {"" if task_ids is None else "AND task_id = task"}
                ORDER BY rank, turn LIMIT :count FOR UPDATE SKIP LOCKED"""
    # Task by task, so that each is read from its own end of the index.
    of_tasks = "" if task_ids is None else "unnest(CAST(:tasks AS bigint[])) AS task CROSS JOIN LATERAL"
    claimed = run(
        connection,
        f"""
        WITH claimed AS (
            UPDATE reviews SET holder = :reviewer, token = gen_random_uuid(), lease_until = now() + :span,
                               replaced = NULL
            WHERE id = ANY(ARRAY(SELECT id FROM {of_tasks} ({first}) r ORDER BY rank, turn LIMIT :count))
            RETURNING *)
        SELECT {_FIELDS} FROM claimed ORDER BY rank, turn
        """,
        reviewer=reviewer,
        tasks=task_ids,
        count=count,
        span=span,
        skipped=skipped,
    )
    return list(map(_review, claimed))


def lock(connection: Connection, review_id: int, reach: Reach) -> StoredReview:
    """One that is out of reach reads as absent."""
    in_reach = f"EXISTS (SELECT FROM jobs j WHERE j.id = reviews.job_id AND {within.of_jobs(reach)})"
    sql = f"SELECT {_FIELDS} FROM reviews WHERE id = :id AND {'true' if reach.has_every_row else in_reach} FOR UPDATE"
    values = within.parameters(reach)
    found = run(connection, sql, id=review_id, **values).first() if 0 < review_id <= MAX_ID else None
    if found is None:
        raise NotFoundError(f"There is no review {review_id}.")
    return _review(found)


def hold(connection: Connection, review_id: int, span: timedelta) -> StoredReview:
    """Extend the holder's lease."""
    sql = f"UPDATE reviews SET lease_until = now() + :span WHERE id = :id RETURNING {_FIELDS}"
    return _review(run(connection, sql, span=span, id=review_id).one())


def release(connection: Connection, review_id: int, *, skip: bool) -> None:
    run(
        connection,
        """UPDATE reviews SET holder = NULL, token = NULL, lease_until = NULL,
               skipped_by = CASE WHEN :skip THEN array_remove(skipped_by, holder) || holder ELSE skipped_by END
           WHERE id = :id""",
        skip=skip,
        id=review_id,
    )


def note_answers(
    connection: Connection, review_id: int, replaced: Sequence[Replaced], *, closed: bool
) -> None:
    """The token stays, so that its holder can repeat the answer or undo it."""
    run(
        connection,
        """UPDATE reviews SET replaced = CAST(:replaced AS json), closed_at = CASE WHEN :closed THEN now() END
           WHERE id = :id""",
        id=review_id,
        replaced=dumps(list(map(list, replaced))),
        closed=closed,
    )


def depth(connection: Connection, task_ids: Sequence[int] | None = None) -> QueueDepth:
    of_tasks = "" if task_ids is None else "AND task_id = ANY(CAST(:tasks AS bigint[]))"
    found = run(
        connection,
        f"""
        SELECT count(*) AS waiting, count(*) FILTER (WHERE lease_until >= now()) AS held,
               -- Urgent rows have the first rank of each lane.
               count(*) FILTER (WHERE rank < 2) AS urgent, min(created_at) AS oldest
        FROM reviews WHERE closed_at IS NULL {of_tasks}
        """,
        tasks=task_ids,
    )
    return QueueDepth.model_validate(found.mappings().one())
