"""Reading the feed of outcomes."""

from collections.abc import Sequence

from sqlalchemy import Connection, RowMapping

from razbor.contracts.errors import InputError
from razbor.contracts.result import Event, FeedPage
from razbor.kinds import kind_of
from razbor.store.catalog import tasks
from razbor.store.database import Database
from razbor.store.ledger import feed
from razbor.store.notices import Notices


def read(
    database: Database, notices: Notices, after: int, limit: int, task: str | None, wait: float
) -> FeedPage:
    """Up to `limit` events after the cursor, waiting up to `wait` seconds for the first."""
    cursor = after
    if task is not None:
        with database.transaction() as connection:
            tasks.current(connection, task)

    def look() -> FeedPage | None:
        nonlocal cursor
        with database.transaction() as connection:
            last = feed.last_number(connection)
            if cursor > last:
                raise InputError(
                    f"The cursor {cursor} is past the feed's end, {last}. It belongs to another database, "
                    "or this one was restored from a backup. Start again from an earlier cursor."
                )
            events = _events(connection, feed.read(connection, cursor, last, task, limit))
        # A short page has seen everything up to the end, other tasks' events included.
        cursor = events[-1].number if len(events) == limit else last
        return FeedPage(events=events, cursor=cursor) if events else None

    return notices.wait_for(look, wait) or FeedPage(events=[], cursor=cursor)


def history(connection: Connection, job_id: int, position: int) -> list[Event]:
    return _events(connection, feed.history(connection, job_id, position))


def _events(connection: Connection, stored: Sequence[RowMapping]) -> list[Event]:
    kinds = {
        own: kind_of(tasks.version(connection, own).task) for own in {event["version"] for event in stored}
    }
    return [
        Event.model_validate(
            {**event, **{name: kinds[event["version"]].shown(event[name]) for name in ("answer", "choice")}}
        )
        for event in stored
    ]
