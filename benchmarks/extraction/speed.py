"""Documents of 11 fields through the queue. Each joins the fields of three receipts, with their real tokens."""

import json
import os
import subprocess
import sys
import time
from itertools import count, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
from benchmarks.extraction.generate import completion
from benchmarks.speed.installation import installation, peak_megabytes, timed_job, worker_processes

from razbor import Task

FIELDS, LABELS, DOCUMENTS = 11, 600, 5_000


def _values(receipt):
    """Each field's tokens, without the forced JSON before them."""
    items = receipt["response"]["choices"][0]["logprobs"]["content"]
    starts = [place for place, item in enumerate(items) if item["token"].endswith('": "')]
    names = json.loads(receipt["response"]["choices"][0]["message"]["content"])
    return {
        name: items[start + 1 : stop]
        for name, (start, stop) in zip(names, pairwise([*starts, -1]), strict=True)
    }


def _documents(receipts):
    values = [_values(receipt) for receipt in receipts]
    for number in count():
        places = [(number * step + number // len(receipts) * step**2) % len(receipts) for step in (1, 3, 7)]
        fields = [
            (f"{name} {part}", name, place) for part, place in enumerate(places) for name in values[place]
        ][:FIELDS]
        yield {
            "id": number,
            "text": "\n".join(receipts[place]["text"] for place in places),
            "response": completion({field: values[place][name] for field, name, place in fields}),
            "label": {field: receipts[place]["label"].get(name) for field, name, place in fields},
        }


def _razbor(client, *arguments):
    command = [Path(sys.executable).with_name("razbor"), *map(str, arguments)]
    variables = os.environ | client.session.settings.environment()
    return subprocess.run(command, env=variables, check=True, capture_output=True).stdout


def run(receipts):
    rows = [row for row, _ in zip(_documents(receipts), range(LABELS + DOCUMENTS), strict=False)]
    labels, rows = rows[:LABELS], rows[LABELS:]
    task = Task(name="receipts", type="extraction", fields=list(rows[0]["label"]), review={"budget": 0.2})
    with installation() as client, TemporaryDirectory() as folder:
        file = Path(folder, "documents.jsonl")
        file.write_bytes(b"".join(orjson.dumps(row) + b"\n" for row in rows))
        started = time.perf_counter()
        client.learn(task, labels)
        print(f"Learning took {time.perf_counter() - started:.0f} s.")
        print(f"A document takes {file.stat().st_size / DOCUMENTS / 1024:.0f} KB.")
        client.submit(task, labels, lane="bulk").wait()
        job, rate = timed_job(client, task, rows)
        print(f"From Python, submit included: {rate:,.0f} documents a second ({next(job.stream()).path}).")
        started = time.perf_counter()
        job = client.job(int(_razbor(client, "submit", file, "--task", task.name)))
        submitted = time.perf_counter()
        job.wait()
        decided = time.perf_counter()
        _razbor(client, "export", job.id, "-o", Path(folder, "out.jsonl"))
        rates = (
            DOCUMENTS / (stop - start)
            for start, stop in pairwise([started, submitted, decided, time.perf_counter()])
        )
        print(
            "From a file, by command: submit {:,.0f}, decide and store {:,.0f}, export {:,.0f} a second.".format(
                *rates
            )
        )
        print(f"A worker peaks at {max(map(peak_megabytes, worker_processes())):,.0f} MB.")
