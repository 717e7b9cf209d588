"""A real installation whose workers run in this process, so that the embedder's vectors can be kept on disk."""

import os
import pickle
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from benchmarks.speed.commands import SMALL_MODEL
from benchmarks.speed.installation import installation, sql

from razbor import Client, Job
from razbor.contracts.keys import EVERYTHING
from razbor.contracts.result import Result
from razbor.contracts.review import Review
from razbor.pipeline.working import sweep
from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.scoring.scorer import Scores
from razbor.store.ledger import jobs

Row = dict[str, Any]


class SilentScorer:
    """With a few hundred labels, fits leave the small cross-encoder out anyway."""

    temperature, pointwise = 1.0, True

    def __init__(self) -> None:
        self.biases: dict[str, float] = {}

    def score(self, asks):
        return [Scores(np.zeros(len(ask.options), np.float32), False, 0) for ask in asks]


class CachedEmbedder:
    def __init__(self, path: Path) -> None:
        self._path, self._load = path, models.load_embedder
        self._vectors = pickle.loads(path.read_bytes()) if path.exists() else {}

    def __call__(self, ref):
        self._ref = ref
        return self

    def embed(self, texts, depths):
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(new, self._load(self._ref).embed(new, depths), strict=True))
        return np.array([self._vectors[text] for text in texts])

    def save(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(pickle.dumps(self._vectors))
        draft.replace(self._path)


class Office:
    def __init__(self, client: Client) -> None:
        os.environ |= client.session.settings.environment()
        from razbor.queue import tasks

        self.client, self._tasks, self._model = client, tasks, str(locate.resolve(SMALL_MODEL))

    def task(self, options: dict[str, str], history: Sequence[Row], **review: Any) -> str:
        name = uuid.uuid4().hex
        self.client.task({"name": name, "options": options, "model": self._model, "review": review})
        if history:
            self.client.learn(name, history, wait=False)
            self.work()
        return name

    def submit(self, task: str, rows: Sequence[Row]) -> Job:
        job = self.client.submit(task, rows)
        self._score(job.id)
        return job

    def decide(self, task: str, rows: Sequence[Row]) -> list[Result]:
        """With nobody answering. The job is then cancelled, so that its reviews are in nobody's way."""
        job = self.submit(task, rows)
        results = job.results()
        job.cancel()
        return results

    def answer(self, task: str, count: int, reviewer: Callable[[Review], str | None]) -> list[Review]:
        """The next reviews in turn; None skips one. Returns those answered."""
        answered = []
        for review in self.client.reviews.claim("reviewer", task, count):
            if (answer := reviewer(review)) is None:
                self.client.reviews.skip(review.id, review.token)
            else:
                self.client.reviews.answer(review.id, review.token, answer)
                answered.append(review)
        self.work()
        return answered

    def work(self) -> None:
        """All that workers would do by themselves."""
        database = self.client.session.database
        while True:
            owed = sweep.tend(database)[1]
            for version_id in owed:
                self._tasks.fit.apply([version_id], throw=True)
            with database.transaction() as connection:
                running = [job.id for job in jobs.latest(connection, 1_000, EVERYTHING) if job.remaining]
            for job_id in running:
                self._score(job_id)
            if not owed and not running:
                return

    def forget(self) -> None:
        sql(self.client, "TRUNCATE tasks, scores CASCADE")

    def _score(self, job_id: int) -> None:
        while sql(self.client, "SELECT remaining FROM jobs WHERE id = :id", id=job_id):
            self._tasks.score.apply([job_id, -1], throw=True)


@contextmanager
def open_office(cache: Path) -> Iterator[Office]:
    embedder = models.load_embedder = CachedEmbedder(cache)
    models.load_scorer = lambda _: SilentScorer()
    with installation(workers=False, processes=1, threads=1) as client:
        yield Office(client)
    embedder.save()
