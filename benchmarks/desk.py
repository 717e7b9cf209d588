"""How quickly the HTTP API answers a reviewer, and a live caller.

    python benchmarks/desk.py [--reviews 1000000] [--labels 50000] [--rounds 1000] [--model M]

It runs `razbor up` in a temporary home. The queue and the labels are filled by SQL, with texts mixed from
the words of examples/city-requests, so nearly every word is common: the worst case for similar requests.
A row's scoring time is that of the same model and row in this process, with a worker's threads.
"""

import argparse
import csv
import http.client
import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from razbor import Client, Task
from razbor.client.definitions import task_from
from razbor.contracts.settings import Settings
from razbor.local.workers import plan
from razbor.scoring import models
from razbor.scoring.checkpoints.locate import resolve
from razbor.scoring.scorer import Ask
from razbor.store.database import run

EXAMPLE = Path(__file__).parents[1] / "examples" / "city-requests"
WARM_UP = 10
MIXED_TEXTS = 20_000
FIT_START_SECONDS = 20
NODES = 5_000

# The job's one row, with its decision and its review, is the pattern for the rest.
FILL = (
    """INSERT INTO rows (job_id, position, external_id, text, cells)
       SELECT :job, n, n, text, json_build_object('id', n, 'text', text)
       FROM generate_series(1, :reviews - 1) n JOIN mixed ON place = n % :texts + 1""",
    """INSERT INTO decisions (job_id, position, slot, state, choice, confidence, probabilities, scores, reason, path,
                              revision, version_id, chance, pool, lot, checked_by, rank, turn, asked_at)
       SELECT job_id, n, slot, state, choice, confidence, probabilities, scores, reason, path,
              revision, version_id, chance, pool, lot, checked_by, rank, job_id + random(), asked_at
       FROM decisions, generate_series(1, :reviews - 1) n WHERE job_id = :job""",
    """INSERT INTO reviews (job_id, position, task_id, version_id, rank, turn)
       SELECT job_id, position, (SELECT task_id FROM reviews WHERE job_id = :job), version_id, rank, turn
       FROM decisions WHERE job_id = :job AND position > 0""",
    "UPDATE jobs SET total = :reviews WHERE id = :job",
    """INSERT INTO labels (task_id, question_id, version_id, digest, text, answer, source, blind, chance)
       SELECT task_id, question_id, v.id, gen_random_uuid(), text, 'roads', 'example', true, 0
       FROM versions v JOIN learners ON version_id = v.id,
            generate_series(1, :labels) n JOIN mixed ON place = n % :texts + 1
       WHERE v.id = (SELECT version_id FROM jobs WHERE id = :job)""",
)
# Reviewing during a fit is timed apart.
AS_IF_FITTED = (
    "UPDATE versions SET fits_wanted = 1, fits_done = 1",
    "UPDATE learners SET labels_fitted = 1e9, fair_fitted = 1e9",
)


class Api:
    """One connection, kept open. http.client adds less time of its own than other clients."""

    def __init__(self, address: str, key: str) -> None:
        self._connection = http.client.HTTPConnection(address)
        self._headers = {"Authorization": f"Bearer {key}"}

    def __call__(self, path: str, body: object = None) -> Any:
        content = None if body is None else json.dumps(body).encode()
        self._connection.request("POST" if content else "GET", path, content, self._headers)
        response = self._connection.getresponse()
        text = response.read().decode()
        if response.status >= 300:
            sys.exit(f"{path}: {response.status} {text}")
        return json.loads(text) if response.headers.get_content_type() == "application/json" else text


