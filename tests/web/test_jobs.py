import csv
import io
import json

import openpyxl
import pytest
import zstandard

from processes import eventually
from razbor.contracts import limits
from samples import OPTIONS, requests
from web.served import TO_REVIEW

TABLE = "id;Текст обращения;район\r\n007;Яма во дворе;Северный\r\n008;=1+1;Южный\r\n".encode("cp1251")


@pytest.fixture
def task(server, new_task):
    return server.client.task(new_task()).task.name


def finished(producer, response):
    assert response.status_code == 202, response.text
    path = f"/v1/jobs/{response.json()['id']}"
    eventually(lambda: producer.get(path).json()["state"] == "done")
    return path


def test_a_job_gives_its_results_in_pages(producer, new_task):
    rows = [*requests(24), {"id": "empty", "text": ""}]
    path = finished(producer, producer.post("/v1/jobs", json={"task": new_task().model_dump(), "rows": rows}))
    assert producer.get(path).json()["counts"] == {"accepted": 24, "failed": 1}

    results, start = [], 0
    while start is not None:
        page = producer.get(f"{path}/results", params={"start": start, "limit": 10}).json()
        results, start = results + page["results"], page["next"]
    assert [result["row"] for result in results] == rows
    assert all(result["answer"] in OPTIONS for result in results[:-1])


def test_one_idempotency_key_gives_one_job(producer, task):
    def send(rows):
        return producer.post(
            "/v1/jobs", json={"task": task, "rows": rows}, headers={"Idempotency-Key": f"a/{task}"}
        )

    first = send(["яма"]).json()["id"]
    assert send(["яма"]).json()["id"] == producer.get(f"/v1/jobs/by-key/a/{task}").json()["id"] == first
    assert send(["мусор"]).status_code == 409


def test_odd_characters_cost_no_row(producer, task):
    body = json.dumps({"task": task, "rows": ["яма\0", "мусор\ud800", {"text": "газ", "size": float("nan")}]})
    path = finished(producer, producer.post("/v1/jobs", content=body))
    assert [row["status"] for row in producer.get(f"{path}/results").json()["results"]] == ["accepted"] * 3


def test_a_streamed_file_comes_back_as_a_file_and_leaves_no_copy(server, producer, task):
    def send(content):
        how = {"task": task, "filename": "обращения.csv"}
        return producer.post("/v1/jobs/file", params=how, content=content, headers={"Idempotency-Key": task})

    first = send(iter([TABLE[:20], TABLE[20:]]))
    path = finished(producer, first)
    assert send(TABLE).json()["id"] == first.json()["id"]

    exported = producer.get(f"{path}/export", params={"format": "csv"})
    rows = list(csv.DictReader(io.StringIO(exported.content.decode("utf-8-sig")), delimiter=";"))
    assert [(row["id"], row["район"], row["status"]) for row in rows] == [
        ("007", "Северный", "accepted"),
        ("008", "Южный", "accepted"),
    ]
    for name in ("xlsx", "parquet"):
        content = producer.get(f"{path}/export", params={"format": name}).content
        again = producer.post(
            "/v1/jobs/file", params={"task": task, "filename": f"x.{name}"}, content=content
        )
        assert again.json()["total"] == 2
        assert name != "xlsx" or openpyxl.load_workbook(io.BytesIO(content)).active["B3"].data_type == "s"

    refused = send(b"a,b\n1,2\n")
    assert refused.status_code == 422
    assert refused.json()["detail"][0]["msg"].startswith("обращения.csv: There is no text column")
    assert server.temporary_files == []


def test_a_job_can_be_cancelled_and_brought_back(producer, new_task):
    job = {"task": new_task(review=TO_REVIEW).model_dump(), "rows": requests(3)}
    path = finished(producer, producer.post("/v1/jobs", json=job))
    assert producer.post(f"{path}/cancel").json()["counts"] == {"cancelled": 3}
    producer.post(f"{path}/retry")
    eventually(lambda: producer.get(path).json()["counts"] == {"review": 3})


