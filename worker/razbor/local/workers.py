"""This machine's Celery workers: started, restarted when they die, and stopped."""

import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from razbor.contracts import queues
from razbor.contracts.job import LANES, Lane
from razbor.contracts.overview import WorkerStatus
from razbor.contracts.settings import Settings

logger = logging.getLogger(__name__)

_PROCESS_BYTES = 2 * 2**30
_RESTART_SECONDS = 1
_FINISH_SECONDS = 10
# Half a scoring process's share of a core: any less, and a bulk job would starve the fit.
_LEARNER_NICENESS = 3
_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class Plan:
    name: str
    queues: tuple[str, ...]
    processes: int
    threads: int

    @property
    def learns(self) -> bool:
        return queues.LEARN in self.queues

    def status(self, settings: Settings) -> WorkerStatus:
        return WorkerStatus(
            name=self.name, queues=list(self.queues), processes=self.processes, models=settings.served_models
        )


def plan(settings: Settings, lanes: Sequence[Lane] = LANES) -> list[Plan]:
    """A worker that scores and, beside the bulk lane, one that fits, so that a fit holds up no row."""
    import joblib

    cores = joblib.cpu_count()
    # One thread a process is the fastest, as far as memory allows a model in each.
    processes = settings.processes or max(
        min(cores // (settings.threads or 1), _memory() // _PROCESS_BYTES - 1), 1
    )
    threads = settings.threads or max(cores // processes, 1)
    order = [queues.of_lane("interactive"), queues.SUBMIT, queues.of_lane("bulk")]
    served = tuple(queue for queue in order if queue == queues.SUBMIT or queue in map(queues.of_lane, lanes))
    suffix = f"{secrets.token_hex(3)}@{socket.gethostname()}"
    scoring = Plan(f"score-{suffix}", served, processes, threads)
    return [scoring, Plan(f"learn-{suffix}", (queues.LEARN,), 1, cores)] if "bulk" in lanes else [scoring]


def _memory() -> int:
    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    # No such file outside a container; "max" in one without a limit.
    with suppress(OSError, ValueError):
        return min(machine, int(_MEMORY_LIMIT.read_text()))
    return machine


class Workers:
    """`service` workers log every event, as JSON unless to a terminal; the others only warnings."""

    def __init__(self, settings: Settings, plans: Sequence[Plan], *, service: bool) -> None:
        self.plans = plans
        self._environment = os.environ | settings.environment() | ({"RAZBOR_SERVICE": "1"} if service else {})
        self._stopping = threading.Event()
        self._changing = threading.Lock()
        self._running: dict[Plan, subprocess.Popen[bytes]] = {}
        self._threads = [threading.Thread(target=self._keep, args=[own], daemon=True) for own in plans]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Batches in hand are recorded first. A fit is dropped: its scores are stored, and it stays owed."""
        with self._changing:
            self._stopping.set()
        try:
            for own, process in self._running.items():
                process.send_signal(signal.SIGQUIT if own.learns else signal.SIGTERM)
            for thread in self._threads:
                thread.join(_FINISH_SECONDS)
        finally:
            # Also after a second Ctrl-C.
            for process in self._running.values():
                process.kill()
            for thread in self._threads:
                thread.join()

    def _keep(self, own: Plan) -> None:
        while True:
            with self._changing:
                if self._stopping.is_set():
                    return
                process = self._running[own] = self._start(own)
            process.wait()
            # Its children, if it had no chance to stop them.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            if not self._stopping.is_set():
                logger.warning("worker.restarting", extra={"worker": own.name, "exit": process.returncode})
                self._stopping.wait(_RESTART_SECONDS)

    def _start(self, own: Plan) -> subprocess.Popen[bytes]:
        threads = str(own.threads)
        tuning = dict.fromkeys(
            ("RAZBOR_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), threads
        )
        if own.learns:
            # It shares its cores with the scoring processes, so its threads must not spin.
            tuning["OMP_WAIT_POLICY"] = "PASSIVE"
        process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "razbor.queue",
                own.name,
                str(own.processes),
                str(os.getpid()),
                *own.queues,
            ],
            env=self._environment | tuning,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            # Ctrl-C reaches the command alone, which then stops things in order.
            process_group=0,
        )
        if own.learns:
            os.setpriority(
                os.PRIO_PROCESS, process.pid, max(os.getpriority(os.PRIO_PROCESS, 0), _LEARNER_NICENESS)
            )
        return process
