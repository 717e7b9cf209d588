"""A real `razbor up` or `razbor serve` on a free loopback port."""

import subprocess
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from processes import RAZBOR, environment
from razbor import Client
from razbor.store.database import run
from samples import requests

TO_REVIEW = {"budget": 1}


@dataclass(frozen=True)
class Served:
    process: subprocess.Popen
    printed: str
    folder: Path
    client: Client

    @property
    def url(self):
        return f"http://{urlsplit(self.printed).netloc}"

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def temporary_files(self):
        return list((self.folder / "tmp").glob("razbor-*"))

    def key(self, role, name=None, **reach):
        return self.client.keys.create(name or f"{role}-{uuid.uuid4().hex[:8]}", role, **reach)

    def released_key(self):
        """A producer's, as the migration leaves one that was made before keys had a reach."""
        key = self.key("producer", name := f"released-{uuid.uuid4().hex[:8]}")
        with self.client.session.database.transaction() as connection:
            run(connection, "UPDATE keys SET own_jobs = DEFAULT WHERE name = :name", name=name)
        return key

    def http(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False, verify=False)

    def reviews(self, task, rows):
        """A finished job whose rows all wait for a person. `rows` may be a number."""
        job = self.client.submit(task, requests(rows) if isinstance(rows, int) else rows)
        job.wait(90)
        assert job.status().counts == {"review": job.total}
        return job


@contextmanager
def serving(command, settings, folder):
    (folder / "tmp").mkdir()
    # No model name that a test makes up may reach the Hub.
    variables = environment(settings) | {"HF_HUB_OFFLINE": "1", "TMPDIR": str(folder / "tmp")}
    with (
        Client(settings, own_workers=False) as client,
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [RAZBOR, command, "--port", "0"],
            env=variables,
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            served = Served(process, process.stdout.readline().strip(), folder, client)
            assert served.printed.startswith("http://127.0.0.1:"), served.log
            yield served
        finally:
            process.terminate()