@contextmanager
def running(settings: Settings) -> Iterator[str]:
    command = [Path(sys.executable).with_name("razbor"), "up", "--port", "0"]
    with (
        (settings.home / "up.log").open("w") as log,
        subprocess.Popen(
            command, env=os.environ | settings.environment(), stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            assert process.stdout is not None
            yield urlsplit(process.stdout.readline()).netloc
        finally:
            process.terminate()


def timed(step: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    step(*arguments)
    return (time.perf_counter() - started) * 1000


def show(name: str, times: Sequence[float]) -> None:
    middle, high, highest = np.percentile(times, [50, 95, 99])
    print(f"| {name} | {len(times):,} | {middle:.1f} | {high:.1f} | {highest:.1f} |", flush=True)


def one_row(api: Api, client: Client, task: Task, texts: Sequence[str]) -> None:
    """Every text is new, so that no stored score is used. The three timings of a text follow each other."""
    settings = client.session.settings
    models.configure(threads=plan(settings)[0].threads, precision=settings.precision, keep=2)
    scorer, options = models.load_scorer(resolve(settings.model)), task.options or {}
    name = client.task(Task(name="live", options=options, review={"min_confidence": 0})).task.name
    cursor = client.metrics().events

    def call(text: str) -> None:
        api("/v1/systemone", {"state": text, "questions": {"q": {"type": "choice", "criteria": options}}})

    def job(text: str) -> None:
        nonlocal cursor
        api("/v1/jobs", {"task": name, "rows": [text]})
        cursor = api(f"/v1/feed?after={cursor}&wait=60")["cursor"]

    def alone(text: str) -> None:
        scorer.score([Ask(text, tuple(options.values()))])

    times = np.array([[timed(step, text) for step in (alone, call, job)] for text in texts])[WARM_UP:]
    show(f"Scoring one row, {len(options)} options", times[:, 0])
    show("A System One call, over its scoring", times[:, 1] - times[:, 0])
    show("A one-row job until it is in the feed, over its scoring", times[:, 2] - times[:, 0])


def fill(client: Client, task: Task, texts: Sequence[str], reviews: int, labels: int) -> None:
    job = client.submit(task, texts[:1])
    job.wait()
    words, mixer = " ".join(texts).split(), random.Random(0)
    mixed = [" ".join(mixer.choices(words, k=25)) for _ in range(MIXED_TEXTS)]
    with client.session.database.transaction() as connection:
        run(connection, "CREATE TEMPORARY TABLE mixed (text text, place bigint) ON COMMIT DROP")
        run(
            connection,
            "INSERT INTO mixed SELECT * FROM unnest(CAST(:all AS text[])) WITH ORDINALITY",
            all=mixed,
        )
        for sql in (*FILL, *AS_IF_FITTED):
            run(connection, sql, job=job.id, reviews=reviews, labels=labels, texts=len(mixed))
    with client.session.database.autocommit() as connection:
        run(connection, "VACUUM ANALYZE")
        run(connection, "CHECKPOINT")


def reviewing(api: Api, beside: Api, client: Client, task: str, rounds: int) -> None:
    """Those with similar requests ask on a second connection while the answer is sent, as the desk does."""
    searches: list[float] = []

    def review(pool: ThreadPoolExecutor | None) -> float:
        started = time.perf_counter()
        [claimed] = api("/v1/reviews/claim", {"task": task})
        path, proof = f"/v1/reviews/{claimed['id']}", {"token": claimed["token"]}
        search = pool and pool.submit(timed, beside, f"{path}/similar", proof)
        api(f"{path}/answer", proof | {"answer": claimed["options"][0]["key"]})
        spent = (time.perf_counter() - started) * 1000
        if search:
            searches.append(search.result())
        return spent

    show("Claim plus answer", [review(None) for _ in range(WARM_UP + rounds)][WARM_UP:])
    with ThreadPoolExecutor(1) as pool:
        show("The same, while similar requests are searched", [review(pool) for _ in range(rounds // 5)])
    show("Similar requests", searches)
    with client.session.database.transaction() as connection:
        run(connection, "UPDATE versions SET fits_wanted = 2 WHERE definition ->> 'name' = :task", task=task)
    time.sleep(FIT_START_SECONDS)
    show("Claim plus answer, while a fit runs", [review(None) for _ in range(rounds // 2)])


def made_up_options(words: Sequence[str], children: int) -> dict[str, dict[str, str | None]]:
    """With six children a node there are five levels, and with `NODES` the list is flat."""
    mixer = random.Random(0)
    return {
        f"n{number}": {
            "words": " ".join(mixer.choices(words, k=10)),
            "parent": f"n{number // children - 1}" if number >= children else None,
        }
        for number in range(NODES)
    }


def large_question(api: Api, client: Client, name: str, options: object, texts: Sequence[str]) -> None:
    """The API lists every option in each review. The desk gets them with its first card only."""
    task = Task(name=name, options=options, model="none", embedder="none", review={"budget": 1})
    client.submit(task, [*texts, *texts]).wait()
    with client.session.database.transaction() as connection:
        for sql in AS_IF_FITTED:
            run(connection, sql)
    known: list[int] = []

    def by_api() -> None:
        [claimed] = api("/v1/reviews/claim", {"task": name})
        known[:] = [claimed["version_id"]]
        api(f"/v1/reviews/{claimed['id']}/answer", {"token": claimed["token"], "answer": f"n{NODES - 1}"})

    def at_the_desk() -> None:
        card = api("/review/next", {"task": name, "known": known})
        [(review, token)] = re.findall(r'data-id="(\d+)" data-token="(.+?)"', card)
        api(f"/v1/reviews/{review}/answer", {"token": token, "answer": f"n{NODES - 1}"})

    for where, step in (("by the API", by_api), ("at the desk", at_the_desk)):
        show(f"Claim plus answer {where}, a {name} of {NODES:,}", [timed(step) for _ in texts][WARM_UP:])


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--reviews", type=int, default=1_000_000)
    parser.add_argument("--labels", type=int, default=50_000)
    parser.add_argument(
        "--rounds", type=int, default=1_000, help="reviews to answer; a fifth as many live rows"
    )
    parser.add_argument("--model", help="by default, that of the example's task")
    given = parser.parse_args()

    example = task_from(EXAMPLE / "task.yaml")
    assert isinstance(example, Task)
    task = Task(name="queue", options=example.options, review={"budget": 1})
    with (EXAMPLE / "history.csv").open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]

    with TemporaryDirectory() as home:
        settings = Settings(
            home=Path(home), model=given.model or example.model, database_url=None, broker_url=None
        )
        with Client(settings, own_workers=False) as client, running(settings) as address:
            key = client.keys.create("benchmark", "admin")
            print(
                "| Milliseconds | Times | Median | 95th percentile | 99th |\n| --- | --- | --- | --- | --- |"
            )
            one_row(Api(address, key), client, task, texts[: WARM_UP + given.rounds // 5])
            words, some = " ".join(texts).split(), texts[: WARM_UP + given.rounds // 5]
            for name, children in (("tree", 6), ("list", NODES)):
                large_question(Api(address, key), client, name, made_up_options(words, children), some)
            fill(client, task, texts, given.reviews, given.labels)
            reviewing(Api(address, key), Api(address, key), client, task.name, given.rounds)
            show("Reading the figures for /metrics", [timed(client.metrics) for _ in range(10)])
            print(
                f"\n{client.reviews.depth().waiting:,} reviews still wait; {given.labels:,} labels; {settings.model}"
            )


if __name__ == "__main__":
    main()
