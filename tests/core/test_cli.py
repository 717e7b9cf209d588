import csv
import json
import subprocess
import sys
import uuid

import pytest
import yaml

from processes import razbor
from samples import OPTIONS, requests


@pytest.fixture
def run(client, shared_settings):
    """The command, on the installation whose workers already run."""
    return lambda *arguments, **options: razbor(shared_settings, *arguments, **options)


@pytest.fixture
def task_file(tmp_path):
    def write(**fields):
        path = tmp_path / "task.yaml"
        path.write_text(
            yaml.safe_dump({"name": uuid.uuid4().hex, "options": OPTIONS} | fields, sort_keys=False)
        )
        return path

    return write


def csv_file(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_classify_learns_decides_and_repeats_without_a_new_job(run, task_file, tmp_path):
    rows = requests(40, seed=1)
    arguments = (
        *("classify", csv_file(tmp_path / "new.csv", rows), "--task", task_file()),
        *("--labels", csv_file(tmp_path / "history.csv", requests(150)), "-o", tmp_path / "out.jsonl"),
    )
    first = run(*arguments)
    results = lines((tmp_path / "out.jsonl").read_text())
    assert [{name: result[name] for name in rows[0]} for result in results] == rows
    assert list(results[0])[3:12] == [
        *(
            "status",
            "choice",
            "confidence",
            "probabilities",
            "score",
            "reason",
            "answer",
            "model",
            "calibration",
        )
    ]
    assert sum(result["answer"] == result["label"] for result in results) > 20
    assert first.stdout == ""
    summary = next(line for line in first.stderr.splitlines() if line.startswith("Job "))
    assert "accepted" in summary
    assert summary in run(*arguments).stderr


def test_a_quick_try_needs_no_task_file_and_says_what_to_do_next(run, tmp_path):
    file = csv_file(tmp_path / "in.csv", [{"Обращение 1": "яма", "№": "007"}])
    done = run("classify", file, "--option", "дороги", "--option", "ЖКХ", "--text-column", "Обращение 1")
    (result,) = lines(done.stdout)
    assert (result["№"], result["reason"]) == ("007", "uncalibrated")
    assert "razbor learn" in done.stderr
    assert "abbreviations: ЖКХ" in done.stderr
    done = run(
        "classify", file, "--question", "Это дорога?", "--text-column", "Обращение 1", "--min-confidence", "0"
    )
    assert lines(done.stdout)[0]["answer"] in ("yes", "no")


def test_exit_codes_tell_failed_rows_from_errors_and_wrong_usage(run, task_file, tmp_path):
    file, task = (
        csv_file(tmp_path / "in.csv", [{"id": "1", "text": "яма"}, {"id": "2", "text": ""}]),
        task_file(),
    )
    assert "line 3: text: empty" in run("classify", file, "--task", task, code=3).stderr
    assert "--task" in run("classify", file, code=2).stderr
    assert "absent.csv" in run("classify", tmp_path / "absent.csv", "--task", task, code=1).stderr
    assert "known to work" in run("classify", file, "--task", task, "--model", tmp_path / "no", code=1).stderr
    before = file.read_bytes()
    run("classify", file, "--task", task, "-o", file, code=1)
    assert file.read_bytes() == before


def test_a_job_is_submitted_followed_cancelled_and_retried(run, task_file, tmp_path):
    file, key = csv_file(tmp_path / "in.csv", requests(25)), uuid.uuid4().hex
    number = run("submit", file, "--task", task_file(), "--idempotency-key", key).stdout.strip()
    run("export", key, "--wait", "-o", tmp_path / "out.xlsx")
    assert json.loads(run("status", number, "--json").stdout)["reasons"] == {"uncalibrated": 25}
    assert "25 cancelled" in run("cancel", number).stderr
    assert "25 rows queued again" in run("retry", number).stderr
    assert {row["status"] for row in lines(run("export", number, "--wait").stdout)} == {"review"}
    assert "Workers: learn-" in run("status").stdout
    assert "no job 999999" in run("status", 999999, code=1).stderr


def test_reviews_are_answered_in_the_terminal_and_from_a_script(run, client, new_task):
    task = new_task(review={"min_confidence": 1})
    job = client.submit(task, [{"id": f"{task.name}-{n}", "text": f"яма \x1b[2J{n}"} for n in range(4)])
    job.wait()
    done = run("review", "--task", task.name, "--by", "clerk", stdin="газ\nroads\n/undo\nnone\n\n/quit\n")
    assert "\x1b" not in done.stdout
    assert "2 answered; 2 waiting, 0 of them held" in done.stderr
    answered = [result for result in job.results() if result.answer]
    assert sorted(result.answer == "none" for result in answered) == [False, True]

    first, second = lines(run("review", "claim", "--task", task.name, "--count", 2).stdout)
    run("review", "release", second["id"], "--token", second["token"])
    run("review", "answer", second["id"], "roads", "--token", second["token"], code=1)
    run("review", "answer", first["id"], "roads", "--token", first["token"])
    run("correct", first["row_id"], "waste", "--by", "department")
    assert "department" in run("history", first["row_id"]).stdout.splitlines()[-1]
    assert lines(run("feed", "--task", task.name).stdout)[-1]["type"] == "corrected"


def test_calibrations_are_listed_exported_imported_and_rolled_back(run, task_file, tmp_path):
    task = task_file()
    assert "accepts" in run("learn", csv_file(tmp_path / "in.csv", requests(100)), "--task", task).stderr
    (tmp_path / "calibration.json").write_text(run("calibration", "export", task).stdout)
    run("calibration", "import", task, tmp_path / "calibration.json")
    run("calibration", "rollback", task, 1)
    _, first, second = run("calibration", "list", task).stdout.splitlines()
    assert (first.endswith("in use"), "imported" in second) == (True, True)


def test_one_url_without_the_other_is_refused(shared_settings):
    half = shared_settings.model_copy(update={"database_url": "postgresql://localhost/razbor"})
    assert "or neither" in razbor(half, "status", code=1).stderr


def test_importing_razbor_and_its_command_loads_no_model_library():
    code = "import sys, razbor.cli.main; from razbor import Client, Task; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"torch", "transformers", "sklearn", "numpy"} & set(loaded)
