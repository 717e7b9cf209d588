"""Trained checkpoints and the other families, behind real workers."""

import json
import os
import subprocess

import pytest

import other_checkpoints
from processes import RAZBOR, environment
from razbor.contracts.errors import RazborError
from razbor.kinds.intake import Checked
from razbor.labels.facts import text_digest
from razbor.scoring.checkpoints.seen import seen_by
from samples import OPTIONS, requests

NO_AUDITS = {"max_error": 0.05, "audit": 0}


@pytest.fixture
def stored(command, client, monkeypatch):
    """Runs a command against the shared installation."""
    monkeypatch.setenv("RAZBOR_HOME", str(client.session.settings.home))
    return command


def test_only_rows_that_training_kept_back_set_the_threshold(stored, client, new_task, base, tmp_path):
    task, rows = new_task(review=NO_AUDITS), requests(500)
    client.learn(task, rows)
    stored("train", "--task", task.name, "--base", base, "-o", "out", "--epochs", 1)
    seen = seen_by(tmp_path / "out").rows
    assert sum(text_digest(Checked(None, row["text"])) in seen for row in rows) == 400

    client.catch_up(client.task(task.model_copy(update={"model": str(tmp_path / "out")})))
    report = client.report(task.name)
    assert (report.task.labels, report.task.fair_labels) == (500, 100)
    assert (report.calibration.labels, report.calibration.fair_labels) == (500, 100)
    assert report.calibration.quality.rows == 100
    assert report.task.threshold is not None
    assert json.loads(stored("compare", "--task", task.name, "--json").stdout)["rows"] == 100


def test_a_checkpoint_that_saw_every_label_accepts_nothing(command, write, client, new_task, base, tmp_path):
    rows = [row | {"options": "|".join(OPTIONS)} for row in requests(200)]
    shared = new_task(review=NO_AUDITS, model=str(tmp_path / "out"))
    own = new_task(review=NO_AUDITS, model=str(tmp_path / "out"), options=None)
    tasks = ("-t", write("shared.json", {"options": OPTIONS}), "-t", write("own.json", {}))
    command(
        "train",
        write("rows.csv", rows),
        "rows.csv",
        *tasks,
        "--base",
        base,
        "-o",
        "out",
        "--epochs",
        1,
        "--keep-back",
        0,
    )
    client.learn(shared, rows)
    status = client.report(shared.name).task
    assert (status.fair_labels, status.threshold) == (0, None)
    assert "trained on" in status.advice
    with pytest.raises(RazborError, match="trained on"):
        client.learn(own, rows)


def test_listing_a_wording_makes_no_new_version(client, new_task):
    task = new_task()
    first = client.task(task)
    assert client.task(task.model_dump() | {"wordings": {"short": {"roads": "ямы"}}}) == first


@pytest.mark.parametrize("make", [other_checkpoints.fred_t5, other_checkpoints.laya])
def test_other_families_are_calibrated_and_decide_like_any_model(client, new_task, tmp_path, make):
    task = new_task(review=NO_AUDITS, model=str(make(tmp_path / "model")))
    client.learn(task, requests(150))
    results = client.submit(task, requests(20, seed=1)).results(wait=True)
    assert sum(result.answer == result.row["label"] for result in results) >= 15


def test_a_pulled_folder_is_all_that_a_machine_with_no_network_needs(
    command, write, new_settings, tiny_embedder, monkeypatch, tmp_path
):
    if subprocess.run(["sh", "-c", "unshare --map-current-user --net true"], check=False).returncode:
        pytest.skip("This machine cannot make a network namespace.")
    monkeypatch.setenv("RAZBOR_EMBEDDER", tiny_embedder)
    source = other_checkpoints.fred_t5(tmp_path / "fred", pickled=True)
    assert f"RAZBOR_MODEL={tmp_path / 'pulled'}" in command("pull", source, "pulled").stdout
    carried = (tmp_path / "pulled").rename(tmp_path / "carried")

    # A failed attempt would pass unnoticed, so every Python process notes those that it makes.
    (tmp_path / "sitecustomize.py").write_text(WATCH.format(notes=str(tmp_path / "attempts")))
    variables = environment(new_settings(model=str(carried)))
    variables = {
        name: value for name, value in variables.items() if not name.startswith(("HF_", "RAZBOR_EMB"))
    }
    variables |= {
        "HF_HOME": str(tmp_path / "no-cache"),
        "PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]),
    }
    task = write("task.json", {"options": OPTIONS, "review": NO_AUDITS})
    files = (
        write("new.csv", requests(20, seed=1)),
        "--task",
        task,
        "--labels",
        write("old.csv", requests(150)),
    )
    isolated = ("unshare", "--map-current-user", "--net", RAZBOR, "classify", *files)
    done = subprocess.run(isolated, env=variables, capture_output=True, text=True, timeout=240, check=False)
    assert done.returncode == 0, done.stderr
    assert "accepted" in [json.loads(line)["status"] for line in done.stdout.splitlines()]
    assert set((tmp_path / "attempts").read_text().splitlines()) == {"watching"}


WATCH = """
import socket, sys

def note(line):
    with open({notes!r}, "a") as file:
        print(line, file=file)

def watch(event, details):
    reaches = event in ("socket.connect", "socket.sendto") and details[0].family != socket.AF_UNIX
    if reaches or event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        note((event, details))

note("watching")
sys.addaudithook(watch)
"""
