"""The people and programs that use a cluster while faults strike. They remember what was acknowledged."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from faults.cluster import Cluster
from faults.command import SECRET
from faults.web import Web
from razbor.contracts.errors import ConflictError
from razbor.store.patience import despite_outages
from samples import requests

_REVIEWERS = ("first", "second")
_THINKING_SECONDS = 0.5
_LOOK_SECONDS = 0.25


def citizens(count: int, seed: int) -> list[dict]:
    return [row | {"text": f"{row['text']} {SECRET}"} for row in requests(count, seed=seed, vague=0.3)]


class Traffic:
    """Keeps about `backlog` rows waiting, in jobs of all sizes, until `stop`."""

    def __init__(self, cluster: Cluster, web: Web, task: str, seed: int, backlog: int) -> None:
        self.jobs: dict[int, list[dict]] = {}
        self.answers: dict[tuple[int, int], str] = {}
        self.events: list[int] = []
        self._cluster, self._client, self._task, self._backlog = cluster, cluster.client, task, backlog
        self._web = web
        self._keys = {name: self._client.keys.create(name, "reviewer") for name in _REVIEWERS}
        self._keys["producer"] = self._client.keys.create("producer", "producer")
        self._random = random.Random(seed)
        self._numbers = itertools.count()
        self._stopping = threading.Event()
        self._threads = ThreadPoolExecutor(len(_REVIEWERS) + 2)
        self._running = [
            self._threads.submit(self._produce),
            self._threads.submit(self._follow),
            *(self._threads.submit(self._review, name) for name in _REVIEWERS),
        ]

    @property
    def rows(self) -> int:
        return sum(map(len, self.jobs.copy().values()))

    def new_rows(self, count: int) -> list[dict]:
        return citizens(count, next(self._numbers))

    def submit(self, rows: list[dict]) -> int:
        """As a careful producer does it: again under the same key, until it is acknowledged."""
        body, headers = {"task": self._task, "rows": rows}, {"Idempotency-Key": rows[0]["id"]}
        job = self._web.post(self._keys["producer"], "/v1/jobs", body, headers)["id"]
        self.jobs[job] = rows
        return job

    def check(self) -> None:
        """Raise what stopped any of the users."""
        for running in self._running:
            if running.done():
                running.result()

    def stop(self) -> None:
        self._stopping.set()
        self._threads.shutdown()
        self.check()

    def read_feed(self) -> None:
        while page := despite_outages(
            lambda: self._client.feed(self.events[-1] if self.events else 0).events
        ):
            self.events += [event.number for event in page]

    def _follow(self) -> None:
        while not self._stopping.wait(_LOOK_SECONDS):
            self.read_feed()

    def _produce(self) -> None:
        sizes = [1, 7, self._backlog // 10, self._backlog // 3, self._backlog]
        while not self._stopping.wait(_LOOK_SECONDS):
            [(waiting,)] = self._cluster.sql("SELECT coalesce(sum(remaining), 0) FROM jobs")
            if waiting < self._backlog:
                self.submit(self.new_rows(self._random.choice(sizes)))

    def _review(self, name: str) -> None:
        key = self._keys[name]
        while not self._stopping.is_set():
            claimed = self._web.post(key, "/v1/reviews/claim")
            self._stopping.wait(_THINKING_SECONDS)
            for review in claimed:
                given = {"token": review["token"], "answer": review["columns"]["label"]}
                # After a long outage the review may be someone else's; then nothing was acknowledged.
                with suppress(ConflictError):
                    answered = self._web.post(key, f"/v1/reviews/{review['id']}/answer", given)
                    self.answers[review["job"], review["position"]] = answered["answer"]
