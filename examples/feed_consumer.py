"""Follow razbor's feed, and keep a table of where each request is routed.

    RAZBOR_KEY=... python feed_consumer.py http://127.0.0.1:8000 routes.db [--question NAME] [--only KEY] [--once]

It needs only the standard library and a key: a reader's, or a producer's for its own jobs. The cursor is stored
in the same transaction as the routes, so each event takes effect exactly once, wherever the program is killed.
"""

import argparse
import functools
import http.client
import json
import os
import sqlite3
import sys
import time
import urllib.error
import urllib.parse
import urllib.request

WAIT_SECONDS = 30
RETRY_SECONDS = 2
SCHEMA = """
    CREATE TABLE IF NOT EXISTS routes (job, position, id, department, decided_by, PRIMARY KEY (job, position));
    CREATE TABLE IF NOT EXISTS feed AS SELECT 0 AS cursor;
"""


def get(url: str, path: str) -> dict:
    """Waits out restarts and outages. A refusal, such as a revoked key, ends the program."""
    request = urllib.request.Request(
        url + path, headers={"Authorization": f"Bearer {os.environ['RAZBOR_KEY']}"}
    )
    while True:
        try:
            with urllib.request.urlopen(request, timeout=WAIT_SECONDS + 15) as response:
                return json.load(response)
        except (OSError, http.client.HTTPException) as error:
            if isinstance(error, urllib.error.HTTPError) and error.code < 500:
                sys.exit(f"razbor refused: {error.read().decode()}")
            print(f"razbor is away ({error}); trying again.", file=sys.stderr)
            time.sleep(RETRY_SECONDS)


@functools.cache
def check_question(url: str, task: str, question: str | None) -> None:
    """With a misspelt name, the cursor would move past every route."""
    names = get(url, f"/v1/tasks/{urllib.parse.quote(task)}")["task"].get("questions", ())
    if question not in names:
        sys.exit(
            f"The task {task!r} is a form. Say with --question which of these routes: {', '.join(names)}."
        )


def handle(routes: sqlite3.Connection, event: dict, given: argparse.Namespace) -> None:
    """A later event replaces the earlier ones: an undo takes a route away, and a correction changes it."""
    # Each question of a form has events of its own, and only one of them says where the request goes.
    if event["question"] not in (None, given.question):
        check_question(given.url, event["task"], given.question)
        return
    row = event["job"], event["position"]
    if event["answer"] is None or given.only not in (None, event["answer"]):
        routes.execute("DELETE FROM routes WHERE job = ? AND position = ?", row)
    else:
        # An extraction task's answer is an object.
        answer = event["answer"] if isinstance(event["answer"], str) else json.dumps(event["answer"])
        route = event["id"], answer, event["by"] or "razbor"
        routes.execute("REPLACE INTO routes VALUES (?, ?, ?, ?, ?)", row + route)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("url")
    parser.add_argument("database")
    parser.add_argument("--question", help="in a form, the question whose answer is the department")
    parser.add_argument("--only", help="keep one department's rows: the answer that its key is limited to")
    parser.add_argument("--once", action="store_true", help="stop at the end of the feed")
    given = parser.parse_args()

    routes = sqlite3.connect(given.database)
    routes.executescript(SCHEMA)
    while True:
        (cursor,) = routes.execute("SELECT cursor FROM feed").fetchone()
        page = get(given.url, f"/v1/feed?after={cursor}&wait={0 if given.once else WAIT_SECONDS}")
        with routes:
            for event in page["events"]:
                handle(routes, event, given)
            routes.execute("UPDATE feed SET cursor = ?", [page["cursor"]])
        if given.once and not page["events"]:
            return


if __name__ == "__main__":
    main()
