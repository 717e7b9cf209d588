import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

from forms.city import form
from samples import requests
from web.served import TO_REVIEW

CONSUMER = Path(__file__).parents[2] / "examples" / "feed_consumer.py"


def test_a_reader_among_concurrent_writers_sees_every_outcome_once(server, reader, new_task):
    client, task = server.client, new_task(review=TO_REVIEW)
    client.task(task)
    cursor = client.metrics().events

    def write(seed):
        """Six events for each of ten rows, from the worker and from this thread."""
        rows = requests(10, seed=seed)
        job = client.submit(task, rows)
        job.wait(90)
        for key in ("roads", None, "waste", None, "heating"):
            for row in rows:
                client.correct(row["id"], key, job=job.id)
        return job.id

    seen = []
    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(write, seed) for seed in range(6)]
        while True:
            done = all(writer.done() for writer in writers)
            query = {"after": cursor, "limit": 7, "task": task.name, "wait": 0 if done else 0.2}
            page = reader.get("/v1/feed", params=query).json()
            seen, cursor = seen + page["events"], page["cursor"]
            if done and not page["events"]:
                break
    expected = [
        (writer.result(), row, revision)
        for writer in writers
        for row in range(10)
        for revision in range(1, 7)
    ]
    assert sorted((own["job"], own["position"], own["revision"]) for own in seen) == sorted(expected)
    assert [own["number"] for own in seen] == sorted(own["number"] for own in seen)


def test_long_polls_wake_on_an_outcome_and_hold_up_nobody(server, producer, new_task):
    """There are more of them than the server has threads of any kind."""
    task = server.client.task(new_task()).task.name
    query = {"after": server.client.metrics().events, "task": task, "wait": 60}
    with ThreadPoolExecutor(90) as pool:
        polls = [pool.submit(producer.get, "/v1/feed", params=query) for _ in range(90)]
        for _ in range(20):
            assert producer.get("/v1/tasks").status_code == 200
        assert not wait(polls, timeout=0).done
        job = producer.post("/v1/jobs", json={"task": task, "rows": ["яма"]}).json()
        assert {poll.result().json()["events"][0]["job"] for poll in polls} == {job["id"]}


def test_the_example_consumer_resumes_and_follows_corrections(server, new_task, tmp_path):
    task = new_task()
    job = server.client.submit(task, requests(3))
    answers = {result.id: result.answer for result in job.results(wait=True, timeout=90)}
    variables = os.environ | {"RAZBOR_KEY": server.key("reader", tasks=[task.name]), "no_proxy": "*"}

    def routes():
        command = [sys.executable, CONSUMER, server.url, tmp_path / "routes.db", "--once"]
        subprocess.run(command, env=variables, check=True, timeout=90)
        with closing(sqlite3.connect(tmp_path / "routes.db")) as database:
            return dict(database.execute("SELECT id, department FROM routes WHERE job = ?", [job.id]))

    assert routes() == answers
    server.client.correct("0-0", "none", job=job.id)
    server.client.correct("0-1", job=job.id)
    assert routes() == {"0-0": "none", "0-2": answers["0-2"]}


def test_the_example_consumer_keeps_one_departments_rows_of_a_form(server, tmp_path):
    task = form(embedder="none")
    job = server.client.submit(task, [{"id": row, "text": "благоустройство"} for row in ("stays", "leaves")])
    job.wait(90)
    server.client.correct("leaves", "department=housing", job=job.id)
    key = server.key("reader", tasks=task.name, answer="department=streets")

    def consume(question):
        command = [
            sys.executable,
            CONSUMER,
            server.url,
            tmp_path / "routes.db",
            "--once",
            "--only",
            "streets",
        ]
        variables = os.environ | {"RAZBOR_KEY": key, "no_proxy": "*"}
        return subprocess.run([*command, "--question", question], env=variables, check=False).returncode

    assert (consume("departmant"), consume("department")) == (1, 0)
    assert sqlite3.connect(tmp_path / "routes.db").execute("SELECT id FROM routes").fetchall() == [("stays",)]
