"""`razbor classify` on the private servers, with a real checkpoint: interrupted, killed, and two at once."""

import json
import os
import signal
from contextlib import ExitStack

import pytest

import private_servers
from faults import free_scorer, traps
from faults.command import Command, leaks
from faults.ledger import broken_promises
from faults.traffic import citizens
from processes import eventually
from razbor import Client
from razbor.store.database import run
from samples import OPTIONS

# Far more than the first few claims take.
_ROWS = 1_000


@pytest.fixture
def settings(new_settings):
    return new_settings(embedder="none", lease_seconds=2)


@pytest.fixture
def classify(settings, tmp_path):
    """Starts the command. With `freeze`, returns once its worker has stopped after its first batch."""
    with ExitStack() as commands:

        def start(name, rows, *more, freeze=False):
            folder = tmp_path / name
            folder.mkdir()
            (folder / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
            if freeze:
                traps.arm(folder, "freeze", "after", "record")
            options = [part for words in OPTIONS.values() for part in ("--option", words)]
            line = [
                "classify",
                folder / "in.jsonl",
                *options,
                "--min-confidence",
                0,
                "-o",
                folder / "out.jsonl",
            ]
            command = commands.enter_context(Command(folder, settings, *line, *more))
            if freeze:
                eventually(lambda: command.main().status() == "stopped")
            return command

        yield start


def assert_written(command, rows):
    assert command.finish() == 0, command.log.read_text()
    written = [json.loads(line) for line in (command.folder / "out.jsonl").read_text().splitlines()]
    assert [(row["id"], row["status"]) for row in written] == [(row["id"], "accepted") for row in rows]


def sql(settings, statement):
    with Client(settings, own_workers=False) as client, client.session.database.transaction() as connection:
        assert broken_promises(client.session.database) == {}
        return {tuple(row) for row in run(connection, statement)}


def test_ctrl_c_stops_everything_and_the_same_command_resumes_scoring_nothing_twice(settings, classify):
    rows = citizens(_ROWS, 0)
    command = classify("job", rows, freeze=True)
    os.killpg(command.process.pid, signal.SIGINT)
    eventually(lambda: "Run the same command again" in command.log.read_text())
    os.killpg(command.main().pid, signal.SIGCONT)
    assert command.finish() != 0
    eventually(lambda: not command.family() and not private_servers.processes(settings.home))
    assert not (command.folder / "out.jsonl").exists()
    # Every claim was recorded, so no scoring was thrown away.
    assert sql(settings, "SELECT DISTINCT attempts FROM pending") == {(0,)}
    versions = "SELECT job_id, position, xmin::text FROM decisions WHERE state <> 'queued'"
    before = sql(settings, versions)

    command.start()
    assert_written(command, rows)
    after = sql(settings, versions)
    assert set() < before < after
    assert len(after) == _ROWS
    assert "Traceback" not in command.log.read_text()
    assert leaks(command.folder, settings.home) == []


def test_a_killed_classify_leaves_nothing_running(settings, classify):
    command = classify("job", citizens(_ROWS, 0), freeze=True)
    main = command.main()
    os.killpg(main.pid, signal.SIGCONT)
    command.kill()
    eventually(lambda: not command.family() and not private_servers.processes(settings.home))


def test_two_commands_share_the_servers_and_the_first_to_end_strands_nobody(settings, classify, tmp_path):
    short, long = citizens(40, 1), citizens(5_000, 2)
    first = classify("first", short, freeze=True)
    # Slow, so that it has rows left when the first command's workers are gone.
    slow = tmp_path / "slow"
    second = classify("second", long, "--model", free_scorer.checkpoint(slow, pause=0.02))
    eventually(lambda: "submit" in second.commits())
    os.killpg(first.main().pid, signal.SIGCONT)
    assert_written(first, short)
    free_scorer.set_pause(slow, 0)
    assert_written(second, long)
    assert "record" in second.commits()
    assert sql(settings, "SELECT total FROM jobs") == {(len(short),), (len(long),)}
    eventually(lambda: not private_servers.processes(settings.home))
