"""Who may read what. To a key, all that is out of its reach must look as if it did not exist."""

import json
import re
from dataclasses import dataclass

import pytest

from forms.city import ASK, form
from processes import razbor
from razbor.web.app import create_app
from razbor.web.desk import pages

SECRET = "zzsecret"
STREETS, HOUSING = "благоустройство", "жилищное хозяйство"
ROUTES = {
    *(
        f"{method.upper()} {path}"
        for path, methods in create_app().openapi()["paths"].items()
        for method in methods
    ),
    *(f"{min(route.methods)} {route.path}" for router in pages.ROUTERS for route in router.routes),
}


@dataclass(frozen=True)
class Things:
    """What a request can name."""

    task: str
    job: int
    key: str
    row: str
    review: int
    token: str


ABSENT = Things("zzabsent-task", 987654321, "zzabsent-key", "zzabsent-row", 987654321, "zzabsent-token")


def requests_about(things):
    """By route, the query and the body of a request that would succeed, were the things in reach."""
    task, proof, row = {"task": things.task}, {"token": things.token}, {"id": things.row}
    answer, upload = proof | {"answer": {"crew": "north"}}, {"filename": "rows.jsonl"}
    plain = ("/", "/access", "/upload", "/review", "/metrics", "/health/live", "/health/ready", "/jobs/{job}")
    of_api = ("status", "models", "feed", "tasks", "tasks/{name}", "tasks/{name}/report", "jobs/by-key/{key}")
    return {
        **{f"GET {path}": ({}, None) for path in plain},
        **{f"GET /v1/{path}": ({}, None) for path in of_api},
        **{f"GET /v1/jobs/{{job}}{part}": ({}, None) for part in ("", "/results", "/export")},
        **{f"POST /v1/jobs/{{job}}/{action}": ({}, None) for action in ("cancel", "retry")},
        **{
            f"GET {path}": (task, None)
            for path in ("/overview", "/report", "/review/depth", "/v1/reviews/depth")
        },
        **{f"POST {path}": ({}, task) for path in ("/review/next", "/v1/reviews/claim")},
        **{
            f"POST /v1/reviews/{{review}}/{action}": ({}, proof)
            for action in ("renew", "similar", "skip", "release", "undo")
        },
        **{f"POST /v1/reviews/{{review}}/{action}": ({}, answer) for action in ("answer", "rerank")},
        **{f"POST /review/{{review}}/{action}": ({}, proof) for action in ("similar", "renew", "undo")},
        "POST /review/{review}/ranking": ({}, answer),
        "POST /review/registry": ({}, task | {"words": "яма"}),
        "GET /v1/history": (row, None),
        "GET /v1/explanation": (row, None),
        "POST /v1/corrections": ({}, row),
        "POST /v1/jobs": ({}, task | {"rows": ["яма"]}),
        "POST /v1/jobs/file": (task | upload, {"text": "яма"}),
        "POST /v1/tasks": ({}, {"name": things.task, "options": ["a", "b"], "model": "somebody/something"}),
        "POST /v1/systemone": ({}, {"state": "яма", "questions": {}}),
        "POST /v1/tasks/{name}/labels": ({}, {"rows": [{"text": "яма", "crew": "north"}]}),
        "POST /v1/tasks/{name}/labels/file": (upload, {"text": "яма", "crew": "north"}),
        "POST /v1/tasks/{name}/registry": ({}, {"rows": [{"id": "1", "name": "Иванов"}]}),
        "POST /v1/tasks/{name}/registry/file": (upload, {"id": "1", "name": "Иванов"}),
        "POST /v1/tasks/{name}/registry/remove": ({}, {"ids": ["1"]}),
        "POST /v1/tasks/{name}/registry/search": ({}, {"words": "яма"}),
    }


def walk(http, things, routes=ROUTES):
    """By route, the status and the body, without what only repeats the request."""
    said = {}
    for route in sorted(routes):
        (method, path), (query, body) = route.split(), requests_about(things)[route]
        response = http.request(
            method, path.format(name=things.task, **vars(things)), params=query, json=body
        )
        text = response.text
        if response.is_error:
            for named in vars(things).values():
                text = re.sub(rf"'{named}'|(?<=job ){named}\b|(?<=review ){named}\b", "?", text)
        said[route] = response.status_code, text
    return said


