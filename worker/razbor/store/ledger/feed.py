"""The numbered history of outcomes."""

from collections.abc import Sequence

from sqlalchemy import Connection, RowMapping

from razbor.contracts.result import EventType
from razbor.store.database import run


def publish(
    connection: Connection,
    job_id: int,
    positions: Sequence[int],
    event_type: EventType | None = None,
    actor: str | None = None,
) -> None:
    """Record the rows' results as they now stand; the type defaults to each one's status.

    Call it last: every other publisher waits from here until this transaction ends. That is what
    lets a reader page by number without skipping a slower transaction's events.
    """
    if not positions:
        return
    run(
        connection,
        """
        WITH taken AS (UPDATE feed SET last_number = last_number + :count RETURNING last_number - :count AS base)
        INSERT INTO events (number, job_id, position, revision, type, answer, choice, confidence, reason, actor)
        SELECT base + place, :job, p.position, revision, coalesce(:type, status), answer, choice, confidence,
               reason, :actor
        FROM taken, unnest(CAST(:positions AS int[])) WITH ORDINALITY AS p (position, place)
        CROSS JOIN LATERAL (SELECT * FROM results WHERE job_id = :job AND position = p.position LIMIT 1) s
        """,
        count=len(positions),
        job=job_id,
        positions=positions,
        type=event_type,
        actor=actor,
    )


def last_number(connection: Connection) -> int:
    return int(run(connection, "SELECT last_number FROM feed").scalar_one())


def _select(connection: Connection, rest: str, **parameters: object) -> Sequence[RowMapping]:
    """The fields of an `Event`, with answers as stored, and `version`."""
    found = run(
        connection,
        f"""
        SELECT e.number, e.revision, e.type, t.name AS task, e.job_id AS job, e.position,
               (SELECT external_id FROM rows WHERE job_id = e.job_id AND position = e.position) AS id,
               e.answer, e.choice, e.confidence, e.reason, e.actor AS by, e.created_at AS at,
               v.id AS version
        FROM events e
        JOIN jobs j ON j.id = e.job_id JOIN versions v ON v.id = j.version_id JOIN tasks t ON t.id = v.task_id
        WHERE {rest}
        """,
        **parameters,
    )
    return found.mappings().all()


def read(
    connection: Connection, after: int, until: int, task: str | None, limit: int
) -> Sequence[RowMapping]:
    return _select(
        connection,
        """e.number > :after AND e.number <= :until AND t.name = coalesce(:task, t.name)
           ORDER BY e.number LIMIT :limit""",
        after=after,
        until=until,
        task=task,
        limit=limit,
    )


def history(connection: Connection, job_id: int, position: int) -> Sequence[RowMapping]:
    return _select(
        connection,
        "e.job_id = :job AND e.position = :position ORDER BY e.revision",
        job=job_id,
        position=position,
    )
