"""The numbered history of outcomes."""

from collections.abc import Sequence

from sqlalchemy import Connection, RowMapping

from razbor.contracts.keys import Reach
from razbor.contracts.result import EventType
from razbor.store.database import run
from razbor.store.ledger import reach as within
from razbor.store.ledger.places import PLACES, Place, unzipped


def publish(
    connection: Connection,
    job_id: int,
    places: Sequence[Place],
    event_type: EventType | None = None,
    actor: str | None = None,
    comment: str | None = None,
) -> None:
    """Record the decisions as they now stand; the type defaults to each one's state.

    Call it last: every other publisher waits from here until this transaction ends. That is what
    lets a reader page by number without skipping a slower transaction's events.
    """
    if not places:
        return
    run(
        connection,
        f"""
        WITH taken AS (UPDATE feed SET last_number = last_number + :count RETURNING last_number - :count AS base)
        INSERT INTO events (number, job_id, position, slot, revision, type, answer, choice, confidence, reason, actor,
                            comment, branch, former)
        SELECT base + turn_taken, :job, p.position, p.slot, revision, coalesce(:type, state), answer, choice,
               confidence, reason, :actor, :comment, branch,
               CASE WHEN revision > 1 THEN (
                   SELECT nullif(e.answer, d.answer) FROM events e
                   WHERE (e.job_id, e.position, e.slot, e.revision) = (:job, p.position, p.slot, d.revision - 1)) END
        FROM taken, {PLACES} WITH ORDINALITY AS p (position, slot, turn_taken)
        CROSS JOIN LATERAL (
            SELECT * FROM decisions WHERE job_id = :job AND position = p.position AND slot = p.slot LIMIT 1) d
        """,
        count=len(places),
        job=job_id,
        type=event_type,
        actor=actor,
        comment=comment,
        **unzipped(places),
    )


def last_number(connection: Connection) -> int:
    return int(run(connection, "SELECT last_number FROM feed").scalar_one())


def _select(connection: Connection, rest: str, **parameters: object) -> Sequence[RowMapping]:
    """The fields of an `Event` but its question, with answers as stored; and `version` and `slot`."""
    found = run(
        connection,
        f"""
        SELECT e.number, e.revision, e.type, t.name AS task, e.job_id AS job, e.position,
               (SELECT external_id FROM rows WHERE job_id = e.job_id AND position = e.position) AS id,
               e.answer, e.former, e.choice, e.confidence, e.branch, e.reason, e.actor AS by, e.comment,
               e.created_at AS at, v.id AS version, e.slot
        FROM events e
        JOIN jobs j ON j.id = e.job_id JOIN versions v ON v.id = j.version_id JOIN tasks t ON t.id = v.task_id
        WHERE {rest}
        """,
        **parameters,
    )
    return found.mappings().all()


def read(connection: Connection, after: int, until: int, limit: int, reach: Reach) -> Sequence[RowMapping]:
    return _select(
        connection,
        f"e.number > :after AND e.number <= :until AND {within.of_events(reach)} ORDER BY e.number LIMIT :limit",
        after=after,
        until=until,
        limit=limit,
        **within.parameters(reach),
    )


def history(connection: Connection, job_id: int, position: int) -> Sequence[RowMapping]:
    return _select(
        connection,
        "e.job_id = :job AND e.position = :position ORDER BY e.number",
        job=job_id,
        position=position,
    )


def comments(connection: Connection, job_id: int, position: int, slots: Sequence[int]) -> list[str]:
    """What was said when each of these decisions was last sent back or corrected."""
    sql = """SELECT DISTINCT ON (slot) comment FROM events
             WHERE job_id = :job AND position = :position AND slot = ANY(CAST(:slots AS smallint[]))
               AND type IN ('review', 'corrected') AND actor IS NOT NULL ORDER BY slot, revision DESC"""
    found = run(connection, sql, job=job_id, position=position, slots=slots).scalars() if slots else ()
    return list(dict.fromkeys(filter(None, found)))
