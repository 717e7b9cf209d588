"""One fault at a time, against workers that run a real checkpoint."""

import itertools
import os
import signal

import pytest

from faults import rubbish, traps
from faults.command import leaks
from faults.ledger import assert_decided_once
from faults.traffic import citizens
from processes import eventually
from razbor.local.folders import REDIS

_SEEDS = itertools.count()


@pytest.fixture(scope="module")
def worker(cluster):
    return cluster.add_worker()


@pytest.fixture
def submit(cluster, new_task, tiny_model):
    """A job of unseen texts. The usual one takes several claims."""
    return lambda rows=200: cluster.client.submit(new_task(model=tiny_model), citizens(rows, next(_SEEDS)))


def frozen_in_mid_job(worker, submit):
    trap = traps.arm(worker.folder, "freeze", "after", "record")
    job = submit()
    eventually(lambda: not trap.exists() and worker.main().status() == "stopped")
    return job


def test_a_replaced_child_loads_its_model_and_goes_on(cluster, worker, submit):
    main, child = worker.main(), worker.child()
    traps.arm(worker.folder, "kill", "before", "record")
    assert_decided_once(cluster.client, submit())
    assert worker.main() == main
    assert worker.child() != child


def test_a_job_survives_the_kill_of_its_worker(cluster, worker, submit):
    main = worker.main()
    traps.arm(worker.folder, "kill-main", "after", "claim")
    assert_decided_once(cluster.client, submit())
    assert worker.main() != main


def test_a_job_survives_a_flush_of_redis(cluster, worker, submit):
    job = frozen_in_mid_job(worker, submit)
    assert cluster.redis.llen("razbor.bulk")
    cluster.redis.flushall()
    os.killpg(worker.main().pid, signal.SIGCONT)
    assert_decided_once(cluster.client, job)


def test_an_interactive_row_overtakes_bulk_jobs_and_they_take_turns(cluster, worker, submit):
    first = frozen_in_mid_job(worker, submit)
    second, urgent = submit(), submit(1)
    os.killpg(worker.main().pid, signal.SIGCONT)
    for job in (first, second, urgent):
        assert_decided_once(cluster.client, job)
    events = cluster.sql("SELECT job_id FROM events WHERE job_id >= :job ORDER BY number", job=first.id)
    turns = [job for job, _ in itertools.groupby(job for (job,) in events)]
    assert turns[:5] == [first.id, urgent.id, first.id, second.id, first.id]


def test_a_worker_that_could_not_acknowledge_a_message_takes_the_next(cluster, worker, new_task, tiny_model):
    """A busy worker is not reading from Redis, so it does not notice the cut and never reconnects."""
    job = {"task": new_task(model=tiny_model).model_dump(), "rows": citizens(3, next(_SEEDS))}
    trap = traps.arm(worker.folder, "freeze", "after", "submit")
    cluster.redis.lpush("razbor", rubbish.message("razbor.submit", [job | {"idempotency_key": "cut"}]))
    eventually(lambda: not trap.exists() and worker.main().status() == "stopped")
    with worker.cables[REDIS].cut(silently=False):
        os.killpg(worker.main().pid, signal.SIGCONT)
        eventually(lambda: "Couldn't ack" in worker.log.read_text())
    assert_decided_once(cluster.client, cluster.client.job("cut"))


def test_a_job_is_accepted_while_redis_is_down(cluster, worker, submit):
    with cluster.outage(REDIS, signal.SIGKILL):
        job = submit(5)
        assert job.status().counts == {"queued": 5}
    assert_decided_once(cluster.client, job)


def test_two_workers_share_a_job_and_stop_cleanly_on_sigterm(cluster, worker, submit):
    pair = [worker, cluster.add_worker()]

    def shared() -> bool:
        before = [each.commits().count("record") for each in pair]
        assert_decided_once(cluster.client, submit())
        return all(each.commits().count("record") > count for each, count in zip(pair, before, strict=True))

    eventually(shared, 180)
    logged = [each.log.stat().st_size for each in pair]
    job = submit(3_000)
    eventually(lambda: "accepted" in job.status().counts)
    for each in pair:
        each.process.terminate()
    assert [each.finish() for each in pair] == [0, 0]
    eventually(lambda: not any(each.family() for each in pair))
    assert cluster.sql("SELECT FROM pending WHERE attempts > 0") == []
    assert cluster.client.workers() == []
    for each, start in zip(pair, logged, strict=True):
        assert b"error" not in each.log.read_bytes()[start:]
    assert leaks(cluster.folder) == []
