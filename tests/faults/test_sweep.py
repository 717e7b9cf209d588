"""The sweep makes up for what was lost, and for nothing else."""

from datetime import timedelta

from faults import free_scorer
from faults.traffic import citizens
from processes import eventually
from razbor.contracts import queues
from razbor.pipeline.working import sweep
from razbor.store.database import run
from razbor.store.service import workers


def test_only_lost_messages_are_sent_again_however_long_jobs_wait(cluster, new_task, tmp_path):
    task = new_task(model=free_scorer.checkpoint(tmp_path))
    session, queue = cluster.client.session, queues.of_lane("bulk")

    def sweep_later():
        cluster.sql("UPDATE jobs SET active_at = active_at - interval '1 minute'")
        batons = sweep.stalled(session.database, "bulk", session.broker.waiting(queue))
        session.wake(batons)
        return [baton.job_id for baton in batons]

    jobs = [cluster.client.submit(task, citizens(1, 0), lane="bulk").id for _ in range(3)]
    assert sweep_later() == []
    cluster.redis.rpop(queue)
    assert sweep_later() == jobs[:1]
    assert sweep_later() == []
    cluster.redis.flushall()
    assert sweep_later() == jobs


def test_a_process_frozen_in_mid_statement_loses_its_locks(cluster):
    """Postgres's own time-out covers only a process that froze between two statements."""
    database = cluster.client.session.database

    def unlocked():
        with database.transaction() as connection:
            workers.end_frozen(connection, timedelta(seconds=1))
        return cluster.sql("SELECT FROM feed FOR UPDATE SKIP LOCKED")

    with database.engine.connect() as frozen:
        run(frozen, "SELECT FROM feed FOR UPDATE")
        # More than a socket holds, and never read.
        frozen.connection.driver_connection.pgconn.send_query(b"SELECT repeat('x', 20000000)")
        eventually(unlocked)
        frozen.invalidate()
