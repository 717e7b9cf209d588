"""Explanations and mends over HTTP: labelled texts and the threshold are not everyone's."""

import pytest

from samples import OPTIONS, requests

TASK = {
    "name": "explained",
    "options": OPTIONS,
    "model": "none",
    "embedder": "none",
    "review": {"min_confidence": 0},
}


@pytest.fixture(scope="module")
def task(server):
    server.client.learn(TASK, [row | {"id": f"label-{row['id']}"} for row in requests(60)])
    return TASK["name"]


def test_a_key_for_some_rows_gets_their_words_and_no_labelled_text(server, task, holder, reader, reviewer):
    producer, roads = holder("producer"), holder("reader", tasks=[task], answer="roads")
    sent = producer.post("/v1/jobs", json={"task": task, "rows": [{"id": "pit", "text": "яма асфальт"}]})
    server.client.job(sent.json()["id"]).wait(90)
    for http, neighbours in ((reader, 5), (producer, 0), (roads, 0)):
        (own,) = http.get("/v1/explanation?id=pit").raise_for_status().json()["questions"]
        assert (len(own["nearest"]), {word["words"] for word in own["words_for"]}) == (
            neighbours,
            {"яма", "асфальт"},
        )
    assert reviewer.get("/v1/explanation?id=pit").status_code == 403
    assert holder("reader", tasks=[task], answer="waste").get("/v1/explanation?id=pit").status_code == 404


def test_only_an_admin_finds_an_imported_label(task, producer, reader, admin):
    correction = {"id": "label-0-1", "answer": "none"}
    assert [http.post("/v1/corrections", json=correction).status_code for http in (producer, reader)] == [
        404,
        404,
    ]
    mended = admin.post("/v1/corrections", json=correction).raise_for_status().json()
    assert (mended["type"], mended["task"], mended["answer"]) == ("mended", task, "none")
