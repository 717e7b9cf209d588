"""A throwaway razbor with its workers, and how to watch it."""

import csv
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from razbor import Client, Job
from razbor.contracts.settings import Settings
from razbor.store.database import run

ACCEPT_ALL = {"min_confidence": 0}


@contextmanager
def installation(*, workers: bool = True, **settings: Any) -> Iterator[Client]:
    with (
        TemporaryDirectory() as home,
        Client(
            Settings(home=Path(home), database_url=None, broker_url=None, **settings), own_workers=False
        ) as client,
    ):
        if workers:
            client.session.start_workers(service=False)
        yield client


def sql(client: Client, statement: str, **parameters: object) -> Any:
    with client.session.database.transaction() as connection:
        found = run(connection, statement, **parameters)
        return found.scalar() if found.returns_rows else None


def timed_job(client: Client, task: Any, rows: list[Any]) -> tuple[Job, float]:
    """The job and its rows a second, from before the submit to the last result, with no score reused."""
    sql(client, "TRUNCATE scores")
    started = time.perf_counter()
    job = client.submit(task, rows, lane="bulk")
    job.wait()
    return job, len(rows) / (time.perf_counter() - started)


def warm_up(client: Client, task: Any) -> None:
    """Keep work coming until every process has loaded the task's models."""
    for attempt in range(100):
        client.submit(task, [f"warm up {attempt} {number}" for number in range(24)], lane="bulk").wait()
        if attempt and sum(process.cpu_percent(0.2) for process in worker_processes()) < 20:
            return


def worker_processes() -> list[psutil.Process]:
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if (
                "spawn_main" in " ".join(process.cmdline())
                and "razbor.learn" not in process.parent().cmdline()
            ):
                found.append(process)
    return found


def peak_megabytes(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


class ServerTime:
    """The CPU seconds of one private server's processes, those that have ended included."""

    def __init__(self, client: Client, server: str) -> None:
        folder = str(client.session.settings.home)
        own = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if server in process.name() and process.cwd().startswith(folder):
                    own.append(process)
        self._main = min(own, key=lambda process: process.create_time())

    def seconds(self) -> float:
        total = sum(self._main.cpu_times()[:4])
        for child in self._main.children():
            with suppress(psutil.Error):
                total += sum(child.cpu_times()[:2])
        return total


@contextmanager
def own_memory() -> Iterator[list[float]]:
    """Yields a list that ends up with this process's highest resident megabytes over its start."""
    me, done, growth = psutil.Process(os.getpid()), threading.Event(), [0.0]
    before = me.memory_info().rss

    def watch() -> None:
        while not done.wait(0.1):
            growth[0] = max(growth[0], (me.memory_info().rss - before) / 2**20)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield growth
    finally:
        done.set()


def distinct_rows(file: Path, text: str, label: str) -> list[dict[str, str]]:
    with file.open(encoding="utf-8", newline="") as lines:
        return list(
            {row[text]: {"text": row[text], "label": row[label]} for row in csv.DictReader(lines)}.values()
        )
