"""Celery messages that could not become jobs, kept so that no request vanishes."""

from sqlalchemy import Connection

from razbor.contracts.job import RejectedMessage
from razbor.store.database import run


def add(connection: Connection, key: str | None, error: str, body: str) -> None:
    run(
        connection,
        "INSERT INTO rejected_messages (key, error, body) VALUES (:key, :error, :body)",
        key=key,
        error=error,
        body=body,
    )


def clear(connection: Connection, key: str) -> None:
    """The key has a job now."""
    run(connection, "DELETE FROM rejected_messages WHERE key = :key", key=key)


def latest(connection: Connection, limit: int, key: str | None = None) -> list[RejectedMessage]:
    found = run(
        connection,
        """SELECT id, key AS idempotency_key, error, received_at FROM rejected_messages
           WHERE CAST(:key AS text) IS NULL OR key = :key ORDER BY id DESC LIMIT :limit""",
        key=key,
        limit=limit,
    )
    return [RejectedMessage.model_validate(message) for message in found.mappings()]
