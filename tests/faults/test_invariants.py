"""Seeded histories against a real ledger, with other actors stepping in while a batch is being scored."""

import random
from contextlib import contextmanager, suppress
from datetime import timedelta
from unittest.mock import Mock

import pytest

from faults import free_scorer
from faults.ledger import broken_promises
from faults.traffic import citizens
from razbor.contracts.errors import ConflictError, UnavailableError
from razbor.pipeline.working.batch import BatchWorker
from razbor.scoring import models
from razbor.store import patience
from razbor.store.database import Database
from razbor.store.ledger import pending
from samples import OPTIONS

_STEPS = 60
# Leases lapse only when a history says so.
_LEASE = timedelta(hours=1)


class Died(BaseException):
    """The process is gone: no handler of its own runs."""


class Flaky(Database):
    """Loses the connection in the transactions numbered in `losses`, before or after their commit."""

    losses: dict[int, str]
    count = 0

    @contextmanager
    def transaction(self):
        self.count += 1
        loss = self.losses.get(self.count)
        with super().transaction() as connection:
            yield connection
            if loss == "before":
                raise UnavailableError("lost")
        if loss == "after":
            raise UnavailableError("lost")


class History:
    def __init__(self, cluster, task, seed):
        self.random = random.Random(seed)
        self.cluster, self.client, self.task = cluster, cluster.client, task
        self.database = cluster.client.session.database
        self.jobs, self.rows, self.reviews, self.tokens = [], [], [], []
        self.answers = {}
        self.meanwhile = []
        self.submit()

    def step(self):
        steps = [self.turn] * 6 + [self.answer, self.claim] * 2
        steps += [self.submit, self.lapse, self.cancel, self.retry, self.undo, self.correct, self.reconsider]
        with suppress(ConflictError):
            self.random.choice(steps)()
        assert broken_promises(self.database) == {}

    def submit(self):
        rows = citizens(self.random.choice([1, 5, 50]), self.random.getrandbits(32))
        job = self.client.submit(self.task, rows)
        self.jobs.append(job)
        self.rows += [(job.id, position, row["id"]) for position, row in enumerate(rows)]

    def turn(self):
        """Under a new message or one that Redis delivers again. It may die, noticed or not."""
        job = self.random.choice(self.jobs)
        if not self.tokens or self.random.random() < 0.7:
            self.tokens.append(f"token-{self.random.getrandbits(32)}")
        token, end = self.tokens[-1], self.random.choice(["record"] * 3 + ["crash", "vanish"])

        def meanwhile():
            for _ in range(self.random.randrange(3)):
                self.step()
            if end != "record":
                raise Died

        self.meanwhile = [meanwhile]
        try:
            BatchWorker(self.database, _LEASE, lambda _: None).take_turn(job.id, 0, token)
        except Died:
            if end == "crash":
                with self.database.transaction() as connection:
                    pending.give_back(connection, token, crashed=True)
        self.meanwhile = []

    def lapse(self):
        self.cluster.sql("UPDATE pending SET lease_until = now() WHERE token IS NOT NULL")
        self.cluster.sql("UPDATE reviews SET lease_until = now() WHERE lease_until > now()")

    def cancel(self):
        self.random.choice(self.jobs).cancel()

    def retry(self):
        self.random.choice(self.jobs).retry()

    def claim(self):
        self.reviews += self.client.reviews.claim(self.random.choice("ab"), self.task.name, 2)

    def answer(self):
        for review in self.random.sample(self.reviews, min(len(self.reviews), 2)):
            key = self.client.reviews.answer(review.id, review.token, self.random.choice(list(OPTIONS)))
            self.answers[review.job, review.position] = key

    def undo(self):
        for review in self.random.sample(self.reviews, min(len(self.reviews), 1)):
            self.client.reviews.undo(review.id, review.token)
            self.answers[review.job, review.position] = None

    def correct(self):
        job, position, row_id = self.random.choice(self.rows)
        key = self.random.choice([None, *OPTIONS])
        self.client.correct(row_id, key, job=job)
        self.answers[job, position] = key

    def reconsider(self):
        """What a new threshold does: rows that wait for a person are queued for a worker as well."""
        self.cluster.sql(
            """WITH queued AS (INSERT INTO pending (job_id, position) SELECT job_id, position FROM reviews
                               WHERE job_id = :job AND closed_at IS NULL ON CONFLICT DO NOTHING RETURNING 1)
               UPDATE jobs SET remaining = remaining + (SELECT count(*) FROM queued) WHERE id = :job""",
            job=self.random.choice(self.jobs).id,
        )
        # With no stored scores the next turn calls the scorer, which is where others step in.
        self.cluster.sql("DELETE FROM scores")


