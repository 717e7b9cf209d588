"""The stand-in through the whole queue: every option scored, the cascade, and an interactive row under load."""

import json
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from benchmarks.speed import peers
from benchmarks.speed.installation import (
    ACCEPT_ALL,
    distinct_rows,
    installation,
    peak_megabytes,
    sql,
    timed_job,
    warm_up,
    worker_processes,
)
from scipy.special import softmax

from razbor import Client, Job, Task

PLAIN = "plain recipe, fp32"
MAIN = "18 options"
NO_AUDITS = {"max_error": 0.05, "audit": 0}
# Column, labels, and test rows on which the cascade is compared with `scoring: exact`.
CASCADES = (("label", 1_000, 1_000), ("intent", 3_000, 400))


@dataclass(frozen=True)
class Cell:
    """razbor gets all of the texts. A peer gets the first `peer_rows`, scaled by their share of the tokens."""

    texts: list[str]
    options: list[str]
    peer_rows: int

    def rows_a_second(self, peer: peers.Peer, scale: int = 1) -> tuple[float, np.ndarray]:
        """Rows a second as if on all of the texts, whose mean length differs a little from the first ones'."""
        texts = self.texts[: self.peer_rows * scale]
        peer(self.texts[-2:], self.options)
        started = time.perf_counter()
        scores = peer(texts, self.options)
        return len(texts) / (time.perf_counter() - started) * _length(texts) / _length(self.texts), scores


def _length(texts: Sequence[str]) -> float:
    """The mean words in a pair, with the option and the special tokens."""
    return float(np.mean([len(text.split()) + 4 for text in texts]))


def _test_rows(data: Path, column: str) -> list[dict[str, str]]:
    return distinct_rows(data / "massive_ru" / "test.csv", "text_en", column)


def _keys(data: Path, column: str) -> list[str]:
    return sorted(
        {row["label"] for row in distinct_rows(data / "massive_ru" / "train.csv", "text_en", column)}
    )


def _task(model: Path, keys: Sequence[str], name: str = "speed", **fields: object) -> Task:
    options = {key: key.replace("_", " ") for key in keys}
    return Task.model_validate(
        {"name": name, "options": options, "model": str(model), "review": ACCEPT_ALL} | fields
    )


def _probabilities(job: Job) -> np.ndarray:
    return np.array([list(result.probabilities.values()) for result in job.stream()])


def _drift(probabilities: np.ndarray, reference: np.ndarray) -> str:
    rows = min(len(probabilities), len(reference))
    probabilities, reference = probabilities[:rows], reference[:rows]
    change = np.abs(probabilities - reference).max(axis=1)
    same = np.mean(probabilities.argmax(axis=1) == reference.argmax(axis=1))
    return f"Δp mean {change.mean():.4f}, 99th {np.quantile(change, 0.99):.4f}, same choice {same:.1%} ({rows} rows)"


def exact(data: Path, model: Path) -> None:
    texts, keys = [row["text"] for row in _test_rows(data, "label")], _keys(data, "label")
    long_texts = [". ".join(texts[start : start + 20]) for start in range(0, 480, 20)]
    cells = {
        MAIN: Cell(texts[:500], keys, 40),
        "5 options": Cell(texts[:500], keys[:5], 50),
        "2 options": Cell(texts[:1_000], keys[:2], 100),
        "long, 5 options": Cell(long_texts, keys[:5], 4),
    }
    rates: dict[str, dict[str, float]] = {}
    notes, ours = [], {}
    for precision, dtype in (("fp32", torch.float32), ("bf16", torch.bfloat16)):
        name = f"razbor, {precision}, whole queue"
        rates[name] = {}
        with installation(precision=precision) as client:
            warm_up(client, _task(model, keys))
            for title, cell in cells.items():
                job, rates[name][title] = timed_job(client, _task(model, cell.options), cell.texts)
                if title == MAIN:
                    ours[precision] = _probabilities(job)
                    tokens = sql(
                        client, "SELECT avg(tokens)::float FROM decisions WHERE job_id = :id", id=job.id
                    )
            memory = max(peak_megabytes(process) for process in worker_processes())
        speed, most = tokens * rates[name][MAIN], peers.ceiling(model, dtype)
        notes.append(
            f"{name}: {speed:,.0f} tokens/s, {speed / most:.0%} of the ceiling; {memory:,.0f} MB a process"
        )
    notes.append(f"razbor, bf16 against razbor, fp32: {_drift(ours['bf16'], ours['fp32'])}")

    temperature = json.loads((model / "calibration.json").read_text())["temperature"]
    with TemporaryDirectory() as scratch:
        for name, peer in peers.everyone(model, Path(scratch)):
            rates[name] = {}
            for title, cell in cells.items():
                rates[name][title], scores = cell.rows_a_second(peer, 3 if "bf16" in name else 1)
                if title == MAIN and np.isfinite(scores).all():
                    drift = _drift(softmax(scores / temperature, axis=1), ours["fp32"])
                    notes.append(f"{name} against razbor, fp32: {drift}")
    print(f"{'rows/s (× plain)':30}" + "".join(f"{title:>18}" for title in cells))
    for name, own in rates.items():
        print(
            f"{name:30}"
            + "".join(f"{own[title]:>10.1f} ({own[title] / rates[PLAIN][title]:4.1f}×)" for title in cells)
        )
    print(*notes, sep="\n")


