import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import make_url

from faults.proxy import Proxy
from processes import eventually, razbor
from razbor import Client
from razbor.store.database import run
from samples import requests
from web.served import serving


def samples(http):
    families = text_string_to_metric_families(http.get("/metrics").text)
    return {(own.name, *own.labels.values()): own.value for family in families for own in family.samples}


def test_metrics_tell_the_queues_the_accepted_share_and_the_audited_error(server, reviewer, new_task):
    client, task = server.client, new_task(name='say "when"', review={"min_confidence": 0, "audit": 1})
    job = server.reviews(task, 5)
    choices = [result.choice for result in job.results()]
    for number, review in enumerate(client.reviews.claim("somebody", task.name, 4)):
        client.reviews.answer(review.id, review.token, choices[review.position] if number else "none")

    found = eventually(lambda: (now := samples(reviewer)).get(("razbor_audits", task.name)) == 4 and now)
    assert found["razbor_audited_error_ratio", task.name] == 0.25
    assert found["razbor_accepted_ratio", task.name] == 0
    assert found["razbor_reviews_waiting", task.name] == 1
    assert found["razbor_oldest_review_age_seconds", task.name] > 0
    assert found["razbor_outcomes_per_second", "reviewed"] > 0
    assert found["razbor_outcomes_total",] >= 9
    assert found["razbor_worker_processes", "razbor.bulk"] == 1


def test_a_server_with_no_workers_takes_jobs_says_so_and_stops_cleanly(new_settings, new_task, tmp_path):
    """It is given URLs, as in a cluster, so it starts no workers itself."""
    with (
        Client(new_settings(), own_workers=False) as owner,
        serving("serve", owner.session.settings, tmp_path) as server,
        server.http(server.key("producer")) as http,
        ThreadPoolExecutor(2) as pool,
    ):
        assert http.get("/health/ready").status_code == 200
        poll = pool.submit(http.get, "/v1/feed?wait=60")
        job = http.post("/v1/jobs", json={"task": new_task().model_dump(), "rows": requests(30)}).json()
        found = samples(http)
        assert (found["razbor_rows_waiting", "bulk"], found["razbor_worker_processes", "razbor.bulk"]) == (
            30,
            0,
        )
        assert found["razbor_oldest_row_age_seconds", "bulk"] > 0

        def calls():
            with owner.session.database.transaction() as connection:
                return run(connection, "SELECT id FROM jobs WHERE call IS NOT NULL").scalars().all()

        body = {"state": "яма", "questions": {"q": {"type": "noul", "instructions": "да?"}}}
        call = pool.submit(http.post, "/v1/systemone", json=body)
        assert eventually(calls) == [job["id"] + 1]
        assert http.get(f"/v1/jobs/{job['id'] + 1}/results").status_code == 404

        server.process.terminate()
        assert (call.result().status_code, call.result().headers["retry-after"]) == (503, "2")
        assert "No worker" in call.result().text
        assert poll.result().json() == {"events": [], "cursor": 0}
        assert server.process.wait(60) == 0
        assert calls() == []
        assert not re.search('Traceback|"error"', server.log)


def test_without_postgres_the_server_is_live_but_not_ready_and_then_recovers(server, tmp_path):
    urls = server.client.session.settings
    sockets = Path(make_url(urls.database_url).query["host"])
    [socket] = sockets.glob(".s.PGSQL.*[0-9]")
    # A socket's path must be short.
    with TemporaryDirectory() as near, closing(Proxy(Path(near, socket.name), socket)) as cable:
        through = urls.model_copy(update={"database_url": urls.database_url.replace(str(sockets), near)})
        with serving("serve", through, tmp_path) as cut_off, cut_off.http(server.key("admin")) as http:
            with cable.cut(silently=False):
                assert http.get("/health/live").status_code == 200
                for path in ("/health/ready", "/v1/tasks", "/sign-in?link=a"):
                    response = http.get(path)
                    assert (response.status_code, near in response.text) == (503, False)
            assert http.get("/health/ready").status_code == http.get("/v1/tasks").status_code == 200


def test_a_busy_port_is_named(server, settings):
    port = urlsplit(server.url).port
    assert f"Cannot listen on 127.0.0.1:{port}" in razbor(settings, "up", "--port", port, code=1).stderr
