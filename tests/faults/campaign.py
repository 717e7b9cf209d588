"""Seeded waves of overlapping faults against a busy cluster, and then a check of every promise."""

import json
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from faults import free_scorer
from faults.cluster import Cluster
from faults.command import leaks
from faults.ledger import broken_promises
from faults.strikes import DISK, FAULTS, Scene, Strike
from faults.traffic import PRODUCER, QUESTIONS, REVIEWERS, Change, Traffic
from faults.web import Web
from processes import eventually
from razbor import Task
from samples import OPTIONS

# Far past the promised minute, so that a slow machine is not taken for a stall.
_STALL_SECONDS = 240
_MOST_JOB_ROWS = 5_000
_LEAD_WAVES = 1
_HURRY = 10


@dataclass(frozen=True)
class Plan:
    seed: int
    faults: int
    rows: int
    at_once: int
    longest_outage: float
    row_seconds: float
    backlog: int


@dataclass(frozen=True)
class Wave:
    """Both times count from the moment when the last cause was gone."""

    faults: list[str]
    resumed_seconds: float
    """Until every worker had claimed and recorded a new batch."""
    freed_seconds: Callable[[], float]
    """Until no row was under a lease from before that moment. The next wave does not wait for it."""


@dataclass(frozen=True)
class Outcome:
    waves: list[Wave]
    counts: dict[str, int]
    broken: dict[str, object]


def run(cluster: Cluster, plan: Plan, tell: Callable[[Wave], None] = print) -> Outcome:
    model = cluster.folder / "model"
    # Reviews bring thresholds, so fits and rows decided anew are struck too.
    usual = {
        "model": free_scorer.checkpoint(model, plan.row_seconds),
        "scoring": "exact",
        "review": {"max_error": 0.1},
    }
    tasks = [Task(name="single", options=OPTIONS, **usual), Task(name="form", questions=QUESTIONS, **usual)]
    for task in tasks:
        cluster.client.task(task)
    web = cluster.enter_context(Web(cluster.folder / "web", cluster.settings))
    traffic = Traffic(cluster, web, [task.name for task in tasks], plan.seed, plan.backlog)
    scene = Scene(cluster, web, traffic)
    chance = random.Random(plan.seed)
    names = islice(_deck(chance, cluster), plan.faults)
    waves = []
    try:
        _await_work(cluster)
        with ThreadPoolExecutor(plan.faults) as threads:
            while wave := list(islice(names, plan.at_once)):
                waves.append(_strike(scene, plan, wave, chance, threads))
                tell(waves[-1])
                traffic.check()
                # Spread the rows over the faults, however fast the machine is.
                [(under_faults,)] = cluster.sql("SELECT coalesce(sum(total - remaining), 0) FROM jobs")
                behind = under_faults < plan.rows * (len(waves) + _LEAD_WAVES) * plan.at_once / plan.faults
                free_scorer.set_pause(model, plan.row_seconds / (_HURRY if behind else 1))
        free_scorer.set_pause(model, 0)
        while traffic.rows < plan.rows:
            traffic.submit(traffic.new_rows(min(plan.rows - traffic.rows, _MOST_JOB_ROWS)))
    finally:
        traffic.stop()
    broken = _resume_classify(scene)
    eventually(lambda: not cluster.sql("SELECT FROM jobs WHERE remaining > 0"), _STALL_SECONDS)
    broken |= _audit(scene)
    counts = _counts(scene) | {"rows decided before the last fault was over": under_faults}
    return Outcome(waves, counts, {promise: found for promise, found in broken.items() if found})


def _deck(chance: random.Random, cluster: Cluster) -> Iterator[str]:
    """Every fault once in random order, again and again."""
    names = [name for name in FAULTS if name != DISK or cluster.has_own_disk]
    while True:
        yield from chance.sample(names, len(names))


def _strike(scene: Scene, plan: Plan, names: list[str], chance: random.Random, threads) -> Wave:
    def later(delay: float, name: str, strike: Strike) -> None:
        time.sleep(delay)
        FAULTS[name](strike)

    cluster = scene.cluster
    running = []
    for name in names:
        seconds = chance.uniform(0.1, 1) * plan.longest_outage
        strike = Strike(scene, chance.choice(cluster.workers), seconds, random.Random(chance.random()))
        running.append(threads.submit(later, chance.uniform(0, plan.longest_outage / 2), name, strike))
    for fault in running:
        fault.result()
    healed = time.monotonic()
    freed = threads.submit(_await_leases, cluster, healed)
    _await_work(cluster)
    return Wave(names, time.monotonic() - healed, freed.result)


