from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from processes import eventually
from razbor.store.database import run
from web.served import TO_REVIEW


def claim(http, task):
    return http.post("/v1/reviews/claim", json={"task": task.name}).json()


def act(http, review, action, **more):
    return http.post(f"/v1/reviews/{review['id']}/{action}", json={"token": review["token"], **more})


@pytest.fixture
def task(new_task):
    return new_task(review=TO_REVIEW)


def test_twenty_reviewers_answer_each_of_a_thousand_reviews_once(server, task):
    job = server.reviews(task, 1_000)
    before = server.client.metrics().events

    def work(name):
        answered = []
        with server.http(server.key("reviewer", name)) as http:
            while claimed := claim(http, task):
                assert act(http, claimed[0], "answer", answer="roads").status_code == 200
                answered.append((claimed[0]["position"], name))
        return answered

    with ThreadPoolExecutor(20) as pool:
        answered = [pair for own in pool.map(work, [f"crowd {n}" for n in range(20)]) for pair in own]
    assert Counter(position for position, _ in answered) == Counter(range(1_000))
    assert job.status().counts == {"reviewed": 1_000}
    events = server.client.feed(before, task=task.name, limit=5_000).events
    assert sorted((event.position, event.by) for event in events) == sorted(answered)


def test_a_late_answer_gets_a_conflict(server, reviewer, admin, task):
    server.reviews(task, 1)
    [first] = claim(reviewer, task)
    assert claim(admin, task) == []
    assert reviewer.get("/v1/reviews/depth", params={"task": task.name}).json()["held"] == 1
    with server.client.session.database.transaction() as connection:
        run(connection, "UPDATE reviews SET lease_until = now() WHERE id = :id", id=first["id"])

    [second] = claim(admin, task)
    assert act(admin, second, "answer", answer="отопление").json() == {"answer": "heating"}
    for action, more in (("answer", {"answer": "roads"}), ("renew", {}), ("undo", {}), ("similar", {})):
        assert act(reviewer, first, action, **more).status_code == 409


def test_a_row_whose_page_closed_before_it_arrived_is_soon_free_again(server, reviewer, admin, task):
    server.reviews(task, 1)
    assert "data-token" in reviewer.post("/review/next", json={"task": task.name}).text
    eventually(lambda: claim(admin, task))


def test_a_review_can_be_renewed_released_and_skipped(server, reviewer, task):
    server.reviews(task, 2)
    [first] = claim(reviewer, task)
    assert act(reviewer, first, "renew").json()["expires_at"] > first["expires_at"]
    assert act(reviewer, first, "answer", answer="no such option").status_code == 422
    assert act(reviewer, first, "release").status_code == 204
    [again] = claim(reviewer, task)
    assert again["id"] == first["id"]
    assert act(reviewer, again, "skip").status_code == 204
    assert claim(reviewer, task)[0]["id"] != first["id"]


def test_who_answered_what_is_kept_with_undos_and_corrections(server, reviewer, reader, task):
    server.reviews(task, [{"id": "007", "text": "яма"}])
    [review] = claim(reviewer, task)
    act(reviewer, review, "answer", answer="waste")
    act(reviewer, review, "undo")
    act(reviewer, review, "answer", answer="none")
    row = {"id": "007", "task": task.name}
    assert reader.post("/v1/corrections", json=row | {"answer": "roads"}).json()["revision"] == 5

    assert [
        (own["type"], own["answer"], own["by"]) for own in reader.get("/v1/history", params=row).json()
    ] == [
        ("review", None, None),
        ("reviewed", "waste", "the reviewer"),
        ("undone", None, "the reviewer"),
        ("reviewed", "none", "the reviewer"),
        ("corrected", "roads", "the reader"),
    ]


LABELLED = {
    "Прошу заделать глубокие ямы возле школы": "roads",
    "Прошу включить батареи": "heating",
    "Прошу вывезти мусор": "waste",
    "Прошу убрать свалку возле гаражей": "waste",
}


def test_similar_requests_are_the_tasks_own_nearest_labels(server, reviewer, task, new_task):
    server.client.learn(task, [{"text": text, "label": key} for text, key in LABELLED.items()], wait=False)
    server.client.learn(new_task(), [{"text": "Глубокая яма у школы", "label": "waste"}], wait=False)
    server.reviews(task, ["Прошу: глубокая яма у школы! it's a \\ (b & !c) http://a.b/c'd"])
    [review] = claim(reviewer, task)
    nearest = {"text": "Прошу заделать глубокие ямы возле школы", "answer": "roads", "words": "ремонт дорог"}
    nearest["question"] = None
    assert act(reviewer, review, "similar").json() == [nearest]
    # Nor is a row its own neighbour, once it is answered.
    act(reviewer, review, "answer", answer="heating")
    assert act(reviewer, review, "similar").json() == [nearest]


def test_an_audit_gives_no_hint_of_the_models_choice(server, reviewer, new_task):
    task = new_task(review={"min_confidence": 0, "audit": 1})
    server.client.learn(task, [{"text": text, "label": key} for text, key in LABELLED.items()], wait=False)
    server.reviews(task, ["Глубокая яма у школы"])
    [review] = claim(reviewer, task)
    assert (review["reason"], review["choice"], review["confidence"]) == ("audit", None, None)
    assert [(own["key"], own["probability"]) for own in review["options"]] == [
        (key, None) for key in task.options
    ]
    assert act(reviewer, review, "similar").json() == []
