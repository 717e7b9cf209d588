"""Reading the feed of outcomes."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, RowMapping

from razbor.contracts.errors import InputError
from razbor.contracts.keys import Reach
from razbor.contracts.result import Event, FeedPage, FeedQuery
from razbor.kinds.catalog import answer_type
from razbor.pipeline.jobs.routes import route_of
from razbor.store.catalog import tasks
from razbor.store.database import Database
from razbor.store.ledger import feed
from razbor.store.notices import Notices


def read(database: Database, notices: Notices, query: FeedQuery, reach: Reach) -> FeedPage:
    cursor, limit = query.after, query.limit
    if query.task is not None or query.answer is not None:
        with database.transaction() as connection:
            reach = _narrowed(connection, query, reach)

    def look() -> FeedPage | None:
        nonlocal cursor
        with database.transaction() as connection:
            last = feed.last_number(connection)
            if cursor > last:
                raise InputError(
                    f"The cursor {cursor} is past the feed's end, {last}. It belongs to another database, "
                    "or this one was restored from a backup. Start again from an earlier cursor."
                )
            events = _events(connection, feed.read(connection, cursor, last, limit, reach))
        # A short page has seen everything up to the end, other tasks' events included.
        cursor = events[-1].number if len(events) == limit else last
        return FeedPage(events=events, cursor=cursor) if events else None

    return notices.wait_for(look, query.wait) or FeedPage(events=[], cursor=cursor)


def _narrowed(connection: Connection, query: FeedQuery, reach: Reach) -> Reach:
    if query.task is None:
        versions = tasks.all_current(connection, reach)
    else:
        versions, reach = [tasks.current(connection, query.task, reach)], replace(reach, tasks=(query.task,))
    return reach if query.answer is None else reach.on(route_of(versions, query.answer))


def history(connection: Connection, job_id: int, position: int) -> list[Event]:
    return _events(connection, feed.history(connection, job_id, position))


def _events(connection: Connection, stored: Sequence[RowMapping]) -> list[Event]:
    learners = {
        (version, learner.slot): (learner.name, answer_type(learner.question))
        for version in {event["version"] for event in stored}
        for learner in tasks.version(connection, version).learners
    }
    events = []
    for event in stored:
        question, answer = learners[event["version"], event["slot"]]
        shown = {name: answer.shown(event[name]) for name in ("answer", "former", "choice")}
        events.append(Event.model_validate({**event, **shown, "question": question}))
    return events
