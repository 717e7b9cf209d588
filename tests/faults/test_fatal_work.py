"""Models and messages that kill the process before it holds any row."""

import json
from contextlib import nullcontext
from datetime import timedelta
from unittest.mock import Mock

import pytest

from faults import free_scorer, rubbish, traps
from faults.command import leaks
from faults.ledger import assert_decided_once
from faults.traffic import citizens
from processes import eventually
from razbor.contracts import queues
from razbor.contracts.errors import InputError, ModelError, UnavailableError
from razbor.pipeline.jobs import messages
from razbor.pipeline.working.batch import BatchWorker
from razbor.scoring import models


class Died(BaseException):
    pass


@pytest.fixture
def worker(cluster):
    with cluster.add_worker() as own:
        yield own


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def task(new_task, model):
    return new_task(model=free_scorer.checkpoint(model))


def message(task, key):
    return {"task": task.model_dump(mode="json"), "rows": citizens(3, 0), "idempotency_key": key}


def test_a_model_that_kills_its_process_blocks_its_jobs_until_the_cause_is_gone(
    cluster, request, task, model
):
    free_scorer.set_fatal(model, fatal=True)
    job, other = (cluster.client.submit(task, citizens(5, seed)) for seed in range(2))
    # Celery takes seconds over each death, so the first is taken as read.
    cluster.sql("INSERT INTO loads SELECT 'version ' || version_id, 1 FROM jobs WHERE id = :id", id=job.id)
    request.getfixturevalue("worker")
    with pytest.raises(ModelError, match=r"memory.*RAZBOR_PROCESSES"):
        job.wait(60)
    assert other.status().error == job.status().error
    # More messages come to nothing while loading rests.
    queue = queues.of_lane("interactive")
    cluster.redis.lpush(queue, *(rubbish.message("razbor.score", [job.id, 0]) for _ in range(3)))
    eventually(lambda: not cluster.redis.llen(queue))
    assert free_scorer.deaths(model) == 2
    assert cluster.sql("SELECT attempts, crashes FROM pending") == [(0, 0)] * 10

    free_scorer.set_fatal(model, fatal=False)
    cluster.sql("UPDATE loads SET changed_at = now() - interval '1 minute'")
    cluster.sql("UPDATE jobs SET active_at = now() - interval '1 minute'")
    eventually(lambda: job.status().state == "done")
    for each in (job, other):
        assert_decided_once(cluster.client, each)


def test_deaths_count_only_in_a_row_and_a_new_wait_tries_at_once(cluster, task, monkeypatch):
    database = cluster.client.session.database
    job = cluster.client.submit(task, citizens(3, 0))
    [(version,)] = cluster.sql("SELECT version_id FROM jobs WHERE id = :id", id=job.id)

    def turn(ending):
        monkeypatch.setattr(models, "load_scorer", Mock(side_effect=ending))
        with pytest.raises(Died) if ending is Died else nullcontext():
            BatchWorker(database, timedelta(seconds=2), lambda _: None).take_turn(job.id, 0, "token")

    def unlocked():
        """A lock goes with its connection, which takes a moment."""
        return not cluster.sql("SELECT FROM pg_locks WHERE locktype = 'advisory'")

    def turns(*endings):
        for ending in endings:
            eventually(unlocked)
            turn(ending)

    turns(Died, Died, UnavailableError, Died, Died)
    eventually(unlocked)
    # Those that die beside another's load do not count.
    with database.try_lock(f"load version {version}"):
        for _ in range(3):
            turn(Died)
    assert job.status().error is None
    turns(Died, None)
    assert "keeps killing" in job.status().error
    with pytest.raises(TimeoutError):
        job.wait(0)
    turns(Died)
    job.cancel()


def test_a_message_that_kills_its_readers_is_kept_as_rejected(cluster, worker, task):
    traps.arm_many(worker.folder, "kill", "before", "submit", times=2)
    cluster.sql("INSERT INTO redeliveries (message, count) VALUES ('fatal', 3)")
    sent = message(task, "fatal")
    cluster.redis.lpush(queues.SUBMIT, rubbish.message("razbor.submit", [sent], task_id="fatal"))
    [(body,)] = eventually(lambda: cluster.sql("SELECT body FROM rejected_messages WHERE key = 'fatal'"))
    assert json.loads(body) == sent
    with pytest.raises(InputError, match="killed every process"):
        cluster.client.job("fatal")
    eventually(lambda: not cluster.redis.exists(queues.SUBMIT, "unacked"))
    assert leaks(cluster.folder) == []


def test_a_message_that_nobody_outlives_is_rejected_unread_and_a_good_one_is_not(cluster, worker, task):
    cluster.sql("INSERT INTO redeliveries (message, count) VALUES ('undecodable', 7), ('unlucky', 3)")
    for name in ("undecodable", "unlucky"):
        sent = json.loads(rubbish.message("razbor.submit", [message(task, name)], task_id=name))
        sent["properties"]["delivery_info"]["redelivered"] = True
        cluster.redis.lpush(queues.SUBMIT, json.dumps(sent))
    eventually(lambda: not cluster.sql("SELECT FROM redeliveries"))
    assert "task id is undecodable" in cluster.client.status().rejected_messages[0].error
    assert not cluster.sql("SELECT FROM jobs WHERE key = 'undecodable'")
    assert_decided_once(cluster.client, cluster.client.job("unlucky"))
    eventually(lambda: not cluster.redis.exists(queues.SUBMIT, "unacked"))


def test_a_message_that_comes_again_all_through_an_outage_is_not_rejected(cluster, task, monkeypatch):
    database = cluster.client.session.database
    monkeypatch.setattr(messages, "submit", Mock(side_effect=UnavailableError))
    for _ in range(10):
        assert messages.admit_again(database, "patient")
        with pytest.raises(UnavailableError):
            messages.submit_again(database, message(task, "patient"), "patient", default_model="unused")
