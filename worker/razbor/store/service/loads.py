"""Attempts to load models, counted so that one which kills its process is noticed."""

from datetime import timedelta

from sqlalchemy import Connection

from razbor.store.database import run


def unfinished(connection: Connection, subject: str) -> tuple[int, timedelta]:
    """The attempts that have not ended well, and how long ago that number was set."""
    sql = "SELECT attempts, now() - changed_at FROM loads WHERE subject = :subject"
    attempts, age = run(connection, sql, subject=subject).first() or (0, timedelta.max)
    return attempts, age


def note(connection: Connection, subject: str, attempts: int) -> None:
    run(
        connection,
        """INSERT INTO loads (subject, attempts) VALUES (:subject, :attempts)
           ON CONFLICT (subject) DO UPDATE SET attempts = :attempts, changed_at = now()""",
        subject=subject,
        attempts=attempts,
    )


def forget(connection: Connection, subject: str) -> None:
    run(connection, "DELETE FROM loads WHERE subject = :subject", subject=subject)
