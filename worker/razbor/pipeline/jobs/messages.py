"""Jobs that come through the broker. Nobody waits for an error, so it is stored."""

import json
from contextlib import suppress

from sqlalchemy import Connection

from razbor.contracts.errors import RazborError, UnavailableError
from razbor.contracts.job import JobMessage
from razbor.contracts.validation import as_text, parse, storable
from razbor.kinds import intake
from razbor.pipeline.jobs.submit import submit
from razbor.store.database import Database
from razbor.store.ledger import rejections
from razbor.store.ledger.jobs import Baton

# Redeliveries in a row. Restarts cause them too, so these are generous.
_REJECTED_AFTER = 5
_UNREAD_AFTER = 8
_FATAL = (
    "It killed every process that read it, most likely for lack of memory. "
    "Send its rows as smaller jobs, or over HTTP as a file."
)


def submit_message(database: Database, message: object, *, default_model: str) -> list[Baton]:
    try:
        sent = parse(JobMessage, message, "The message")
        table = intake.table_of(sent.rows)
        key, lane = sent.idempotency_key, sent.lane
        return submit(database, sent.task, table, default_model=default_model, key=key, lane=lane)[1]
    except UnavailableError:
        raise
    except RazborError as error:
        with database.transaction() as connection:
            _reject(connection, message, str(error))
        return []


def admit_again(database: Database, message_id: str) -> bool:
    """Count a redelivery before the message is decoded. False if even rejecting it has proved fatal."""
    with database.transaction() as connection:
        if rejections.count_redelivery(connection, message_id) < _UNREAD_AFTER:
            return True
        _reject(connection, None, f"{_FATAL} Its content is not kept; its Celery task id is {message_id}.")
        rejections.forget_redeliveries(connection, message_id)
        return False


def submit_again(database: Database, message: object, message_id: str, *, default_model: str) -> list[Baton]:
    """Submit a message that `admit_again` let through, or reject it if its readers keep dying."""
    with database.transaction() as connection:
        if rejections.redeliveries(connection, message_id) >= _REJECTED_AFTER:
            _reject(connection, message, _FATAL)
            rejections.forget_redeliveries(connection, message_id)
            return []
    try:
        batons = submit_message(database, message, default_model=default_model)
    except UnavailableError:
        # Redis delivers a message again while its reader waits out an outage, and that is no death.
        _outlived(database, message_id)
        raise
    _outlived(database, message_id)
    return batons


def _outlived(database: Database, message_id: str) -> None:
    with suppress(UnavailableError), database.transaction() as connection:
        rejections.forget_redeliveries(connection, message_id)


def _reject(connection: Connection, message: object, error: str) -> None:
    claimed = as_text(message.get("idempotency_key")) if isinstance(message, dict) else None
    key = claimed if isinstance(claimed, str) else None
    rejections.add(connection, key, storable(error), json.dumps(message, default=str))
