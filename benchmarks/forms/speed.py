"""The time of a form beside that of its first question alone, through real workers, once labels decide."""

import time
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.forms.sets import RYAZAN, Row
from benchmarks.learning.judging import print_header, print_row
from benchmarks.speed.installation import installation

from razbor import Client

RUNS = 3
COPIES = 4


def _seconds(client: Client, task: str, rows: list[Row]) -> float:
    started = time.perf_counter()
    client.submit(task, rows).wait()
    return time.perf_counter() - started


def _learned(client: Client, task: dict[str, Any], labels: list[Row]) -> float:
    started = time.perf_counter()
    client.learn(task, labels)
    return time.perf_counter() - started


def run(data: Path) -> None:
    labels, test = RYAZAN.draw(data, 0)
    # Made distinct by a number, since a text that comes twice in one claim is embedded once.
    rows = [{"text": f"{row['text']} {copy}"} for copy in range(COPIES) for row in test]
    print_header("Embedder", "Questions", "`learn`, s", "Rows a second", "Time against one question")
    for embedder in (None, "none"):
        with installation() as client:
            asked = {"one": RYAZAN.questions[:1], "three": RYAZAN.questions}
            tasks = {name: RYAZAN.task(data, name, own, embedder=embedder) for name, own in asked.items()}
            # Loads the embedder, and leaves other labels' vectors in the fitting process.
            warm_up = RYAZAN.task(data, "warm up", asked["one"], embedder=embedder)
            learning = {}
            for name, task in tasks.items():
                client.learn(warm_up | {"name": f"before {name}"}, test[:50])
                learning[name] = _learned(client, task, labels)
            turns = [{name: _seconds(client, name, rows) for name in tasks} for _ in range(1 + RUNS)][1:]
            seconds = {name: median(turn[name] for turn in turns) for name in tasks}
            for name, own in seconds.items():
                cells = round(learning[name]), round(len(rows) / own), f"{own / seconds['one']:.2f}"
                print_row([embedder or "default", len(asked[name]), *cells])
