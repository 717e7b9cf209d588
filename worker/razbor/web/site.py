"""What the requests of one server process share."""

import threading
import time
from collections.abc import Callable, Sequence
from datetime import date
from functools import lru_cache, partial
from typing import Annotated, Generic, TypeVar

from anyio import CapacityLimiter
from fastapi import Depends, Request

from razbor.client.calls import Calls
from razbor.client.client import Client
from razbor.contracts.keys import Caller, Reach

Value = TypeVar("Value")

WAITING_CALLS = 64
_WAITING_POLLS = 64
_BULK_THREADS = 4
_REUSE_PER_COST = 20
_LONGEST_REUSE_SECONDS = 15
_REACHES_KEPT = 128


class Reused(Generic[Value]):
    """A reading that is kept for twenty times as long as it took.

    A small installation sees it fresh. In a large one, no number of open pages can load Postgres with it.
    """

    def __init__(self, read: Callable[[], Value]) -> None:
        self._read = read
        self._lock = threading.Lock()
        self._value: Value | None = None
        self._good_until = 0.0

    def __call__(self) -> Value:
        # While one thread reads anew, the others make do with the last reading.
        if self._value is not None and self._lock.locked():
            return self._value
        with self._lock:
            if self._value is None or time.monotonic() > self._good_until:
                started = time.monotonic()
                self._value = self._read()
                now = time.monotonic()
                self._good_until = now + min((now - started) * _REUSE_PER_COST, _LONGEST_REUSE_SECONDS)
            return self._value


class ReusedByReach(Generic[Value]):
    """Callers share a reading only if they reach the same. The reaches that were seen last are kept."""

    def __init__(self, client: Client, read: Callable[[Client], Value]) -> None:
        @lru_cache(maxsize=_REACHES_KEPT)
        def reading(reach: Reach) -> Reused[Value]:
            return Reused(partial(read, client.within(reach)))

        self._reading = reading

    def __call__(self, reach: Reach) -> Value:
        return self._reading(reach)()


class Site:
    def __init__(self, client: Client, stopping: Callable[[], bool]) -> None:
        self.client = client
        """It reaches everything. Routes take `access.ThisClient`."""
        self.settings = client.session.settings
        self.calls = Calls(client.session)
        self.stopping = stopping
        self.started = date.today()
        self.metrics = ReusedByReach(client, Client.metrics)
        self.overview = ReusedByReach(client, Client.status)
        # Whatever waits or takes long has threads of its own, so a reviewer never queues behind it.
        self.poll_threads = CapacityLimiter(_WAITING_POLLS)
        self.call_threads = CapacityLimiter(WAITING_CALLS)
        self.bulk_threads = CapacityLimiter(_BULK_THREADS)

    def offered_to(self, caller: Caller) -> Sequence[str] | None:
        """The models that the caller may name; None for any."""
        return None if caller.role == "admin" else self.settings.offered_models


async def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


ThisSite = Annotated[Site, Depends(site_of)]