def form_of(server, name, review=None, **fields):
    task = form(**({"review": review} if review else {}), embedder="none", **fields)
    return server.client.task(task.changed(name=f"{name}-{task.name}")).task.name


def sent(server, http, task, texts, key=None):
    rows = [{"id": f"{text.split()[0]}-{task}", "text": text} for text in texts]
    headers = {"Idempotency-Key": key} if key else {}
    job = (
        http.post("/v1/jobs", json={"task": task, "rows": rows}, headers=headers)
        .raise_for_status()
        .json()["id"]
    )
    server.client.job(job).wait(90)
    return job, [row["id"] for row in rows]


@pytest.fixture(scope="module")
def office(server):
    """A task that the keys know, with a stranger's job in it, and a task that they do not."""
    known, hidden = form_of(server, "known"), form_of(server, "zzhidden", ASK)
    with server.http(server.key("producer")) as stranger:
        job, [row] = sent(server, stranger, known, [f"{SECRET} {HOUSING}"], f"{SECRET}-known")
        hidden_job, [hidden_row, _] = sent(server, stranger, hidden, [f"{SECRET} 1", f"{SECRET}2"], SECRET)
    (review,) = server.client.reviews.claim("clerk", hidden)
    held = review.id, review.token
    return (
        known,
        Things(hidden, job, f"{SECRET}-known", row, *held),
        Things(hidden, hidden_job, SECRET, hidden_row, *held),
    )


def test_the_walk_knows_every_route():
    assert set(requests_about(ABSENT)) == ROUTES


def test_an_admin_meets_the_secrets_on_the_same_walk(office, admin):
    reading = {route for route in ROUTES if route.startswith("GET") or route.endswith("/renew")}
    telling = {route for route, (_, text) in walk(admin, office[2], reading).items() if SECRET in text}
    assert telling >= {
        *(f"GET /v1/{path}" for path in ("status", "history", "jobs/{job}/results", "jobs/{job}/export")),
        "GET /v1/explanation",
        "POST /v1/reviews/{review}/renew",
    }


@pytest.mark.parametrize(
    ("role", "answer"), [("producer", None), ("reviewer", None), ("reader", "department=streets")]
)
def test_no_route_tells_a_limited_key_anything_beyond_its_reach(server, office, admin, holder, role, answer):
    known, *foreign = office
    http, before = holder(role, tasks=[known], answer=answer), server.client.metrics().events
    for things in foreign[1:] if role == "reviewer" else foreign:
        # Readings that the server keeps for a while are now the admin's.
        walk(admin, things, {"GET /v1/status", "GET /metrics", "GET /review/depth"})
        said, of_absent = walk(http, things), walk(http, ABSENT)
        for route, (status, text) in said.items():
            # A reviewer works on all jobs of its tasks, so it sees their keys. It must not see the hidden task's.
            told = text.replace(f"{SECRET}-known", "") if role == "reviewer" else text
            assert not re.search(f"{SECRET}|zzhidden", told), route
            assert status == of_absent[route][0] < 500, route
            assert status < 400 or text == of_absent[route][1], route
    assert server.client.metrics().events == before
    assert server.client.reviews.renew(things.review, things.token).task == things.task


def test_a_producer_reads_only_what_it_sent_and_has_its_own_idempotency_keys(server, office, holder):
    known, *foreign = office
    http, cursor = holder("producer"), server.client.metrics().events
    own, [row] = sent(server, http, known, ["своя яма"], f"{SECRET}-known".upper())
    for things in foreign:
        said = walk(http, things, ROUTES - {"POST /v1/jobs", "POST /v1/jobs/file"})
        assert [route for route, (_, text) in said.items() if SECRET in text] == []
        assert {status for route, (status, _) in said.items() if "{job}" in route} == {404}
    assert {event["id"] for event in http.get(f"/v1/feed?after={cursor}&task={known}").json()["events"]} == {
        row
    }
    again, _ = sent(server, http, known, ["другая яма"], f"{SECRET}-known")
    assert http.get(f"/v1/jobs/by-key/{SECRET}-known").json()["id"] == again not in (own, foreign[0].job)
    server.client.purge(job=again)
    server.client.purge(job=own)


