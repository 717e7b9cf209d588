"""Outcomes: the feed, one row's history and explanation, and corrections."""

import time
from functools import partial
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import Query, Request

from razbor.contracts import limits
from razbor.contracts.explanation import Explanation, ExplanationQuery
from razbor.contracts.labels import Correction, Mended, RowName
from razbor.contracts.result import Event, FeedPage, FeedQuery
from razbor.web.access import ThisCaller, ThisClient, router_for
from razbor.web.api.queries import EACH_ONCE
from razbor.web.site import ThisSite

# Not for reviewers: an event or an explanation shows the model's choice, which an audit hides.
readers = router_for(("producer", "reader"), tag="outcomes", body_bytes=limits.FORM_BYTES)
ROUTERS = (readers,)

_TURN_SECONDS = 1.0
# Weighing words may load a model. Those who wait for it hold no thread that other requests need.
_WEIGHING = CapacityLimiter(1)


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


@readers.get("/v1/explanation")
async def explain_row(client: ThisClient, row: Annotated[ExplanationQuery, Query()]) -> Explanation:
    """Why a row got its answer. A key that is limited to some rows gets no labelled texts."""
    explain = partial(client.explain, row.id, **row.model_dump(exclude={"id"}))
    return await to_thread.run_sync(explain, limiter=_WEIGHING if row.words else None)


@readers.post("/v1/corrections")
def correct_row(client: ThisClient, caller: ThisCaller, row: Correction) -> Event | Mended:
    """Send a row back, with the right answer or for review. Returns its latest event.

    For an admin, an id that no row has may name an imported label, which is then mended.
    """
    return client.correct(
        row.id,
        row.answer,
        by=caller.name,
        question=row.question,
        comment=row.comment,
        task=row.task,
        job=row.job,
        position=row.position,
        # Labels set the threshold for everyone's rows.
        labels=caller.role == "admin",
    )
