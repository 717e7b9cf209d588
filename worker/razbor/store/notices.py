"""Waking those who wait for a result. A notice is only a hint: waiters look again on a timer anyway."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, TypeVar, cast

import psycopg
from sqlalchemy import Connection

from razbor.contracts.errors import UnavailableError
from razbor.store.database import Database, outages, run

Found = TypeVar("Found")

_LOOK_AGAIN_SECONDS = 0.5


def send(connection: Connection) -> None:
    """Delivered when the transaction commits."""
    run(connection, "NOTIFY razbor")


class Notices:
    """One listening connection for all of a process's threads, opened at the first wait."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._changed = threading.Condition()
        self._count = 0
        self._closed = threading.Event()
        self._listener: threading.Thread | None = None

    def wait_for(self, look: Callable[[], Found | None], timeout: float | None) -> Found | None:
        """Call `look` after each change until it finds something, or time runs out."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            seen = self._count
            found = look()
            left = deadline - time.monotonic()
            if found is not None or left <= 0:
                return found
            with self._changed:
                if self._listener is None:
                    self._listener = threading.Thread(target=self._listen, name="notices", daemon=True)
                    self._listener.start()
                if self._count == seen:
                    self._changed.wait(min(left, _LOOK_AGAIN_SECONDS))

    def close(self) -> None:
        self._closed.set()

    def _wake(self) -> None:
        with self._changed:
            self._count += 1
            self._changed.notify_all()

    def _listen(self) -> None:
        while not self._closed.is_set():
            # Waiters meet the outage themselves, and report it.
            with suppress(UnavailableError), outages():
                pooled = self._database.engine.raw_connection()
                connection = cast(psycopg.Connection[Any], pooled.driver_connection)
                pooled.detach()
                with closing(connection):
                    connection.autocommit = True
                    connection.execute("LISTEN razbor")
                    self._wake()
                    while not self._closed.is_set():
                        for _ in connection.notifies(timeout=_LOOK_AGAIN_SECONDS):
                            self._wake()
            self._closed.wait(_LOOK_AGAIN_SECONDS)
