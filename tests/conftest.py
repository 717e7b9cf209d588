"""Real Postgres, Redis and worker processes, with tiny checkpoints built on the spot."""

import os
import signal
import uuid

import pytest

import checkpoints
from programs import server_programs  # noqa: F401
from razbor import Client, Task
from razbor.contracts.settings import Settings
from samples import OPTIONS


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share servers that take seconds to start, so one process runs them all."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="session", autouse=True)
def _no_outside_settings():
    """A developer's own razbor must not be touched."""
    for name in Settings.model_fields:
        os.environ.pop(f"RAZBOR_{name.upper()}", None)


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_works():
    """A shell starts a background job with SIGINT ignored, and the commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return str(checkpoints.ru_jev(tmp_path_factory.mktemp("tiny-model")))


@pytest.fixture(scope="session")
def tiny_embedder(tmp_path_factory):
    return str(checkpoints.embedder(tmp_path_factory.mktemp("tiny-embedder")))


@pytest.fixture(scope="session")
def new_settings(tmp_path_factory, tiny_model, tiny_embedder, server_programs):  # noqa: F811
    """Makes the settings of a new, empty home."""

    def make(**changes):
        usual = {
            "model": tiny_model,
            "embedder": tiny_embedder,
            "precision": "fp32",
            "processes": 1,
            "threads": 1,
        }
        return Settings(home=tmp_path_factory.mktemp("home"), **usual | changes)

    return make


@pytest.fixture(scope="session")
def shared_settings(new_settings):
    return new_settings()


@pytest.fixture(scope="session")
def client(shared_settings):
    """One installation for most tests, since a worker takes seconds to start. Tasks keep tests apart."""
    with Client(shared_settings) as shared:
        shared.session.start_workers(service=False)
        yield shared


@pytest.fixture
def idle_client(new_settings):
    """An empty installation with no workers."""
    with Client(new_settings(), own_workers=False) as own:
        yield own


@pytest.fixture
def new_task():
    """Makes a task with a name of its own; by default it accepts every row."""

    def make(**fields):
        usual = {"name": f"task-{uuid.uuid4().hex[:8]}", "options": OPTIONS, "review": {"min_confidence": 0}}
        return Task(**usual | fields)

    return make