def _learned(client: Client, data: Path, model: Path, column: str, labels: int, scoring: str) -> Task:
    # The stand-in trained on the rows from 3,000 on.
    rows = distinct_rows(data / "massive_ru" / "train.csv", "text_en", column)[:3_000]
    task = _task(model, _keys(data, column), f"{column}-{scoring}", review=NO_AUDITS, scoring=scoring)
    client.learn(task, rows[:labels])
    return task


def _unseen(data: Path, column: str) -> list[dict[str, str]]:
    seen = {row["text"] for row in distinct_rows(data / "massive_ru" / "train.csv", "text_en", column)}
    return [row for row in _test_rows(data, column) if row["text"] not in seen]


def _quality(job: Job) -> str:
    results = job.results()
    wrong = np.array([result.choice != result.row["label"] for result in results])
    accepted = np.array([result.status == "accepted" for result in results])
    scored = np.mean([result.path != "signals" for result in results])
    return (
        f"accuracy {1 - wrong.mean():.3f}, accepted {accepted.mean():.3f} with error {wrong[accepted].mean():.3f}, "
        f"cross-encoder on {scored:.0%} of {len(results):,} rows"
    )


def cascade(data: Path, model: Path) -> None:
    with installation() as client, TemporaryDirectory() as scratch:
        file = peers.export_onnx(model, Path(scratch, "model.onnx"))
        rivals = {
            PLAIN: (peers.plain(model), 1),
            "OpenVINO, bf16": (peers.open_vino(model, file, "bf16"), 3),
            "Laya, fp32": (peers.random_laya(model, Path(scratch)), 3),
        }
        for column, labels, _ in CASCADES:
            started = time.perf_counter()
            task = _learned(client, data, model, column, labels, "auto")
            seconds, method = time.perf_counter() - started, client.report(task.name).calibration.method
            print(f"{labels:,} labels, {len(task.options)} options: {method}, learned in {seconds:.0f} s")
            warm_up(client, task)
            rows = _unseen(data, column)
            job, rate = timed_job(client, task, rows)
            print(f"  razbor {rate:.0f} rows/s; {_quality(job)}")
            cell = Cell([row["text"] for row in rows], list(task.options.values()), 400 // len(task.options))
            for name, (peer, scale) in rivals.items():
                theirs, _ = cell.rows_a_second(peer, scale)
                print(f"  {name} {theirs:.2f} rows/s: razbor is {rate / theirs:.1f}×", flush=True)


def agreement(data: Path, model: Path) -> None:
    """Nothing here is timed."""
    with installation() as client:
        for column, labels, rows in CASCADES:
            for scoring in ("auto", "exact"):
                job = client.submit(
                    _learned(client, data, model, column, labels, scoring), _unseen(data, column)[:rows]
                )
                job.wait()
                print(f"{labels:,} labels, `{column}`, scoring {scoring}: {_quality(job)}", flush=True)


def latency(data: Path, model: Path) -> None:
    texts, task = [row["text"] for row in _test_rows(data, "label")], _task(model, _keys(data, "label"))
    pause, seconds = random.Random(0), []
    with installation() as client:
        warm_up(client, task)
        bulk = client.submit(task, texts[60:])
        for text in texts[:60]:
            time.sleep(pause.uniform(0, 0.4))
            started = time.perf_counter()
            client.submit(task.name, [text]).results(wait=True)
            seconds.append(time.perf_counter() - started)
        assert bulk.status().state == "running"
    median, high = np.quantile(seconds, [0.5, 0.95])
    print(f"An interactive row during a bulk job: median {median:.2f} s, 95th percentile {high:.2f} s")
