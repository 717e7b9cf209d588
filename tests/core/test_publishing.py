"""What changes the task that every producer gets, and what must not."""

import json

import pytest
import yaml

import checkpoints
from processes import razbor
from razbor.client.definitions import task_from
from razbor.contracts.errors import ConflictError, InputError, NotFoundError
from samples import OPTIONS, requests


@pytest.fixture
def run(client, shared_settings):
    return lambda *arguments, **options: razbor(shared_settings, *arguments, **options)


@pytest.fixture
def rows_file(tmp_path):
    (tmp_path / "rows.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in requests(5, seed=1)))
    return tmp_path / "rows.jsonl"


def written(path, task, **changes):
    path.write_text(
        yaml.safe_dump(task.model_dump(mode="json", exclude_defaults=True) | changes, sort_keys=False)
    )
    return path


def test_a_flag_holds_for_its_run_alone(client, run, new_task, rows_file, tmp_path):
    task, other_model = new_task(review={}), checkpoints.reranker(tmp_path / "other")
    file = written(tmp_path / "task.yaml", task)
    done = run("classify", rows_file, "--task", file, "--min-confidence", 0)
    assert {json.loads(line)["status"] for line in done.stdout.splitlines()} == {"accepted"}
    live = client.task(task.name)
    assert (live.version, live.task.review.target) == (1, 0.05)
    assert str(other_model) in run("classify", rows_file, "--task", task.name, "--model", other_model).stdout
    run("submit", rows_file, "--task", file, "--model", other_model)
    run("learn", rows_file, "--task", task.name, "--max-error", 0.3)
    # The live version is fitted meanwhile, which pins its embedder.
    assert client.task(task.name).model_copy(update={"embedder": None}) == live


def test_reading_and_failing_change_nothing(client, new_task, tmp_path):
    old = new_task()
    client.task(old)
    live = client.task(old.model_copy(update={"question": "О чём это?"})).version
    for read in (client.report, client.calibrations, client.catch_up, client.preview):
        read(old)
    with pytest.raises(InputError, match="unknown label"):
        client.learn(old, [{"text": "яма", "label": "газ"}])
    with pytest.raises(InputError):
        client.submit(old, tmp_path / "absent.csv")
    assert client.task(old.name).version == live
    client.submit(old, ["яма"])
    assert client.task(old.name).version == 1


def test_a_changed_file_says_what_changes_and_whether_acceptance_stops(
    client, run, new_task, rows_file, tmp_path
):
    task = new_task(review={})
    client.learn(task, requests(150))
    wider = written(tmp_path / "wider.yaml", task, options=OPTIONS | {"lifts": "лифты"})
    said = run("task", "apply", wider, "--dry-run").stderr
    assert "options added: lifts" in said and "Rows that are like lifts" in said
    reworded = written(tmp_path / "reworded.yaml", task, question="Кто виноват?")
    assert "Acceptance will stop: 0 of 150 labels" in run("task", "apply", reworded, "--dry-run").stderr
    assert len(client.versions(task.name)) == 1
    strict = task.model_copy(update={"review": new_task(review={"max_error": 0.001}).review})
    assert "Acceptance will stop" in client.preview(strict).acceptance

    looser = written(tmp_path / "looser.yaml", task, review={"max_error": 0.1})
    said = run("task", "apply", looser).stderr
    assert "review.max_error: 0.05 -> 0.1" in said and "Acceptance goes on" in said
    assert client.report(task.name).task.threshold is not None
    assert "unchanged" in run("task", "apply", looser).stderr
    assert "options added: lifts" in run("classify", rows_file, "--task", wider).stderr
    assert "lifts" in client.task(task.name).task.options


def test_a_renumbered_list_is_refused_since_labels_go_by_key(idle_client, new_task):
    task = new_task(options={"1": "дороги", "2": "отопление"})
    idle_client.learn(task, [{"text": "холодно", "label": "2"}], wait=False)
    with pytest.raises(ConflictError, match="'дороги' had the key '1'"):
        idle_client.task(new_task(name=task.name, options={"1": "газ", "2": "дороги", "3": "отопление"}))


def test_a_task_is_listed_shown_as_its_file_and_deleted(client, run, new_task, tmp_path):
    task, other = new_task(options={"no": "отказ", "007": "агент"}, review={"watch": ["пожар"]}), new_task()
    for own, label in ((task, "no"), (other, "roads")):
        client.learn(own, [{"text": "общий текст", "label": label}])
    job = client.submit(task, ["общий текст"])
    job.wait()
    assert task.name in run("task", "list").stdout
    (tmp_path / "shown.yaml").write_text(run("task", "show", task.name).stdout)
    assert task_from(tmp_path / "shown.yaml") == client.task(task.name).task

    assert "--yes" in run("task", "delete", task.name, code=2).stderr
    assert "still wait" in run("task", "delete", task.name, "--yes", code=1).stderr
    job.cancel()
    run("task", "delete", task.name, "--yes")
    for gone in (job.status, lambda: client.task(task.name)):
        with pytest.raises(NotFoundError):
            gone()
    assert client.report(other.name).task.labels == 1
