import re
import socket
from urllib.parse import urlsplit

import pytest

import checkpoints
from processes import eventually, razbor
from razbor.store.database import run
from razbor.web.app import create_app
from samples import OPTIONS

OPEN = {"/health/live", "/health/ready"}
OPERATIONS = [
    (method.upper(), re.sub(r"\{\w+\}", "999999", path))
    for path, methods in create_app().openapi()["paths"].items()
    for method in methods
]
PAGES = [
    ("GET", path) for path in ("/", "/review", "/overview", "/report", "/upload", "/jobs/1", "/review/depth")
]
UNLISTED = [*PAGES, ("GET", "/openapi.json"), ("POST", "/review/next"), ("POST", "/review/1/similar")]


def csrf_of(page):
    return re.search(r'name="csrf" content="(\w+)"', page.text)[1]


def sign_in(browser, key):
    return browser.post("/sign-in", data={"key": key, "csrf": csrf_of(browser.get("/sign-in"))})


@pytest.mark.parametrize("key", [None, "rzb_wrong"])
def test_every_route_but_the_health_checks_needs_a_key(server, key):
    with server.http(key) as http:
        for method, path in OPERATIONS + UNLISTED:
            response = http.request(method, path)
            assert response.status_code == (200 if path in OPEN else 401), path
            assert path in OPEN or response.json()["detail"]["error_type"] == "authentication_error"


def test_each_role_is_kept_to_its_own_routes(producer, reader, reviewer, admin):
    def forbidden(http):
        return {f"{how} {path}" for how, path in OPERATIONS if http.request(how, path).status_code == 403}

    every = {f"{how} {path}" for how, path in OPERATIONS}
    assert forbidden(admin) == set()
    assert forbidden(producer) == {
        route for route in every if re.search("/reviews/|/labels|/registry", route)
    }
    for_all = {
        *(f"GET {path}" for path in (*OPEN, "/metrics", "/v1/status", "/v1/tasks")),
        "GET /v1/tasks/999999",
        "GET /v1/tasks/999999/report",
    }
    assert {route for route in every - forbidden(reviewer) if "/reviews/" not in route} == {
        *for_all,
        "POST /v1/tasks/999999/registry/search",
    }
    assert every - forbidden(reader) == {
        *for_all,
        *(f"GET /v1/{path}" for path in ("feed", "history", "jobs/999999/results", "jobs/999999/export")),
        *(f"GET /v1/jobs/{path}" for path in ("999999", "by-key/999999")),
        "GET /v1/explanation",
        "POST /v1/corrections",
    }


