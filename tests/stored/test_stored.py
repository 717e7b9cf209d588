import gzip
import json

import pytest

from razbor import Client
from razbor.contracts.settings import Settings
from razbor.store import schema
from samples import requests
from stored.make_dump import FOLDER, TASK, observed


def holds(now, then):
    """Later releases may add fields, and must keep the old ones."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def migrated(client, revision, changes="SELECT", **settings):
    with client.session.database.transaction() as connection:
        schema.drop(connection)
        for sql in (gzip.decompress((FOLDER / f"{revision}.sql.gz").read_bytes()), changes):
            connection.connection.driver_connection.execute(sql)
    urls = client.session.settings.model_dump(include={"database_url", "broker_url"})
    return Client(Settings(processes=1, **urls | settings), migrate=True, own_workers=True)


def test_the_newest_schema_has_a_dump():
    assert (FOLDER / f"{schema.REVISION}.sql.gz").exists(), "Run tests/stored/make_dump.py"


@pytest.mark.parametrize("revision", sorted(path.name.partition(".")[0] for path in FOLDER.glob("*.sql.gz")))
def test_a_stored_database_migrates_with_nothing_lost_and_work_goes_on(idle_client, revision):
    expected = gzip.decompress((FOLDER / f"{revision}.json.gz").read_bytes())
    with migrated(idle_client, revision) as client:
        now = observed(client)
        for name, then in json.loads(expected).items():
            assert holds(now[name], then), name
        results = client.job("queued").results(wait=True)
    assert [(result.choice, result.calibration) for result in results] == [
        (r.row["label"], 1) for r in results
    ]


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
