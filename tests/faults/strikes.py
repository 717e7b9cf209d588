"""The faults. Each function returns once its fault has struck and its cause is gone."""

import json
import os
import random
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import psutil
import redis

from faults import free_scorer, rubbish, traps
from faults.cluster import Cluster, Worker
from faults.command import Command
from faults.traffic import Traffic
from faults.web import Web
from processes import eventually
from razbor.contracts import queues
from razbor.local.folders import POSTGRES, REDIS

_QUEUES = [queues.SUBMIT, queues.LEARN, queues.of_lane("bulk"), queues.of_lane("interactive")]
_FILE_ROWS = 100
_POISON_JOB_ROWS = 30
_SPRING_SECONDS = 240


@dataclass
class Scene:
    cluster: Cluster
    web: Web
    traffic: Traffic
    poisoned: set[tuple[int, int]] = field(default_factory=set)
    # Each killed `classify`, with its rows and its output file.
    interrupted: list[tuple[Command, list[dict], Path]] = field(default_factory=list)


@dataclass(frozen=True)
class Strike:
    """What one fault may use. Its choices are drawn in advance, so that threads cannot reorder them."""

    scene: Scene
    worker: Worker
    seconds: float
    random: random.Random


def _persist(act: Callable[[], object]) -> None:
    """Another fault may take the victim away first; then strike its successor."""

    def landed() -> bool:
        with suppress(psutil.NoSuchProcess, ProcessLookupError, redis.ConnectionError):
            act()
            return True
        return False

    eventually(landed)


def _sprung(trap: Path) -> None:
    eventually(lambda: not trap.exists(), _SPRING_SECONDS)


def kill_child(role: str, strike: Strike) -> None:
    _persist(lambda: strike.worker.child(role).kill())


def kill_main(strike: Strike) -> None:
    _persist(lambda: strike.worker.main().kill())


def kill_command(strike: Strike) -> None:
    """The start is its supervisor's part: systemd's or Docker's."""

    def running() -> bool:
        # It exits if it meets another fault's outage as it starts.
        if strike.worker.process.poll() is not None:
            strike.worker.start()
        return len(strike.worker.family()) > 1

    with strike.worker.freezing:
        strike.worker.kill()
        eventually(lambda: not strike.worker.family())
        eventually(running)


def kill_at_commit(action: str, when: str, commit: str, strike: Strike) -> None:
    _sprung(traps.arm(strike.worker.folder, action, when, commit))


def freeze(at_commit: bool, strike: Strike) -> None:
    """At a commit, the frozen process holds the locks that every other worker needs."""
    worker = strike.worker
    with worker.freezing:
        if at_commit:
            _sprung(traps.arm(worker.folder, "freeze", "before", "record"))
        else:
            _persist(lambda: os.killpg(worker.main().pid, signal.SIGSTOP))
        time.sleep(strike.scene.cluster.settings.lease_seconds + strike.seconds)
        for process in worker.family():
            with suppress(psutil.NoSuchProcess):
                process.resume()


def flush_redis(strike: Strike) -> None:
    _persist(strike.scene.cluster.redis.flushall)


def end_server(name: str, how: int, strike: Strike) -> None:
    with strike.scene.cluster.outage(name, how):
        time.sleep(strike.seconds)


def cut_off(name: str, silently: bool, strike: Strike) -> None:
    with strike.worker.cables[name].cut(silently=silently):
        time.sleep(2 * strike.seconds)


def fill_disk(strike: Strike) -> None:
    with strike.scene.cluster.full_disk():
        time.sleep(strike.seconds)


def send_poison(strike: Strike) -> None:
    traffic = strike.scene.traffic
    rows = traffic.new_rows(_POISON_JOB_ROWS)
    position = strike.random.randrange(len(rows))
    rows[position]["text"] = free_scorer.KILLS + rows[position]["text"]
    strike.scene.poisoned.add((traffic.submit(rows), position))


def send_rubbish(strike: Strike) -> None:
    for piece in strike.random.sample(rubbish.pieces(), 5):
        _persist(partial(strike.scene.cluster.redis.lpush, strike.random.choice(_QUEUES), piece))


def kill_web(strike: Strike) -> None:
    web = strike.scene.web
    eventually(lambda: web.process.poll() is None)
    web.kill()


def kill_web_at_commit(when: str, commit: str, strike: Strike) -> None:
    traffic = strike.scene.traffic
    trap = traps.arm(strike.scene.web.folder, "kill", when, commit)
    if commit == "submit":
        traffic.submit(traffic.new_rows(_FILE_ROWS))
    _sprung(trap)


def kill_classify(when: str | None, strike: Strike) -> None:
    """Around the commit of its job or, with no `when`, while it waits for the job."""
    scene = strike.scene
    rows = scene.traffic.new_rows(_FILE_ROWS)
    folder = scene.cluster.folder / f"classify-{rows[0]['id']}"
    folder.mkdir()
    source, output = folder / "in.jsonl", folder / "out.jsonl"
    source.write_text("".join(json.dumps(row) + "\n" for row in rows))
    trap = when and traps.arm(folder, "kill", when, "submit")
    task = strike.random.choice(scene.traffic.tasks)
    command = Command(folder, scene.cluster.settings, "classify", source, "--task", task, "-o", output)
    scene.cluster.enter_context(command)

    def struck() -> bool:
        if not trap and "submit" in command.commits():
            command.kill()
            return True
        if command.process.poll() == 1:
            # It met another fault's outage before its own turn came.
            command.start()
        return command.process.poll() is not None

    eventually(struck, _SPRING_SECONDS)
    scene.interrupted.append((command, rows, output))


_WHENS = ("before", "after")
DISK = "fill the disk"
FAULTS: dict[str, Callable[[Strike], None]] = {
    "kill a scoring child": partial(kill_child, "score"),
    "kill a learning child": partial(kill_child, "learn"),
    "kill a main process": kill_main,
    "kill `razbor worker`": kill_command,
    **{
        f"kill a {victim} {when} the commit of a {commit}": partial(kill_at_commit, action, when, commit)
        for victim, action, commit in [
            ("child", "kill", "claim"),
            ("child", "kill", "record"),
            ("main process", "kill-main", "record"),
        ]
        for when in _WHENS
    },
    "stop a worker past its lease": partial(freeze, False),
    "stop a worker past its lease, before a commit": partial(freeze, True),
    "flush Redis": flush_redis,
    "kill Redis": partial(end_server, REDIS, signal.SIGKILL),
    "restart Redis": partial(end_server, REDIS, signal.SIGTERM),
    "kill Postgres": partial(end_server, POSTGRES, signal.SIGKILL),
    "restart Postgres": partial(end_server, POSTGRES, signal.SIGINT),
    **{
        f"cut a worker off from {name.title()}{manner}": partial(cut_off, name, bool(manner))
        for name in (POSTGRES, REDIS)
        for manner in ("", ", silently")
    },
    DISK: fill_disk,
    "send a row that kills its worker": send_poison,
    "send rubbish to the broker": send_rubbish,
    "kill the web server": kill_web,
    **{
        f"kill the web server {when} the commit of {what}": partial(kill_web_at_commit, when, commit)
        for commit, what in [("submit", "a job"), ("answer", "an answer")]
        for when in _WHENS
    },
    "kill `classify` while it waits": partial(kill_classify, None),
    **{f"kill `classify` {when} the commit of its job": partial(kill_classify, when) for when in _WHENS},
}
