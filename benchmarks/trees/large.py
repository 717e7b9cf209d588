"""A large tree through real workers: the time and memory of `learn`, and its rows beside those of 20 options."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from benchmarks.learning.judging import print_header, print_row
from benchmarks.speed.installation import distinct_rows, installation, peak_megabytes, sql, timed_job
from benchmarks.trees.made_up import Forest

from razbor import Client

RUNS = 3
# Enough for all the landmarks that a task can have, so more would not slow its rows.
FLAT_LABELS = 10_000
Row = dict[str, str]


def run(data: Path, labels: int, rows: int, embedders: Sequence[str | None]) -> None:
    forest = Forest([row["text"] for row in distinct_rows(data / "spb_requests/train.csv", "text", "label")])
    history, test = forest.requests(labels), forest.requests(rows)
    print_header(
        *("Embedder", "Options", "Labels", "`learn`, s", "CPU, s", "Peak, MB", "Stored, MB"),
        *("Accuracy", "Accepted", "Their error", "Rows a second", "CPU a row, ms"),
    )
    for embedder in embedders:
        usual = {"model": "none", "embedder": embedder, "review": {"max_error": 0.05, "audit": 0}}
        for options, own, column in (
            (forest.options, history, "label"),
            (forest.top_options, history[:FLAT_LABELS], "top"),
        ):
            with installation() as client:
                task = {"name": "large", "options": options, **usual}
                cells = (
                    *_learned(client, task, _labelled(own, column)),
                    *_decided(client, _labelled(test, column)),
                )
                print_row([embedder or "default", len(options), len(own), *cells])


def _labelled(rows: list[Row], column: str) -> list[Row]:
    return [{"text": row["text"], "label": row[column]} for row in rows]


def _learned(client: Client, task: dict[str, Any], history: list[Row]) -> list[int]:
    started, used = time.perf_counter(), _cpu_seconds()
    client.learn(task, history)
    seconds, used = time.perf_counter() - started, _cpu_seconds() - used
    stored = sql(client, "SELECT max(octet_length(state)) FROM calibrations") / 2**20
    return [round(own) for own in (seconds, used, max(map(peak_megabytes, _processes())), stored)]


def _decided(client: Client, test: list[Row]) -> list[float]:
    """The first job loads the models, and is judged. The others are timed."""
    results, rates, costs = timed_job(client, "large", test)[0].results(), [], []
    for _ in range(RUNS):
        used = _cpu_seconds()
        rates.append(timed_job(client, "large", test)[1])
        costs.append(1_000 * (_cpu_seconds() - used) / len(test))
    right = [own.choice == own.row["label"] for own in results]
    accepted = [is_right for is_right, own in zip(right, results, strict=True) if own.status == "accepted"]
    error = accepted.count(False) / max(len(accepted), 1)
    return [sum(right) / len(test), len(accepted) / len(test), error, round(median(rates)), median(costs)]


def _processes() -> list[psutil.Process]:
    """This one and the workers. Postgres is not among them."""
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def _cpu_seconds() -> float:
    total = 0.0
    for process in _processes():
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total
