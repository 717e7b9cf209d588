"""A form on the command line, and through Celery."""

import csv
import json
import uuid

import pytest
import yaml
from celery import Celery

from forms.city import ACCEPT, ASK, filled, form, states
from processes import eventually, razbor


@pytest.fixture
def run(client, shared_settings, tmp_path):
    return lambda *arguments, **options: razbor(shared_settings, *arguments, cwd=tmp_path, **options)


def save(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


def test_one_command_learns_and_fills_the_form_and_others_give_each_questions_figures(run, tmp_path):
    task = form({"max_error": 0.05, "audit": 0}, reads=["Район"])
    (tmp_path / "form.yaml").write_text(yaml.safe_dump(task.definition(), sort_keys=False))
    save(tmp_path / "history.csv", filled(200))
    save(tmp_path / "new.csv", [{"text": own["text"], "район": own["Район"]} for own in filled(30, seed=1)])
    done = run("classify", "new.csv", "--task", "form.yaml", "--labels", "history.csv")
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert sum(own["status"] == "accepted" for own in results) > 20
    assert "of the fields were filled alone" in done.stderr
    for said in (done.stderr, run("status").stdout, run("report", task.name).stdout):
        assert all(name in said for name in task.questions)

    job = json.loads(run("status", "--json").stdout)["jobs"][0]["id"]
    of_south = run("export", job, "--answer", "crew=south").stdout.splitlines()
    assert len(of_south) == sum(own["questions"]["crew"]["answer"] == "south" for own in results) > 0
    events = map(json.loads, run("feed", "--task", task.name, "--answer", "crew=south").stdout.splitlines())
    assert [own["answer"] for own in events if own["question"] == "crew"] == ["south"] * len(of_south)

    (tmp_path / "shown.yaml").write_text(run("task", "show", task.name).stdout, encoding="utf-8")
    run("task", "apply", "shown.yaml")
    assert json.loads(run("report", task.name, "--json").stdout)["task"]["version"] == 1


@pytest.mark.parametrize("command", ["classify", "submit", "learn"])
def test_a_second_task_is_an_error_that_points_to_questions(run, tmp_path, command):
    save(tmp_path / "new.csv", filled(1))
    assert "questions" in run(command, "new.csv", "--task", "a", "--task", "b", code=2).stderr


def test_a_form_is_reviewed_and_corrected_in_the_terminal(client, run):
    task, row = form(ASK, reviews={"topic": ACCEPT}), uuid.uuid4().hex
    job = client.submit(task, [{"id": row, "text": "ремонт дорог"}])
    job.wait()
    typed = "nonsense\nжилищ\nstreets\n/undo\ntopic=waste\nhousing\nвторая бригада\n"
    done = run("review", "--task", task.name, stdin=typed)
    assert "topic: roads (accepted)" in done.stdout
    assert "  жилищное хозяйство" in done.stderr
    assert job.results()[0].answer == {"topic": "waste", "department": "housing", "crew": "south"}

    run("correct", row, "topic=roads", "crew=north")
    run("correct", row, "--question", "department", "--comment", "не наше")
    assert "не наше" in run("history", row).stdout
    review = json.loads(run("review", "claim", "--task", task.name).stdout)
    run("review", "answer", review["id"], "department=streets", "--token", review["token"])
    assert job.results()[0].answer == {"topic": "roads", "department": "streets", "crew": "north"}


def test_a_celery_message_may_bring_a_form(client):
    task, key = form(reviews={"crew": ASK}), uuid.uuid4().hex
    message = {"task": task.definition(), "rows": ["вывоз мусора"], "idempotency_key": key}
    with Celery(broker=client.session.settings.broker_url) as producer:
        producer.send_task("razbor.submit", [message], queue="razbor")
    eventually(lambda: any(job.idempotency_key == key for job in client.status().jobs))
    (result,) = client.job(key).results(wait=True)
    assert (result.questions["topic"].answer, *states(result).values()) == (
        "waste",
        "accepted",
        "accepted",
        "review",
    )