@pytest.fixture
def task(cluster, new_task, tmp_path, monkeypatch):
    cluster.sql("DELETE FROM jobs")
    cluster.sql("UPDATE feed SET last_number = 0")
    monkeypatch.setattr(models, "load_scorer", lambda _: free_scorer.FreeScorer(tmp_path))
    return new_task(model=free_scorer.checkpoint(tmp_path), review={"min_confidence": 0.7, "audit": 0})


def drain(cluster, job):
    worker = BatchWorker(cluster.client.session.database, _LEASE, lambda _: None)
    for turn in range(job.total):
        if cluster.sql("SELECT FROM pending WHERE job_id = :job", job=job.id):
            worker.take_turn(job.id, 0, f"last-{job.id}-{turn}")


@pytest.mark.parametrize("seed", range(8))
def test_any_history_keeps_the_ledger_whole_and_can_be_finished(cluster, task, seed, monkeypatch):
    history = History(cluster, task, seed)
    score = free_scorer.FreeScorer.score

    def interrupted(scorer, asks):
        if history.meanwhile:
            history.meanwhile.pop()()
        return score(scorer, asks)

    monkeypatch.setattr(free_scorer.FreeScorer, "score", interrupted)
    for _ in range(_STEPS):
        history.step()
    history.lapse()
    for job in history.jobs:
        drain(cluster, job)
        assert "queued" not in job.status().counts
    assert broken_promises(history.database) == {}
    answered = cluster.sql("SELECT job_id, position, answer FROM results WHERE status = 'reviewed'")
    assert set(answered) == {(*row, key) for row, key in history.answers.items() if key}


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("transaction", [1, 2, 3])
def test_a_connection_lost_around_any_commit_costs_a_row_no_attempt(
    cluster, task, transaction, when, monkeypatch
):
    monkeypatch.setattr(patience, "_PAUSE_SECONDS", 0)
    job = cluster.client.submit(task, citizens(5, 0))
    database = Flaky(cluster.settings.database_url)
    database.losses = {transaction: when}
    with suppress(UnavailableError):
        BatchWorker(database, _LEASE, lambda _: None).take_turn(job.id, 0, "token")
    database.close()
    assert cluster.sql("SELECT FROM pending WHERE attempts > 0 OR token IS NOT NULL") == []
    drain(cluster, job)
    assert set(job.status().counts) <= {"accepted", "review"}
    assert broken_promises(cluster.client.session.database) == {}


def test_a_row_that_takes_its_whole_worker_down_fails_alone(cluster, task, monkeypatch):
    """No main process is left to report the crash, so only lapsed leases tell."""
    rows = citizens(20, 0)
    job = cluster.client.submit(task, rows)
    score = free_scorer.FreeScorer.score

    def fatal(scorer, asks):
        if any(ask.text == rows[7]["text"] for ask in asks):
            raise Died
        return score(scorer, asks)

    monkeypatch.setattr(free_scorer.FreeScorer, "score", fatal)
    for turn in range(60):
        with suppress(Died):
            BatchWorker(cluster.client.session.database, _LEASE, lambda _: None).take_turn(
                job.id, 0, str(turn)
            )
        cluster.sql("UPDATE pending SET lease_until = now()")
    assert job.status().state == "done"
    assert [result.position for result in job.results() if result.status == "failed"] == [7]


def test_a_message_delivered_twice_loses_no_row(cluster, task, monkeypatch):
    """Both turns have one token, and each must take only the rows that it has decided."""
    job = cluster.client.submit(task, citizens(50, 0))
    database = cluster.client.session.database
    with monkeypatch.context() as patch, pytest.raises(Died):
        patch.setattr(free_scorer.FreeScorer, "score", Mock(side_effect=Died))
        BatchWorker(database, _LEASE, lambda _: None).take_turn(job.id, 0, "token")
    BatchWorker(database, _LEASE, lambda _: None).take_turn(job.id, 0, "token")
    assert broken_promises(database) == {}
