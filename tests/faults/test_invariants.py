"""Seeded histories against a real ledger, with other actors stepping in while a batch is being scored."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from unittest.mock import Mock

import pytest

from faults import free_scorer
from faults.history import Died, History, drain, take_turn
from faults.ledger import broken_promises
from faults.traffic import citizens
from razbor.contracts.errors import UnavailableError
from razbor.store import patience
from razbor.store.database import Database

_HISTORIES = int(os.environ.get("FAULTS_HISTORIES", "8"))
_STEPS = 60
_THREADS = 4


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


class CheckedHistory(History):
    def check(self):
        assert broken_promises(self.database) == {}
        answered = self.cluster.sql(
            "SELECT job_id, position, slot, answer FROM decisions WHERE state = 'reviewed'"
        )
        assert set(answered) == {(*place, key) for place, key in self.answers.items() if key}


@pytest.fixture
def task(local_task):
    return local_task(form=True)


def fickle(score, chance):
    """Scores that differ every time, so that deciding again accepts some rows and recalls others."""
    return lambda scorer, asks: score(scorer, [replace(ask, text=str(chance.random())) for ask in asks])


def finish(history):
    history.lapse()
    for job in history.jobs:
        drain(history.cluster, job)
    assert history.cluster.sql("SELECT FROM decisions WHERE state = 'queued'") == []
    assert broken_promises(history.database) == {}


@pytest.mark.parametrize("seed", range(_HISTORIES))
def test_any_history_keeps_the_ledger_whole_and_can_be_finished(cluster, local_task, seed, monkeypatch):
    history = CheckedHistory(cluster, local_task(form=seed % 4 > 0), seed)
    score = fickle(free_scorer.FreeScorer.score, history.random)

    def interrupted(scorer, asks):
        if history.meanwhile:
            history.meanwhile.pop()()
        return score(scorer, asks)

    monkeypatch.setattr(free_scorer.FreeScorer, "score", interrupted)
    for _ in range(_STEPS):
        history.step()
    finish(history)
    history.check()


@pytest.mark.parametrize("seed", range(max(_HISTORIES // 8, 1)))
def test_people_and_workers_at_the_same_few_rows_never_deadlock(cluster, task, seed, monkeypatch):
    """A deadlock would come out as UnavailableError."""
    history = History(cluster, task, seed, sizes=[4])
    monkeypatch.setattr(free_scorer.FreeScorer, "score", fickle(free_scorer.FreeScorer.score, history.random))

    def act(_):
        for _ in range(_STEPS):
            history.step()
            assert broken_promises(history.database) == {}

    with ThreadPoolExecutor(_THREADS) as threads:
        list(threads.map(act, range(_THREADS)))
    finish(history)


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
        take_turn(database, job, "token")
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
            take_turn(cluster.client.session.database, job, str(turn))
        cluster.sql("UPDATE pending SET lease_until = now()")
    assert job.status().state == "done"
    assert [result.position for result in job.results() if result.status == "failed"] == [7]


def test_a_message_delivered_twice_loses_no_row(cluster, task, monkeypatch):
    """Both turns have one token, and each must take only the rows that it has decided."""
    job = cluster.client.submit(task, citizens(50, 0))
    database = cluster.client.session.database
    with monkeypatch.context() as patch, pytest.raises(Died):
        patch.setattr(free_scorer.FreeScorer, "score", Mock(side_effect=Died))
        take_turn(database, job, "token")
    take_turn(database, job, "token")
    assert broken_promises(database) == {}
