"""Which workers are alive."""

from datetime import timedelta

from sqlalchemy import Connection

from razbor.contracts.overview import WorkerStatus
from razbor.store.database import run

SILENCE = timedelta(seconds=8)
"""A worker that has not reported for this long counts as gone."""


def report(connection: Connection, worker: WorkerStatus) -> None:
    run(
        connection,
        """INSERT INTO workers (name, queues, processes, models) VALUES (:name, :queues, :processes, :models)
           ON CONFLICT (name) DO UPDATE SET seen_at = now()""",
        **worker.model_dump(),
    )


def leave(connection: Connection, name: str) -> None:
    run(connection, "DELETE FROM workers WHERE name = :name OR seen_at < now() - interval '1 day'", name=name)


def alive(connection: Connection) -> list[WorkerStatus]:
    found = run(
        connection,
        "SELECT name, queues, processes, models FROM workers WHERE seen_at > now() - :silence ORDER BY name",
        silence=SILENCE,
    )
    return [WorkerStatus.model_validate(worker) for worker in found.mappings()]


def end_frozen(connection: Connection, span: timedelta) -> None:
    """Take the locks of processes that froze while they sent a statement or read its rows.

    Postgres has no time-out for that. A COPY may well be slow, and blocks nobody.
    """
    run(
        connection,
        """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
           WHERE datname = current_database() AND usename = current_user AND application_name = 'razbor'
             AND state = 'active' AND wait_event_type = 'Client' AND query NOT LIKE 'COPY %'
             AND query_start < now() - :span""",
        span=span,
    )


def lock(connection: Connection) -> None:
    """Make `alive` and `report` one step, so that two commands do not both start workers."""
    run(connection, "SELECT pg_advisory_xact_lock(hashtext('razbor.workers'))")
