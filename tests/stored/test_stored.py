import gzip
import json

import pytest

from razbor import Client
from razbor.contracts.settings import Settings
from razbor.store import schema
from stored.make_dump import FOLDER, observed


def holds(now, then):
    """Later releases may add fields, and must keep the old ones."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_the_newest_schema_has_a_dump():
    assert (FOLDER / f"{schema.REVISION}.sql.gz").exists(), "Run tests/stored/make_dump.py"


@pytest.mark.parametrize("revision", sorted(path.name.partition(".")[0] for path in FOLDER.glob("*.sql.gz")))
def test_a_stored_database_migrates_with_nothing_lost_and_work_goes_on(idle_client, revision):
    sql, expected = (
        gzip.decompress((FOLDER / f"{revision}.{kind}.gz").read_bytes()) for kind in ("sql", "json")
    )
    with idle_client.session.database.transaction() as connection:
        schema.drop(connection)
        connection.connection.driver_connection.execute(sql)
    urls = idle_client.session.settings.model_dump(include={"database_url", "broker_url"})
    with Client(Settings(processes=1, **urls), migrate=True, own_workers=True) as client:
        now = observed(client)
        for name, then in json.loads(expected).items():
            assert holds(now[name], then), name
        results = client.job("queued").results(wait=True)
    assert [(result.choice, result.calibration) for result in results] == [
        (r.row["label"], 1) for r in results
    ]
