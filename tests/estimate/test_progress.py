from contextlib import suppress

import pytest

from razbor.cli import terminal
from razbor.kinds.stages import announce, listening
from razbor.pipeline.learning import fit
from razbor.pipeline.learning.progress import StageWriter, stage_of
from razbor.store.database import Database, run
from samples import OPTIONS, requests


@pytest.fixture
def owed(idle_client):
    """Two versions that are owed a fit, with no worker to do it."""
    for name in ("first", "second"):
        idle_client.learn({"name": name, "model": "none", "options": OPTIONS}, requests(300), wait=False)
    return idle_client.session.database, *map(idle_client.definitions.stored, ("first", "second"))


def test_a_wait_says_what_it_is_for_and_a_dead_workers_stage_is_not_shown(idle_client, owed):
    database, first, second = owed
    with database.try_lock("fit", first.id):
        write = StageWriter(database, first.id)
        write("loading the embedder")
        write("embedding texts: 0 of 300")
        assert stage_of(database, first) == "embedding texts: 0 of 300"
        assert stage_of(database, second) == "waiting for the fit of first (embedding texts: 0 of 300)"
        with database.transaction() as connection:
            run(connection, "SELECT FROM versions FOR UPDATE")
            write("dropped, since the row is locked")
        assert stage_of(database, first) == "embedding texts: 0 of 300"
    heard = []
    with suppress(TimeoutError):
        idle_client.catch_up("first", 0.6, while_fitting=listening(heard.append))
    assert heard[-1] == "waiting for a worker to start"


def test_a_fit_tells_its_stages_in_order(owed, tiny_embedder, monkeypatch):
    (database, first, _), seen, write = owed, [], StageWriter.__call__
    monkeypatch.setattr(
        StageWriter, "__call__", lambda *given: write(*given) or seen.append(stage_of(database, first))
    )
    monkeypatch.setattr("razbor.kinds.options.embedding._last_fit", {})
    fit.refit(database, first.id, tiny_embedder, ())
    wanted = [f"loading the embedder {tiny_embedder}", "embedding texts: 0 of 300", "testing thresholds"]
    assert [stage for stage in dict.fromkeys(seen) if stage in wanted] == wanted


def test_a_stage_that_cannot_be_written_fails_nothing(tmp_path):
    StageWriter(Database(f"postgresql:///razbor?host={tmp_path}"), 1)("embedding texts")


def test_a_log_gets_a_stage_once_and_no_control_character(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_LOG_NEW_STAGE_SECONDS", 0)
    with terminal.activity("Fitting..."):
        for stage in ("waiting", "waiting", "learning \x1b[2J"):
            announce(stage)
    assert capsys.readouterr().err.splitlines() == [
        "Fitting...",
        "Fitting: waiting",
        "Fitting: learning  [2J",
    ]
