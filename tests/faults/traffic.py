"""The people and programs that use a cluster while faults strike. They remember what was acknowledged."""

import itertools
import random
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple, Self

from faults.cluster import Cluster
from faults.command import SECRET
from faults.web import UnsureError, Web
from razbor.contracts.errors import ConflictError
from razbor.contracts.result import Event
from razbor.store.patience import despite_outages
from samples import OPTIONS, requests

# One set of keys, so that a row's label answers any of them. The last is always accepted, and so can be changed.
QUESTIONS = {
    "theme": {"options": OPTIONS},
    "body": {"options": {key: f"отдел: {words}" for key, words in OPTIONS.items()}},
    "fund": {
        "options": {key: f"смета: {words}" for key, words in OPTIONS.items()},
        "review": {"min_confidence": 0, "audit": 0},
    },
}
REVIEWERS = ("first", "second")
PRODUCER = "producer"
_THINKING_SECONDS = 0.5
_LOOK_SECONDS = 0.25
_CORRECTING_SECONDS = 1
_NOW_AND_THEN = 0.25
_RECENT_EVENTS = 500


def citizens(count: int, seed: int) -> list[dict]:
    return [row | {"text": f"{row['text']} {SECRET}"} for row in requests(count, seed=seed, vague=0.3)]


class Change(NamedTuple):
    """What a person did to a decision, as the feed must tell it."""

    job: int
    position: int
    question: str | None
    type: str
    answer: str | None
    by: str | None

    @classmethod
    def of(cls, event: Event) -> Self:
        return cls(*(getattr(event, name) for name in cls._fields))


class Traffic:
    """Keeps about `backlog` rows waiting, in jobs of all sizes and of each task in turn, until `stop`."""

    def __init__(self, cluster: Cluster, web: Web, tasks: Sequence[str], seed: int, backlog: int) -> None:
        self.tasks = tasks
        self.jobs: dict[int, list[dict]] = {}
        self.changes: list[Change] = []
        self.unsure: list[Change] = []
        self.corrections: list[Change] = []
        self.events: list[Event] = []
        self.retried = 0
        self._cluster, self._client, self._backlog = cluster, cluster.client, backlog
        self._web = web
        self._keys = {name: self._client.keys.create(name, "reviewer") for name in REVIEWERS}
        self._keys[PRODUCER] = self._client.keys.create(PRODUCER, "producer")
        self._random = random.Random(seed)
        self._numbers, self._turns = itertools.count(), itertools.cycle(tasks)
        self._small_jobs: list[int] = []
        self._stopping = threading.Event()
        self._threads = ThreadPoolExecutor(len(REVIEWERS) + 3)
        self._running = [
            *map(self._threads.submit, (self._produce, self._follow, self._reconsider)),
            *(self._threads.submit(self._review, name) for name in REVIEWERS),
        ]

    @property
    def rows(self) -> int:
        return sum(map(len, self.jobs.copy().values()))

    def new_rows(self, count: int) -> list[dict]:
        return citizens(count, next(self._numbers))

    def submit(self, rows: list[dict]) -> int:
        """As a careful producer does it: again under the same key, until it is acknowledged."""
        body, headers = {"task": next(self._turns), "rows": rows}, {"Idempotency-Key": rows[0]["id"]}
        job = self._web.post(self._keys[PRODUCER], "/v1/jobs", body, headers)["id"]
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
            lambda: self._client.feed(self.events[-1].number if self.events else 0).events
        ):
            self.events += page

    def _follow(self) -> None:
        while not self._stopping.wait(_LOOK_SECONDS):
            self.read_feed()

    def _produce(self) -> None:
        sizes = [1, 7, self._backlog // 10, self._backlog // 3, self._backlog]
        while not self._stopping.wait(_LOOK_SECONDS):
            [(waiting,)] = self._cluster.sql("SELECT coalesce(sum(remaining), 0) FROM jobs")
            if waiting < self._backlog:
                job = self.submit(self.new_rows(size := self._random.choice(sizes)))
                if size <= self._backlog // 10:
                    self._small_jobs.append(job)

    def _now_and_then(self) -> bool:
        return self._random.random() < _NOW_AND_THEN

    def _reconsider(self) -> None:
        """The producer disputes single answers, and now and then stops a job and starts it again."""
        while not self._stopping.wait(_CORRECTING_SECONDS):
            if known := [own for own in self.events[-_RECENT_EVENTS:] if own.choice and own.job in self.jobs]:
                self._correct(self._random.choice(known))
            if self._small_jobs and self._now_and_then():
                job = self._random.choice(self._small_jobs)
                for action in ("cancel", "retry"):
                    self._web.post(self._keys[PRODUCER], f"/v1/jobs/{job}/{action}")
                self.retried += 1

    def _correct(self, about: Event) -> None:
        answer = self._random.choice([None, self.jobs[about.job][about.position]["label"]])
        body = {"id": about.id, "job": about.job, "question": about.question, "answer": answer}
        # It is refused while the question is queued. Only this thread queues one, so it is not on a second try.
        with suppress(ConflictError):
            event = Event.model_validate(self._web.post(self._keys[PRODUCER], "/v1/corrections", body))
            assert (event.question, event.answer) == (about.question, answer)
            # Somebody else's event, if the decision stood so already.
            if event.by == PRODUCER:
                self.corrections.append(Change.of(event))

    def _review(self, name: str) -> None:
        for task in itertools.cycle(self.tasks):
            if self._stopping.is_set():
                return
            claimed = self._web.post(self._keys[name], "/v1/reviews/claim", {"task": task})
            self._stopping.wait(_THINKING_SECONDS)
            for review in claimed:
                # The review may be someone else's by now, or its row may have been corrected or cancelled.
                with suppress(ConflictError):
                    self._work_on(name, review)

    def _work_on(self, name: str, review: dict) -> None:
        """Answer it whole or question by question, and now and then take it all back first."""
        label, questions = review["columns"]["label"], review["questions"] or {None: review}
        types = {
            question: "reviewed" if own["status"] == "review" else "corrected"
            for question, own in questions.items()
            if own["status"] == "review" or own["answer"] not in (None, label)
        }
        # The last open question closes the review, so changes come first.
        asked = sorted(types, key=types.get)

        def send(action: str, body: dict, made: list[tuple]) -> None:
            changes = [Change(review["job"], review["position"], *own, name) for own in made]
            path = f"/v1/reviews/{review['id']}/{action}"
            try:
                self._web.post(self._keys[name], path, {"token": review["token"], **body})
            except UnsureError:
                self.unsure += changes
                raise
            self.changes += changes

        def answer(part: list) -> None:
            given = dict.fromkeys(part, label) if review["questions"] else label
            send("answer", {"answer": given}, [(own, types[own], label) for own in part])

        if self._now_and_then():
            answer(part := asked[: self._random.randint(1, len(asked))])
            send("undo", {}, [(own, "undone", questions[own]["answer"]) for own in part])
        for part in self._random.choice([[asked], [[own] for own in asked]]):
            answer(part)
