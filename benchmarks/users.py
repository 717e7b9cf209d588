"""Three users' work from start to finish, and each feature timed through each interface that has it.

    python -m benchmarks.users DATA

A spreadsheet is classified from cron, and again a week later with one option added and one reworded. An operator
then answers reviews in Chromium, with the data's labels as the right answers, and a service sends single requests.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import httpx
import numpy as np
import xlsxwriter
import yaml
from benchmarks.speed.commands import SMALL_MODEL
from celery import Celery
from playwright.sync_api import sync_playwright

from razbor import Client
from razbor.contracts.errors import NotFoundError
from razbor.contracts.settings import Settings

RAZBOR = Path(sys.executable).with_name("razbor")
LABELS, REVIEWS, SINGLES, SIZES = 1_000, 200, 200, (10, 1_000)
LATE_OPTION, REWORDED = "Кровля", "Содержание МКД"


@contextmanager
def timed(what):
    started = time.perf_counter()
    yield
    print(f"| {what} | {time.perf_counter() - started:.2f} s |", flush=True)


class Office:
    def __init__(self, data, folder):
        self.folder, self.settings = (
            folder,
            Settings(home=folder / "home", database_url=None, broker_url=None),
        )
        self.train, self.test = (
            self._rows(data / "spb_requests" / f"{part}.csv") for part in ("train", "test")
        )
        self.options = yaml.safe_load((data / "spb_requests" / "task.yaml").read_text(encoding="utf-8"))[
            "options"
        ]
        self.labels = {row["id"]: row["label"] for row in self.train + self.test}

    @staticmethod
    def _rows(path):
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    def sheet(self, name, rows, *columns):
        with xlsxwriter.Workbook(self.folder / name) as book:
            sheet = book.add_worksheet()
            for number, cells in enumerate([columns, *([row[column] for column in columns] for row in rows)]):
                sheet.write_row(number, 0, cells)
        return name

    def task(self, options):
        task = {"name": "spb", "options": options, "model": SMALL_MODEL}
        (self.folder / "task.yaml").write_text(yaml.safe_dump(task, allow_unicode=True), encoding="utf-8")

    def start(self, *arguments, **how):
        """With cron's PATH and locale."""
        variables = os.environ | {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}
        command = [RAZBOR, *map(str, arguments)]
        return subprocess.Popen(
            command, cwd=self.folder, env=variables | self.settings.environment(), text=True, **how
        )

    def run(self, what, *arguments, quiet=True):
        with timed(what):
            process = self.start(*arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            said = process.communicate()[1]
        assert process.returncode == 0, said
        print("" if quiet else said, end="")

    def tell(self, job):
        results = job.results()
        wrong = [own.answer != self.labels[own.id] for own in results if own.status == "accepted"]
        print(dict(Counter(own.status for own in results)), f"accepted error {np.mean(wrong or [0]):.3f}")


def nightly(office):
    known = [row for row in office.test if row["label"] != LATE_OPTION][:LABELS]
    office.task([option for option in office.options if option != LATE_OPTION])
    night = (
        "classify",
        office.sheet("night.xlsx", office.train, "id", "text"),
        "--task",
        "task.yaml",
        "-o",
        "out.xlsx",
    )
    history = office.sheet("history.xlsx", known, "id", "text", "label")
    office.run(f"`learn`, {LABELS:,} labels", "learn", history, "--task", "task.yaml", quiet=False)
    office.run(f"`classify`, {len(office.train):,} rows of xlsx", *night, quiet=False)
    office.run("The same again, to write the results anew", *night)
    with Client(office.settings, own_workers=False) as client:
        office.tell(client.job(1))
        client.job(1).cancel()
    office.task(
        {
            option: "содержание многоквартирного дома" if option == REWORDED else option
            for option in office.options
        }
    )
    office.run("`classify` after an option was added and one reworded", *night, quiet=False)


def operator(office, client, url):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{url}/review")
        page.get_by_role("textbox").fill(client.keys.create("operator", "reviewer"))
        page.keyboard.press("Enter")
        waits = []
        for _ in range(REVIEWS):
            page.locator("#desk.ready .text").wait_for()
            row_id = page.locator(".origin").text_content().split()[-1]
            waits.append(page.evaluate(_ANSWER, office.labels[row_id]))
        print(f"| The next review on screen, median and 95th percentile | {_spread(waits)} |")
        page.close()
    with timed("The fit that those answers call for, and the release"):
        client.catch_up("spb")
        client.job(2).wait()
    office.tell(client.job(2))


_ANSWER = """(key) => new Promise((resolve) => {
    const started = performance.now();
    const watcher = new MutationObserver(() => resolve((performance.now() - started) / 1000));
    watcher.observe(document.getElementById("request"), { childList: true });
    [...document.querySelectorAll("#options li")].find((own) => own.dataset.key === key).click();
})"""


def _spread(seconds):
    return "{:.0f} ms, {:.0f} ms".format(*1000 * np.quantile(seconds, [0.5, 0.95]))


def triage(office, client, http):
    cursor, waits = 0, []
    while (page := client.feed(cursor, limit=10_000)).events:
        cursor = page.cursor
    for row in office.test[-SINGLES:]:
        started = time.perf_counter()
        sent = {"task": "spb", "rows": [{"id": row["id"], "text": row["text"]}]}
        http.post("/v1/jobs", json=sent, headers={"Idempotency-Key": row["id"]}).raise_for_status()
        events = []
        while row["id"] not in (event["id"] for event in events):
            page = http.get("/v1/feed", params={"after": cursor, "wait": 30}).json()
            cursor, events = page["cursor"], page["events"]
        waits.append(time.perf_counter() - started)
    print(f"| One request over HTTP until it is in the feed, median and 95th percentile | {_spread(waits)} |")


def _by_key(client, key):
    while True:
        try:
            return client.job(key)
        except NotFoundError:
            time.sleep(0.005)


def interfaces(office, client, http):
    celery = Celery(broker=client.session.settings.broker_url)
    for size in SIZES:
        rows = [
            {"id": f"{size}-{row['id']}", "text": row["text"]} for row in office.test[LABELS : LABELS + size]
        ]
        name = office.sheet("some.xlsx", rows, "id", "text")
        with timed(f"{size:,} rows, Python"):
            client.submit("spb", rows).results(wait=True)
        with timed(f"{size:,} rows, HTTP"):
            client.job(job := http.post("/v1/jobs", json={"task": "spb", "rows": rows}).json()["id"]).wait()
            http.get(f"/v1/jobs/{job}/results").raise_for_status()
        with timed(f"{size:,} rows, xlsx up and down, as in the desk"):
            upload = {
                "params": {"task": "spb", "filename": name},
                "content": (office.folder / name).read_bytes(),
            }
            client.job(job := http.post("/v1/jobs/file", **upload).json()["id"]).wait()
            http.get(f"/v1/jobs/{job}/export", params={"format": "xlsx"}).raise_for_status()
        with timed(f"{size:,} rows, Celery"):
            celery.send_task(
                "razbor.submit",
                [{"task": "spb", "rows": rows, "idempotency_key": f"c{size}"}],
                queue="razbor",
            )
            _by_key(client, f"c{size}").results(wait=True)
        office.run(f"{size:,} rows, `classify`", "classify", name, "--task", "spb", "-o", "some-out.xlsx")
    last = office.test[-1]["id"]
    for what, command, path in (
        ("Status", ["status"], "/v1/status"),
        ("Report", ["report", "spb", "-o", "report.html"], "/report?task=spb"),
        ("A row's history", ["history", last], f"/v1/history?id={last}"),
        ("The whole feed; over HTTP, 10,000 events", ["feed"], "/v1/feed?limit=10000"),
        ("12,000 results as CSV", ["export", 2, "-o", "out.csv"], "/v1/jobs/2/export?format=csv"),
        ("12,000 results as xlsx", ["export", 2, "-o", "out.xlsx"], "/v1/jobs/2/export?format=xlsx"),
    ):
        office.run(f"{what}, command", *command)
        with timed(f"{what}, HTTP"):
            http.get(path).raise_for_status()
    office.run("`correct`", "correct", last, LATE_OPTION)
    office.run("`backup`", "backup", "razbor.dump")
    office.run("`purge` of 12,000 rows", "purge", "--job", 1)


def main(data):
    with TemporaryDirectory() as folder:
        office = Office(data, Path(folder))
        nightly(office)
        with (
            office.start("up", "--port", 0, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server,
            Client(office.settings, own_workers=False) as client,
        ):
            try:
                url = f"http://{urlsplit(server.stdout.readline().strip()).netloc}"
                headers = {"Authorization": f"Bearer {client.keys.create('service', 'admin')}"}
                http = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)
                operator(office, client, url)
                triage(office, client, http)
                interfaces(office, client, http)
            finally:
                server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
