"""Work that is slow, repeated, broken or no work at all, against real workers with the free scorer."""

import signal

import pytest

from faults import free_scorer, rubbish
from faults.command import leaks
from faults.ledger import assert_decided_once
from faults.traffic import citizens
from processes import eventually
from razbor.contracts import queues
from razbor.local.folders import POSTGRES


@pytest.fixture(scope="module", autouse=True)
def worker(cluster):
    # A lease that even a loaded machine renews in time.
    return cluster.add_worker(processes=2, lease_seconds=4)


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def submit(cluster, new_task, model):
    def start(count, first=""):
        rows = citizens(count, 0)
        rows[0]["text"] = first + rows[0]["text"]
        return cluster.client.submit(new_task(model=free_scorer.checkpoint(model)), rows)

    return start


def test_work_that_outlasts_its_lease_and_is_delivered_again_is_done_once(cluster, submit, model):
    job = submit(1, free_scorer.WAITS)
    eventually(lambda: free_scorer.arrivals(model))
    [(token, lease_until)] = cluster.sql("SELECT token, lease_until FROM pending")
    eventually(lambda: cluster.sql("SELECT WHERE now() > :end", end=lease_until))
    # What Redis does after its visibility timeout with a message whose acknowledgement was lost.
    queue = queues.of_lane("interactive")
    cluster.redis.lpush(queue, rubbish.message("razbor.score", [job.id, 0], task_id=token))
    eventually(lambda: not cluster.redis.llen(queue))
    submit(2).wait(60)
    assert cluster.sql("SELECT token, attempts FROM pending") == [(token, 1)]
    free_scorer.open_gate(model)
    assert_decided_once(cluster.client, job)
    assert free_scorer.arrivals(model) == 1


def test_a_batch_that_ends_while_postgres_is_down_is_recorded_when_it_is_back(cluster, worker, submit, model):
    job = submit(5, free_scorer.WAITS)
    eventually(lambda: free_scorer.arrivals(model))
    with cluster.outage(POSTGRES, signal.SIGKILL):
        free_scorer.open_gate(model)
        eventually(lambda: "outage.waiting" in worker.log.read_text())
    assert_decided_once(cluster.client, job)
    assert "task.crashed" not in worker.log.read_text()


def test_a_row_that_raises_fails_alone_and_its_text_is_not_logged(cluster, worker, submit):
    job = submit(25, free_scorer.RAISES)
    assert [result.status for result in job.results(wait=True, timeout=180)] == ["failed"] + ["accepted"] * 24
    assert "ValueError" in worker.log.read_text()
    assert leaks(cluster.folder) == []


def test_a_row_that_postgres_refuses_fails_alone_and_its_text_is_not_logged(cluster, worker, submit):
    cluster.sql("""
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            RAISE '%', (SELECT text FROM rows WHERE job_id = new.job_id AND position = 0) USING ERRCODE = '22000';
        END $$""")
    cluster.sql("""CREATE TRIGGER refuse BEFORE UPDATE ON decisions FOR EACH ROW
                   WHEN (new.position = 0 AND new.state = 'accepted') EXECUTE FUNCTION refuse()""")
    results = submit(3).results(wait=True, timeout=180)
    cluster.sql("DROP FUNCTION refuse CASCADE")
    assert [result.status for result in results] == ["failed", "accepted", "accepted"]
    assert "DataError" in worker.log.read_text()
    assert leaks(cluster.folder) == []


def test_rubbish_on_the_broker_is_dropped_without_a_restart_and_is_not_logged(cluster, worker, submit):
    submit(1).wait(60)
    mains = worker.main(), worker.main("learn")
    for queue in (queues.SUBMIT, queues.LEARN):
        cluster.redis.lpush(queue, *rubbish.pieces())
    # Nothing waits, and nothing is kept to be delivered again.
    eventually(lambda: not cluster.redis.exists(queues.SUBMIT, queues.LEARN, "unacked"))
    assert_decided_once(cluster.client, submit(30))
    assert (worker.main(), worker.main("learn")) == mains
    assert leaks(cluster.folder) == []