def test_labels_lead_to_a_report(producer, admin, new_task):
    task = new_task(name="жкх/двор", review={"max_error": 0.1})
    assert producer.post("/v1/tasks", json=task.model_dump()).json()["version"] == 1
    assert admin.post(f"/v1/tasks/{task.name}/labels", json={"rows": requests(120)}).json()["distinct"] == 120
    file = "text,рубрика\nлужа на дороге,roads\n".encode()
    more = admin.post(f"/v1/tasks/{task.name}/labels/file?filename=a.csv&train_only=true", content=file)
    assert more.json()["changed"] == 1

    eventually(lambda: producer.get(f"/v1/tasks/{task.name}/report").json()["calibration"])
    status = producer.get(f"/v1/tasks/{task.name}/report").json()["task"]
    assert (status["labels"], status["fair_labels"]) == (121, 120)
    for page in ("/overview", "/report"):
        assert producer.get(page, params={"task": task.name}).text.count('<svg class="plot"') >= 2
    saved = producer.get("/report", params={"task": task.name, "download": True})
    assert "attachment" in saved.headers["content-disposition"]
    assert "/static/" not in saved.text


def refusal(response, status):
    assert response.status_code == status, response.text
    return response.text


def test_a_body_past_its_limit_is_refused_however_it_comes(producer):
    spaces = b" " * 2**20
    packed = zstandard.compress(spaces * 4) * 2_000
    named = f"limit of {limits.REQUEST_BYTES:,} bytes"
    assert named in refusal(producer.post("/v1/jobs", content=spaces * 65), 413)
    assert named in refusal(producer.post("/v1/jobs", content=(spaces for _ in range(65))), 413)
    assert named in refusal(
        producer.post("/v1/jobs", content=packed, headers={"Content-Encoding": "zstd"}), 413
    )


def test_each_limit_is_named(producer, task):
    def send(**job):
        return producer.post("/v1/jobs", json={"task": task, "rows": ["яма"]} | job)

    options = [f"вариант {number}" for number in range(limits.OPTIONS + 1)]
    assert str(limits.REQUEST_ROWS) in refusal(send(rows=["я"] * (limits.REQUEST_ROWS + 1)), 422)
    assert f"{limits.OPTIONS:,}" in refusal(send(task={"name": "wide", "options": options}), 422)
    assert f"{limits.ROW_BYTES:,}" in refusal(send(rows=["a" * limits.ROW_BYTES]), 413)
    assert str(limits.NESTING) in refusal(producer.post("/v1/jobs", content="[" * 100_000), 413)

    path = finished(producer, send(rows=["яма", "a" * (limits.TEXT_CHARACTERS + 1)]))
    short, long = producer.get(f"{path}/results").json()["results"]
    assert (short["status"], long["status"]) == ("accepted", "failed")
    assert str(limits.TEXT_CHARACTERS) in long["reason"]


def test_numbers_and_names_that_postgres_cannot_hold_are_no_server_error(admin):
    for number in ("0", "-1", str(2**63), "9" * 5_000):
        for path in (f"/v1/jobs/{number}/results", f"/jobs/{number}", f"/v1/history?id=a&position={number}"):
            assert admin.get(path).is_client_error, path
        assert admin.post(f"/v1/reviews/{number}/renew", json={"token": "a"}).is_client_error
    for path in (
        "/v1/tasks/%00",
        "/v1/jobs/by-key/%00",
        "/v1/feed?task=%00",
        "/report?task=%ff",
        "/static/%00",
    ):
        assert admin.get(path).is_client_error, path


def test_a_body_that_cannot_be_decoded_says_why(producer, task):
    whole = zstandard.compress(json.dumps({"task": task, "rows": ["яма"]}).encode())

    def send(content, encoding="identity"):
        return producer.post("/v1/jobs", content=content, headers={"Content-Encoding": encoding})

    assert send(whole, "zstd").status_code == 202
    assert "cut short" in refusal(send(whole[:-3], "zstd"), 422)
    assert "not valid zstd" in refusal(send(b"plain text", "zstd"), 422)
    assert "zstd" in refusal(send(whole, "br"), 415)
    assert "not valid JSON" in refusal(send(b'{"task": "\xff"}'), 422)
    form = producer.post(f"/v1/jobs/file?task={task}&filename=a.csv", files={"file": TABLE})
    assert "--data-binary" in refusal(form, 415)
