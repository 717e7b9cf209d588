import gzip
import json
import subprocess

import pytest

from processes import eventually, razbor, start
from razbor import Client, Task
from razbor.contracts.settings import Settings
from razbor.store import schema
from razbor.store.database import run
from samples import OPTIONS, requests
from stored.make_dump import FOLDER, TASK, observed


def holds(now, then):
    """Later releases may add fields, and must keep the old ones."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def restored(client, revision, changes="SELECT", **settings):
    """The settings of the client's servers, which now hold the dump."""
    with client.session.database.transaction() as connection:
        schema.drop(connection)
        for sql in (gzip.decompress((FOLDER / f"{revision}.sql.gz").read_bytes()), changes):
            connection.connection.driver_connection.execute(sql)
    urls = client.session.settings.model_dump(include={"database_url", "broker_url"})
    return Settings(processes=1, **urls | settings)


def migrated(*arguments, **settings):
    return Client(restored(*arguments, **settings), migrate=True, own_workers=True)


def check_nothing_is_lost(client, revision):
    now, expected = (
        observed(client),
        json.loads(gzip.decompress((FOLDER / f"{revision}.json.gz").read_bytes())),
    )
    # A task no longer lists the settings of other types, which were null.
    assert expected["task"]["task"].pop("fields", None) is None
    for name, then in expected.items():
        assert holds(now[name], then), name


def test_the_newest_schema_has_a_dump():
    assert (FOLDER / f"{schema.REVISION}.sql.gz").exists(), "Run tests/stored/make_dump.py"


@pytest.mark.parametrize("revision", sorted(path.name.partition(".")[0] for path in FOLDER.glob("*.sql.gz")))
def test_a_stored_database_migrates_with_nothing_lost_and_work_goes_on(idle_client, revision):
    with migrated(idle_client, revision) as client:
        check_nothing_is_lost(client, revision)
        results = client.job("queued").results(wait=True)
    assert [(result.choice, result.calibration) for result in results] == [
        (r.row["label"], 1) for r in results
    ]


def test_a_migration_that_is_killed_half_way_can_be_run_again(idle_client):
    settings, database = restored(idle_client, "0001"), idle_client.session.database
    with database.transaction() as holder:
        # The events are changed last, so by then the results have been moved and dropped.
        run(holder, "LOCK events IN ACCESS SHARE MODE")
        with start(settings, "migrate", stderr=subprocess.DEVNULL) as command:
            eventually(lambda: run(holder, "SELECT FROM pg_locks WHERE NOT granted").all())
            command.kill()
    with database.transaction() as connection:
        assert schema.revision(connection) == "0001"
    razbor(settings, "migrate")
    with Client(settings) as client:
        check_nothing_is_lost(client, "0001")


def test_what_was_under_way_before_the_upgrade_goes_on(idle_client):
    with Client(restored(idle_client, "0001"), migrate=True) as client:
        stored, last = client.task(TASK), client.feed().cursor
        task = Task(
            name=TASK, options=OPTIONS, model=stored.task.model, review={"max_error": 0.1, "audit": 0}
        )
        assert client.task(task).version == stored.version
        assert (
            client.submit(task, requests(10, seed=3), idempotency_key="queued").id == client.job("queued").id
        )

        (review,) = client.reviews.claim("clerk")
        client.reviews.answer(review.id, review.token, "roads")
        (event,) = client.feed(last).events
        assert (event.number, event.revision, event.answer, event.question) == (last + 1, 2, "roads", None)
        (key,) = client.keys.listing()
        assert key.reach.has_every_row


# Turns the dump's history into what answered `uncalibrated` reviews left, which showed the model's choice.
AS_SUGGESTED = """
    SET LOCAL search_path = razbor;
    CREATE TEMPORARY TABLE moved AS
        SELECT l.id, text, answer, task_id, version_id, 1000 + l.id AS position,
               (SELECT id FROM jobs WHERE key = 'decided') AS job_id FROM labels l WHERE source = 'history';
    INSERT INTO rows (job_id, position, text, cells) SELECT job_id, position, text, '{}' FROM moved;
    INSERT INTO reviews (job_id, position, task_id, version_id, reason, source, early, rank, turn, closed_at)
        SELECT job_id, position, task_id, version_id, 'uncalibrated', 'audit', true, 4, 0.5, now() FROM moved;
    UPDATE labels l SET source = 'audit', job_id = m.job_id, position = m.position FROM moved m WHERE m.id = l.id
"""


def test_a_threshold_from_suggested_answers_stays_until_blind_ones_give_another(idle_client, tiny_embedder):
    with migrated(idle_client, "0001", AS_SUGGESTED, embedder=tiny_embedder) as client:
        before = client.report(TASK).task
        assert (before.labels > 80, before.fair_labels, before.calibration) == (True, 0, 1)
        client.learn(TASK, requests(5, seed=7))
        assert client.report(TASK).task.threshold == before.threshold is not None
        client.learn(TASK, requests(100, seed=8))
        replaced = client.report(TASK)
        assert (replaced.calibration.guarded, replaced.task.threshold is not None) == (True, True)
