"""The thread in each worker's main process that reports it alive and runs the sweep."""

import logging
import os
import signal
import threading
from contextlib import suppress
from datetime import timedelta

from razbor.contracts import queues
from razbor.contracts.errors import UnavailableError
from razbor.contracts.job import LANES
from razbor.contracts.overview import WorkerStatus
from razbor.queue.broker import BROKER_ERRORS, Broker
from razbor.store.database import Database
from razbor.store.service import workers

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 2
_PARENT_SECONDS = 0.5
_FROZEN = timedelta(seconds=20)


class Sweeper:
    def __init__(self, database: Database, broker: Broker, worker: WorkerStatus) -> None:
        self._database, self._broker = database, broker
        self._worker = worker
        self._stopping = threading.Event()
        self._reporting = threading.Lock()

    def start(self) -> None:
        threading.Thread(target=self._run, name="sweep", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        with self._reporting, suppress(UnavailableError), self._database.transaction() as connection:
            workers.leave(connection, self._worker.name)

    def _run(self) -> None:
        failing = False
        while not self._stopping.is_set():
            try:
                self._sweep()
                failing = False
            except (UnavailableError, *BROKER_ERRORS) as error:
                # The outage will pass; say it once.
                if not failing:
                    logger.warning("sweep.waiting", extra={"cause": str(error)})
                failing = True
            except Exception:
                # Without the sweep lost messages stay lost, so one bad round must not end it.
                logger.exception("sweep.failed")
            self._stopping.wait(_SWEEP_SECONDS)

    def _sweep(self) -> None:
        from razbor.pipeline.working import sweep

        with self._reporting, self._database.transaction() as connection:
            if not self._stopping.is_set():
                workers.report(connection, self._worker)
            workers.end_frozen(connection, _FROZEN)
        for lane in LANES:
            self._broker.wake(sweep.stalled(self._database, lane, self._broker.waiting(queues.of_lane(lane))))
        batons, owed = sweep.tend(self._database)
        self._broker.wake(batons)
        if owed and not self._broker.waiting(queues.LEARN):
            for version_id in owed:
                self._broker.ask_fit(version_id)


def stop_with_parent(parent: int) -> None:
    """A worker whose command was killed must not live on."""

    def watch() -> None:
        tick = threading.Event()
        while os.getppid() == parent:
            tick.wait(_PARENT_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)
        # Time for a batch to be recorded, but not for a fit to end.
        tick.wait(10)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, name="parent", daemon=True).start()
