"""Against a small Hub on this machine, which serves one tiny checkpoint."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

COMMIT = "c0ffee" + "0" * 34
SCRIPT = """
import sys
from razbor.contracts.errors import ModelError
from razbor.scoring.checkpoints import hub
from razbor.scoring.checkpoints import locate

action, model, deadline = sys.argv[1:]
hub.DEADLINE_SECONDS = hub.CACHED_DEADLINE_SECONDS = float(deadline)
try:
    ref = locate.resolve(model)
    print(ref, *sorted(path.name for path in locate.fetch(ref).iterdir()) if action == "fetch" else ())
except ModelError as error:
    print(error)
"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.requests.append(path)
        if hub.silent:
            hub.closing.wait()
            return
        if "/resolve/" in path:
            body = hub.files[path.rpartition("/")[2]]
        elif "/tree/" in path:
            tree = [
                {"type": "file", "path": name, "size": len(data), "oid": name}
                for name, data in hub.files.items()
            ]
            body = json.dumps(tree).encode()
        else:
            siblings = [{"rfilename": name} for name in hub.files]
            body = json.dumps({"id": "city/model", "sha": COMMIT, "siblings": siblings}).encode()
        self.send_response(hub.status)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self, checkpoint, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = {path.name: path.read_bytes() for path in checkpoint.iterdir()} | {"head.pt": b"pickle"}
        self.home, self.requests, self.status = home, [], 200
        self.silent, self.closing = False, threading.Event()

    def run(self, action, model="city/model"):
        """In a new process, because the Hub's client reads its settings when it is imported."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": str(self.home),
            "HF_HUB_ETAG_TIMEOUT": "100000",
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-c", SCRIPT, action, model, "0.5" if self.silent else "60"]
        return subprocess.check_output(command, env=environment, text=True, timeout=90)


@pytest.fixture
def hub(ru_jev, tmp_path):
    with Hub(ru_jev, tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def test_resolving_pins_the_commit_and_downloads_no_weights(hub):
    assert hub.run("resolve").split() == [f"city/model@{COMMIT}"]
    assert not [path for path in hub.requests if path.endswith(".safetensors")]


def test_only_needed_files_are_fetched_and_a_pinned_revision_only_once(hub):
    files = hub.run("fetch").split()[1:]
    assert set(files) == set(hub.files) - {"head.pt"}
    hub.requests.clear()
    assert hub.run("fetch", f"city/model@{COMMIT}").split()[1:] == files
    assert not hub.requests


def test_an_interrupted_download_is_completed(hub):
    hub.run("fetch")
    next(hub.home.rglob("calibration.json")).unlink()
    assert "calibration.json" in hub.run("fetch", f"city/model@{COMMIT}")


def test_a_refusal_gives_the_cause_and_models_that_work(hub):
    hub.status = 403
    message = hub.run("resolve")
    assert "403 Forbidden" in message
    assert "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1" in message


def test_a_silent_hub_is_given_up_on(hub):
    hub.silent = True
    assert "did not answer" in hub.run("resolve")


def test_a_cached_model_works_while_the_hub_is_silent(hub):
    online = hub.run("fetch")
    hub.silent = True
    assert hub.run("fetch") == online
