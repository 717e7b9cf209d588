"""Outcomes: the feed, one row's history, and corrections."""

import time
from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import Query, Request

from razbor.contracts import limits
from razbor.contracts.labels import Correction, RowName
from razbor.contracts.result import Event, FeedPage, FeedQuery
from razbor.web.access import ThisCaller, ThisClient, router_for
from razbor.web.api.queries import EACH_ONCE
from razbor.web.site import ThisSite

# Not for reviewers: an event shows the model's choice, which an audit hides.
readers = router_for(("producer", "reader"), tag="outcomes", body_bytes=limits.FORM_BYTES)
ROUTERS = (readers,)

_TURN_SECONDS = 1.0


@readers.get("/v1/feed", dependencies=EACH_ONCE)
async def read_feed(
    request: Request, site: ThisSite, client: ThisClient, query: Annotated[FeedQuery, Query()]
) -> FeedPage:
    """Outcomes after a cursor, oldest first. With `wait`, it answers as soon as there is one."""
    deadline = time.monotonic() + query.wait
    read = partial(client.feed, limit=query.limit, task=query.task, answer=query.answer)
    page = await to_thread.run_sync(read, query.after)
    # It waits in short turns, so that any number of readers share the threads and a stop is prompt.
    while not page.events and (left := deadline - time.monotonic()) > 0:
        if site.stopping() or await request.is_disconnected():
            break
        turn = partial(read, page.cursor, wait=min(left, _TURN_SECONDS))
        page = await to_thread.run_sync(turn, limiter=site.poll_threads)
    return page


@readers.get("/v1/history")
def get_history(client: ThisClient, row: Annotated[RowName, Query()]) -> list[Event]:
    """Everything that happened to a row, and who did it."""
    return client.history(row.id, task=row.task, job=row.job, position=row.position)


@readers.post("/v1/corrections")
def correct_row(client: ThisClient, caller: ThisCaller, row: Correction) -> Event:
    """Send a row back, with the right answer or for review. Returns its latest event."""
    return client.correct(
        row.id,
        row.answer,
        by=caller.name,
        question=row.question,
        comment=row.comment,
        task=row.task,
        job=row.job,
        position=row.position,
    )
