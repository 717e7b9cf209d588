"""Attempts to load a version's models, counted so that one which kills its process is noticed."""

from datetime import timedelta

from sqlalchemy import Connection

from razbor.store.database import run


def unfinished(connection: Connection, version_id: int) -> tuple[int, timedelta]:
    """The attempts to load the version that have not ended well, and how long ago that number was set."""
    sql = "SELECT attempts, now() - changed_at FROM loads WHERE version_id = :id"
    attempts, age = run(connection, sql, id=version_id).first() or (0, timedelta.max)
    return attempts, age


def note(connection: Connection, version_id: int, attempts: int) -> None:
    run(
        connection,
        """INSERT INTO loads (version_id, attempts) VALUES (:id, :attempts)
           ON CONFLICT (version_id) DO UPDATE SET attempts = :attempts, changed_at = now()""",
        id=version_id,
        attempts=attempts,
    )


def forget(connection: Connection, version_id: int) -> None:
    run(connection, "DELETE FROM loads WHERE version_id = :id", id=version_id)
