"""What a client holds: the servers, its connections, and workers of its own when nobody else has any."""

import atexit
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from razbor.contracts.errors import UnavailableError
from razbor.contracts.job import LANES, Lane
from razbor.contracts.settings import Settings
from razbor.local import servers
from razbor.local.workers import Workers, plan
from razbor.store import schema
from razbor.store.database import Database
from razbor.store.ledger.jobs import Baton
from razbor.store.notices import Notices
from razbor.store.patience import despite_outages
from razbor.store.service import workers

if TYPE_CHECKING:
    from razbor.queue.broker import Broker

Found = TypeVar("Found")

_WORKER_CHECK_SECONDS = 1.0


class Session:
    def __init__(self, settings: Settings, *, own_workers: bool | None, migrate: bool) -> None:
        self.private = settings.database_url is None
        self._may_start_workers = self.private if own_workers is None else own_workers
        self._workers: Workers | None = None
        self._workers_lock = threading.Lock()
        self._next_worker_check = 0.0
        with ExitStack() as held:
            if self.private:
                attached = held.enter_context(servers.attach(settings.home))
                urls = {"database_url": attached.database_url, "broker_url": attached.broker_url}
                settings = settings.model_copy(update=urls)
            self.settings = settings
            self.database = Database(settings.database_url or "")
            held.callback(self.database.close)
            with self.database.transaction() as connection:
                (schema.migrate if self.private or migrate else schema.check)(connection)
            self.notices = Notices(self.database)
            held.callback(self.notices.close)
            self._held = held.pop_all()
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._held.close()

    @cached_property
    def broker(self) -> "Broker":
        from razbor.queue.app import create_app
        from razbor.queue.broker import Broker

        broker = Broker(create_app(self.settings.broker_url or ""))
        self._held.callback(broker.close)
        return broker

    def wake(self, batons: Iterable[Baton]) -> None:
        for baton in batons:
            self.broker.wake([baton])

    def start_workers(
        self, lanes: Sequence[Lane] = LANES, *, service: bool, unless_served: str | None = None
    ) -> None:
        """Start this machine's workers; with `unless_served`, only if no live worker reads that queue."""
        with self._workers_lock:
            if self._workers is not None:
                return
            with self.database.transaction() as connection:
                workers.lock(connection)
                if any(worker.serves(unless_served) for worker in workers.alive(connection)):
                    return
                plans = plan(self.settings, lanes)
                for own in plans:
                    workers.report(connection, own.status(self.settings))
            self._workers = Workers(self.settings, plans, service=service)
            self._held.callback(self._stop_workers, self._workers)

    def need_workers(self, queue: str) -> None:
        """Call as often as you like: another command's workers may stop at any time."""
        if self._may_start_workers and time.monotonic() >= self._next_worker_check:
            self._next_worker_check = time.monotonic() + _WORKER_CHECK_SECONDS
            self.start_workers(service=False, unless_served=queue)

    def wait_for(self, look: Callable[[], Found | None], queue: str, timeout: float | None) -> Found | None:
        """Wait for something that the workers of a queue will bring about, through outages too."""

        def attend() -> Found | None:
            found = look()
            if found is None:
                self.need_workers(queue)
            return found

        patience = {} if timeout is None else {"seconds": timeout}
        return self.notices.wait_for(lambda: despite_outages(attend, **patience), timeout)

    def _stop_workers(self, own: Workers) -> None:
        own.stop()
        # Their reports would expire anyway; this lets a waiting command take over at once.
        with suppress(UnavailableError), self.database.transaction() as connection:
            for stopped in own.plans:
                workers.leave(connection, stopped.name)