def _await_work(cluster: Cluster) -> None:
    def has_worked(worker, start: int) -> bool:
        since = worker.commits()[start:]
        return "claim" in since and "record" in since[since.index("claim") :]

    starts = {worker: len(worker.commits()) for worker in cluster.workers}
    eventually(lambda: all(has_worked(*start) for start in starts.items()), _STALL_SECONDS)


def _await_leases(cluster: Cluster, since: float) -> float:
    def tokens() -> set:
        return set(cluster.sql("SELECT DISTINCT token FROM pending WHERE token IS NOT NULL"))

    held = tokens()
    while held & tokens() and time.monotonic() < since + _STALL_SECONDS:
        time.sleep(0.5)
    return time.monotonic() - since


def _resume_classify(scene: Scene) -> dict[str, object]:
    def is_whole(output: Path, rows: list[dict]) -> bool:
        written = [json.loads(line) for line in output.read_text().splitlines()]
        return [row["id"] for row in written if row["choice"]] == [row["id"] for row in rows]

    partial = [out for _, rows, out in scene.interrupted if out.exists() and not is_whole(out, rows)]
    for command, _, _ in scene.interrupted:
        command.start()
    unfinished = [
        out for command, rows, out in scene.interrupted if command.finish() or not is_whole(out, rows)
    ]
    return {"an output is complete or absent": partial, "the same `classify` finishes the job": unfinished}


def _audit(scene: Scene) -> dict[str, object]:
    """Compare what users were told with what they can now read."""
    cluster, traffic = scene.cluster, scene.traffic
    lost = []
    for job, rows in traffic.jobs.items():
        results = cluster.client.job(job).results()
        if [result.row for result in results if result.status not in ("queued", "cancelled")] != rows:
            lost.append(job)
    failed = set(cluster.sql("SELECT job_id, position FROM decisions WHERE state = 'failed'"))
    [(jobs,)] = cluster.sql("SELECT count(*) FROM jobs")
    [(last_event,)] = cluster.sql("SELECT last_number FROM feed")
    traffic.read_feed()
    stored = Counter(Change.of(event) for event in traffic.events if event.by in REVIEWERS)
    corrected = {Change.of(event) for event in traffic.events if event.by == PRODUCER}
    return broken_promises(cluster.client.session.database) | {
        "every acknowledged row has its result": lost,
        "a job sent again is one job": jobs - len(traffic.jobs) - len(scene.interrupted),
        "every acknowledged answer and undo is there": Counter(traffic.changes) - stored,
        "none is there twice, and no other": stored - Counter(traffic.changes + traffic.unsure),
        "every correction is there, and no other": corrected ^ set(traffic.corrections),
        "only the poison rows failed": failed ^ scene.poisoned,
        "a reader of the feed saw every event once, in order": [
            event.number for event in traffic.events[:last_event]
        ]
        != list(range(1, last_event + 1)),
        "no log has a citizen's text": leaks(cluster.folder),
        "no command gave up": [w.folder.name for w in cluster.workers if w.process.poll() is not None],
    }


def _counts(scene: Scene) -> dict[str, int]:
    tables = ("jobs", "rows", "decisions", "reviews", "events", "calibrations")
    counts = {table: scene.cluster.sql(f"SELECT count(*) FROM {table}")[0][0] for table in tables}
    states = scene.cluster.sql("SELECT 'decisions ' || state, count(*) FROM decisions GROUP BY 1")
    [(forms,)] = scene.cluster.sql("SELECT count(*) FROM decisions WHERE slot = 1")
    traffic = scene.traffic
    return {
        **counts,
        **dict(states),
        "rows of several questions": forms,
        "poison rows": len(scene.poisoned),
        **Counter(f"acknowledged as {change.type}" for change in traffic.changes),
        "changes refused when sent again": len(traffic.unsure),
        "corrections and send-backs": len(traffic.corrections),
        "jobs cancelled and retried": traffic.retried,
    }
