"""Celery messages that could not become jobs, kept so that no request vanishes."""

from datetime import timedelta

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


def count_redelivery(connection: Connection, message_id: str) -> int:
    counted = run(
        connection,
        """INSERT INTO redeliveries AS r (message, count) VALUES (:id, 1)
           ON CONFLICT (message) DO UPDATE SET count = r.count + 1, changed_at = now() RETURNING count""",
        id=message_id,
    )
    return int(counted.scalar_one())


def redeliveries(connection: Connection, message_id: str) -> int:
    return run(connection, "SELECT count FROM redeliveries WHERE message = :id", id=message_id).scalar() or 0


def forget_redeliveries(connection: Connection, message_id: str) -> None:
    run(connection, "DELETE FROM redeliveries WHERE message = :id", id=message_id)


def forget_lost(connection: Connection, age: timedelta) -> None:
    """The counts of messages that never came again."""
    run(connection, "DELETE FROM redeliveries WHERE changed_at < now() - :age", age=age)


def latest(connection: Connection, limit: int, key: str | None = None) -> list[RejectedMessage]:
    found = run(
        connection,
        """SELECT id, key AS idempotency_key, error, received_at FROM rejected_messages
           WHERE CAST(:key AS text) IS NULL OR key = :key ORDER BY id DESC LIMIT :limit""",
        key=key,
        limit=limit,
    )
    return [RejectedMessage.model_validate(message) for message in found.mappings()]