def test_a_key_from_before_keys_had_a_reach_keeps_reading_every_job(server, office):
    with server.http(server.released_key()) as http:
        assert SECRET in http.get(f"/v1/jobs/{office[2].job}/results").text


def test_a_department_gets_its_rows_sends_one_back_and_learns_that_it_has_left(server, admin, holder):
    task, cursor = form_of(server, "routed"), server.client.metrics().events
    job, [ours, theirs] = sent(server, admin, task, [f"ours {STREETS}", f"theirs {HOUSING}"])
    streets, housing = (
        holder("reader", answer=f"department={key}", tasks=task) for key in ("streets", HOUSING)
    )

    def routing(http):
        events = http.get("/v1/feed", params={"after": cursor}).json()["events"]
        return [
            (own["id"], own["former"], own["answer"]) for own in events if own["question"] == "department"
        ]

    def exported(http):
        return [json.loads(line)["id"] for line in http.get(f"/v1/jobs/{job}/export").iter_lines()]

    assert (exported(streets), exported(housing)) == ([ours], [theirs])
    assert [own["id"] for own in streets.get(f"/v1/jobs/{job}/results").json()["results"]] == [ours]
    assert [streets.get("/v1/history", params={"id": row}).status_code for row in (ours, theirs)] == [
        200,
        404,
    ]
    assert streets.get(f"/v1/jobs/{job}/export", params={"answer": "department=housing"}).text == ""

    streets.post("/v1/corrections", json={"id": ours, "comment": "это двор"}).raise_for_status()
    (review,) = server.client.reviews.claim("clerk", task)
    assert (review.comment, review.questions["topic"].status) == ("это двор", "accepted")
    server.client.reviews.answer(review.id, review.token, "housing")

    assert routing(streets) == [(ours, None, "streets"), (ours, "streets", None)]
    assert routing(housing) == [(theirs, None, "housing"), (ours, None, "housing")]
    assert exported(housing) == [ours, theirs]
    assert streets.get("/v1/history", params={"id": ours}).status_code == 404
    assert streets.get(f"/v1/jobs/{job}/export").status_code == 404


@pytest.mark.parametrize("path", ["/v1/feed", "/v1/jobs/{job}/export", "/v1/jobs/{job}/results"])
def test_a_filter_is_never_dropped_quietly(office, admin, path):
    known, things, _ = office
    path, task = path.format(job=things.job), f"&task={known}" * ("feed" in path)
    assert SECRET in admin.get(f"{path}?answer=department=housing{task}").text
    assert SECRET not in admin.get(f"{path}?answer=department=streets{task}").raise_for_status().text
    for wrong in (
        "anwser=department=streets",
        "answer=streets",
        "answer=department=lifts",
        "answer=",
        "answer=a&answer=b",
    ):
        assert admin.get(f"{path}?{wrong}{task}").status_code == 422, wrong


def test_metrics_have_a_series_for_each_question(office, holder):
    lines = holder("reader", tasks=office[0]).get("/metrics").text
    assert f'razbor_filled_ratio{{task="{office[0]}"}} 1.0' in lines
    assert f'razbor_accepted_ratio{{question="crew",task="{office[0]}"}} 1.0' in lines


def test_the_command_says_what_a_key_reaches_and_refuses_what_it_cannot(settings, office):
    def create(name, *arguments, **options):
        return razbor(settings, "keys", "create", name, "--task", office[0], *arguments, **options).stderr

    assert "department=streets" in create("streets", "--role", "reader", "--answer", f"Department={STREETS}")
    assert "streets, housing" in create("lifts", "--role", "reader", "--answer", "department=lifts", code=1)
    assert "Only a reader" in create("portal", "--role", "producer", "--answer", "crew=north", code=1)