def test_a_stranger_is_refused_before_the_body_is_read(server):
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port), timeout=30) as connection:
        connection.sendall(b"POST /v1/jobs HTTP/1.1\r\nHost: razbor\r\nContent-Length: 1000\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


def test_a_key_is_printed_alone_stored_hashed_and_can_be_revoked(server, settings):
    printed = razbor(settings, "keys", "create", "Анна", "--role", "reviewer").stdout
    assert re.fullmatch(r"rzb_[\w-]{43}\n", printed)
    key = printed.strip()
    with server.client.session.database.transaction() as connection:
        assert key[4:] not in str(run(connection, "SELECT * FROM keys").all())
    assert (
        "There is a key named" in razbor(settings, "keys", "create", "Анна", "--role", "admin", code=1).stderr
    )

    with server.http(key) as http, server.http() as browser:
        sign_in(browser, key)
        assert http.get("/v1/tasks").status_code == browser.get("/review").status_code == 200
        razbor(settings, "keys", "revoke", "Анна")
        assert http.get("/v1/tasks").status_code == browser.get("/review").status_code == 401
    assert re.search(r"Анна +reviewer +\S+ \S+ +\d", razbor(settings, "keys", "list").stdout)


def test_only_an_admin_names_a_model_that_the_server_does_not_offer(producer, admin, other_model, tmp_path):
    unlisted = str(checkpoints.ru_jev(tmp_path / "unlisted"))

    def ways(model, name):
        task = {"name": name, "options": OPTIONS, "model": model}
        question = {"q": {"type": "noul", "instructions": "да?"}}
        yield "/v1/tasks", task
        yield "/v1/jobs", {"task": task, "rows": ["яма"]}
        yield "/v1/systemone", {"model": model, "state": "яма", "questions": question}

    # The answer is the same whether or not the folder exists.
    for model in (unlisted, str(tmp_path / "missing"), "somebody/something"):
        for path, body in ways(model, "unlisted-model"):
            response = producer.post(path, json=body)
            assert response.status_code == 403
            assert "Only an admin" in response.json()["detail"]["message"]
    assert all(producer.post(path, json=body).is_success for path, body in ways(other_model, "offered-model"))
    assert all(admin.post(path, json=body).is_success for path, body in ways(unlisted, "unlisted-model"))
    for model in (str(tmp_path / "missing"), "~nobody-has-this-name/model"):
        assert {admin.post(path, json=body).status_code for path, body in ways(model, "missing-model")} == {
            422
        }


def test_a_producer_cannot_redefine_a_stored_task(producer, admin, other_model):
    task = {"name": "guarded", "type": "scale", "options": OPTIONS, "review": {"max_error": 0.01}}
    assert admin.post("/v1/tasks", json=task | {"model": other_model}).status_code == 200
    job = {"task": task, "rows": ["яма"]}
    first = producer.post("/v1/jobs", json=job, headers={"Idempotency-Key": "guarded"}).json()
    assert (first["version"], first["model"].partition("@")[0]) == (1, other_model)

    for change in ({"review": {"min_confidence": 0}}, {"options": dict(reversed(OPTIONS.items()))}):
        assert producer.post("/v1/tasks", json=task | change).status_code == 403
        assert producer.post("/v1/jobs", json=job | {"task": task | change}).status_code == 403
    assert admin.post("/v1/tasks", json=task | {"review": {"max_error": 0.02}}).json()["version"] == 2

    # An old definition does not bring the old version back, yet a job that was sent with it can be sent again.
    assert producer.post("/v1/jobs", json=job).status_code == 403
    assert (
        producer.post("/v1/jobs", json=job, headers={"Idempotency-Key": "guarded"}).json()["id"]
        == first["id"]
    )
    assert producer.get("/v1/tasks/guarded").json()["version"] == 2


def test_the_link_that_up_prints_signs_its_owner_in_once(server):
    with server.http() as owner, server.http() as other:
        other.head(server.printed)
        welcome = owner.get(server.printed)
        assert (welcome.status_code, welcome.headers["location"]) == (303, "/")
        assert {"HttpOnly", "SameSite=lax"} <= set(welcome.headers["set-cookie"].split("; "))
        assert owner.get("/upload").status_code == owner.get("/review").status_code == 200
        assert other.get(server.printed).status_code == other.get("/review").status_code == 401


def test_a_cookie_changes_nothing_without_the_pages_token(server):
    key = server.key("admin")
    with server.http() as browser, server.http() as other:
        assert browser.post("/sign-in", data={"key": key}).status_code == 403
        assert sign_in(browser, "rzb_wrong").status_code == 401
        assert sign_in(browser, key).status_code == sign_in(other, key).status_code == 303
        own, foreign = csrf_of(browser.get("/review")), csrf_of(other.get("/review"))

        for method, path in OPERATIONS + UNLISTED:
            for headers in ({}, {"x-csrf-token": foreign}) if method == "POST" else ():
                assert browser.post(path, headers=headers).status_code == 403, path
        assert browser.post("/v1/jobs/999999/cancel", headers={"x-csrf-token": own}).status_code == 404

        cookies = dict(browser.cookies)
        assert browser.post("/sign-out", data={"csrf": foreign}).status_code == 403
        assert browser.post("/sign-out", data={"csrf": own}).status_code == 303
        browser.cookies.update(cookies)
        assert browser.get("/review").status_code == 401


def test_the_log_has_no_text_key_or_query(server, new_task):
    key = server.key("producer", "logged")
    with server.http(key) as http:
        http.post("/v1/jobs", json={"task": new_task().model_dump(), "rows": ["privatetext"]})
        http.get("/v1/history?id=privatequery")
        http.get("/privatepath")
        last = http.get("/v1/jobs/by-key/privatepath").headers["x-request-id"]
    line = eventually(lambda: next((line for line in server.log.splitlines() if last in line), None))
    assert '"route": "/v1/jobs/by-key/{key}", "status": 404' in line
    assert '"by": "logged"' in line
    assert not re.search("privatetext|privatequery|privatepath|rzb_", server.log)
