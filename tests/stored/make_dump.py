"""Saves what today's razbor stores, for every later one to open. Run it once for each released schema:

    python tests/stored/make_dump.py

It writes REVISION.sql.gz and, beside it, REVISION.json.gz with what `observed` saw of that database.
"""

import gzip
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from razbor import Client, Task
from razbor.contracts.settings import Settings
from razbor.local.programs import postgres_program
from razbor.store import schema

FOLDER = Path(__file__).parent
TASK = "stored"
JOBS = ("decided", "cancelled", "queued")


def observed(client):
    """What a user can see, as plain JSON."""
    seen = {
        "task": client.task(TASK),
        "calibrations": client.calibrations(TASK),
        "events": client.feed().events,
        "results": {key: client.job(key).results() for key in JOBS},
        "reviews": client.reviews.depth().waiting,
        "labels": client.report(TASK).task.model_dump(include={"labels", "fair_labels", "threshold"}),
        "keys": [key.name for key in client.keys.listing()],
    }
    return json.loads(json.dumps(seen, default=lambda model: model.model_dump(mode="json")))


def fill(settings):
    from samples import OPTIONS, requests

    model = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    task = Task(name=TASK, options=OPTIONS, model=model, review={"max_error": 0.1, "audit": 0})
    with Client(settings) as client:
        client.learn(task, requests(80, vague=0.3))
        client.submit(task, [*requests(30, seed=1, vague=0.5), ""], idempotency_key="decided").wait()
        (review,) = client.reviews.claim("clerk")
        client.reviews.answer(review.id, review.token, "none")
        client.correct("1-0", "waste", by="department")
        client.keys.create("pipeline", "producer")
    with Client(settings, own_workers=False) as client:
        client.submit(task, requests(3, seed=2), idempotency_key="cancelled").cancel()
        client.submit(task, requests(10, seed=3), idempotency_key="queued")


def save(settings):
    with Client(settings, own_workers=False) as client:
        url = client.session.settings.database_url.replace("+psycopg", "")
        command = [
            postgres_program(settings.home, "pg_dump"),
            "--no-owner",
            "--schema=razbor",
            "--inserts",
            url,
        ]
        lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines(
            keepends=True
        )
        # Plain SQL alone, so that any version of Postgres takes it through any driver.
        dump = "".join(
            line
            for line in lines
            if not line.startswith(("--", "\\", "SET ", "SELECT pg_catalog.set_config"))
        )
        for suffix, text in (("sql", dump), ("json", json.dumps(observed(client), ensure_ascii=False))):
            (FOLDER / f"{schema.REVISION}.{suffix}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    sys.path.insert(0, str(FOLDER.parent))
    with TemporaryDirectory() as home:
        own = Settings(home=Path(home), database_url=None, broker_url=None, processes=1)
        fill(own)
        save(own)
