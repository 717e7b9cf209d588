import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from processes import eventually
from razbor import Client
from razbor.contracts.errors import ConflictError, InputError, NotFoundError
from samples import OPTIONS, requests

EVERY_ROW = {"min_confidence": 1}


@pytest.fixture
def waiting(client, new_task):
    """Makes a job whose rows all wait for a person, and returns it with its task's name."""

    def make(count, review=EVERY_ROW):
        task = new_task(review=review)
        job = client.submit(
            task, [row | {"район": "Север"} for row in requests(count, seed=uuid.uuid4().hex)]
        )
        job.wait()
        return job, task.name

    return make


def test_an_answer_becomes_the_rows_result_and_a_label(client, waiting):
    job, task = waiting(1)
    (review,) = client.reviews.claim("first", task)
    shares = [option.probability for option in review.options]
    assert (shares, review.options[0].key) == (sorted(shares, reverse=True), review.choice)
    assert review.columns["район"] == "Север"
    with pytest.raises(InputError, match="roads, heating, waste, none"):
        client.reviews.answer(review.id, review.token, "газ")
    assert client.reviews.answer(review.id, review.token, "Отопление") == "heating"
    (result,) = job.results()
    assert (result.status, result.answer, result.choice) == ("reviewed", "heating", review.choice)
    assert client.report(task).task.labels == 1


def test_the_same_answer_may_be_sent_twice_but_not_another(client, waiting):
    _, task = waiting(1)
    (review,) = client.reviews.claim("first", task)
    for _ in range(2):
        client.reviews.answer(review.id, review.token, "none")
    with pytest.raises(ConflictError, match="already answered"):
        client.reviews.answer(review.id, review.token, "roads")
    assert [event.type for event in client.history(review.row_id)] == ["review", "reviewed"]


def test_twenty_claims_on_ten_reviews_give_each_to_one_person(client, waiting):
    _, task = waiting(10)
    with ThreadPoolExecutor(20) as pool:
        claims = list(pool.map(lambda number: client.reviews.claim(f"person {number}", task), range(20)))
    ids = [review.id for claim in claims for review in claim]
    assert len(ids) == len(set(ids)) == 10


def test_an_abandoned_review_returns_and_the_late_answer_is_a_conflict(client, shared_settings, waiting):
    job, task = waiting(1)
    with Client(shared_settings.model_copy(update={"review_seconds": 2})) as hasty:
        (abandoned,) = hasty.reviews.claim("first", task)
    assert (client.reviews.depth(task).held, client.reviews.claim("second", task)) == (1, [])
    (taken,) = eventually(lambda: client.reviews.claim("second", task))
    client.reviews.answer(taken.id, taken.token, "waste")
    with pytest.raises(ConflictError, match="no longer yours"):
        client.reviews.answer(abandoned.id, abandoned.token, "roads")
    assert job.results()[0].answer == "waste"


def test_a_skipped_review_goes_to_others_first(client, waiting):
    _, task = waiting(2)
    (skipped,) = client.reviews.claim("first", task)
    client.reviews.skip(skipped.id, skipped.token)
    (other,) = client.reviews.claim("first", task)
    assert other.id != skipped.id
    (second,) = client.reviews.claim("second", task)
    client.reviews.release(second.id, second.token)
    assert [second.id] == [review.id for review in client.reviews.claim("first", task)] == [skipped.id]


def test_undo_takes_back_the_answer_and_its_label(client, waiting):
    job, task = waiting(1)
    (review,) = client.reviews.claim("first", task)
    client.reviews.answer(review.id, review.token, "roads")
    client.reviews.undo(review.id, review.token)
    assert (job.results()[0].status, job.results()[0].answer, client.report(task).task.labels) == (
        "review",
        None,
        0,
    )
    assert client.reviews.claim("second", task) == []
    client.reviews.answer(review.id, review.token, "waste")
    history = [
        (event.revision, event.type, event.answer, event.by) for event in client.history(review.row_id)
    ]
    assert history == [
        (1, "review", None, None),
        (2, "reviewed", "roads", "first"),
        (3, "undone", None, "first"),
        (4, "reviewed", "waste", "first"),
    ]


def test_urgent_rows_come_first_and_then_the_interactive_lane(client, new_task):
    task = new_task(options=None, review=EVERY_ROW | {"always": ["waste"]})
    rows = [row | {"options": OPTIONS if n % 2 else ["да", "нет"]} for n, row in enumerate(requests(60))]
    bulk = client.submit(task, rows[:40], lane="bulk")
    bulk.wait()
    interactive = client.submit(task, rows[40:], lane="interactive")
    interactive.wait()
    served = client.reviews.claim("first", task.name, 100)
    places = [(review.reason != "urgent", review.job != interactive.id) for review in served]
    assert places == sorted(places)
    assert len(set(places)) == 4
    urgent = [review for review in served if review.reason == "urgent" and review.job == bulk.id]
    shares = [
        next(option.probability for option in review.options if option.key == "waste") for review in urgent
    ]
    assert shares == sorted(shares, reverse=True)


def test_an_uncalibrated_task_is_served_in_random_order_and_every_answer_is_fair(client, waiting):
    _, task = waiting(40, review={})
    served = client.reviews.claim("first", task, 10)
    assert [review.position for review in served] != list(range(10))
    for review in served:
        client.reviews.answer(review.id, review.token, "roads")
    assert client.report(task).task.fair_labels == 10


def test_an_audit_comes_early_and_hides_the_models_choice(client, waiting):
    _, task = waiting(60, review=EVERY_ROW | {"audit": 0.3})
    served = client.reviews.claim("first", task, 60)
    reasons = [review.reason for review in served]
    assert reasons == sorted(reasons)
    audit, unsure = served[0], served[-1]
    assert (audit.reason, audit.choice, audit.confidence) == ("audit", None, None)
    assert [(option.key, option.probability) for option in audit.options] == [(key, None) for key in OPTIONS]
    for review in (audit, unsure):
        client.reviews.answer(review.id, review.token, "roads")
    status = client.report(task).task
    assert (status.labels, status.fair_labels) == (2, 1)


def test_a_correction_replaces_the_answer_and_trains_without_setting_thresholds(client, waiting):
    job, task = waiting(1, review={"min_confidence": 0})
    (before,) = job.results()
    right = next(key for key in OPTIONS if key != before.choice)
    for _ in range(2):
        event = client.correct(before.id, right, by="roads department")
    assert (event.type, event.revision, event.by) == ("corrected", 2, "roads department")
    (after,) = job.results()
    assert (after.status, after.answer, after.choice) == ("reviewed", right, before.choice)
    status = client.report(task).task
    assert (status.labels, status.fair_labels) == (1, 0)


def test_a_row_sent_back_for_review_loses_its_answer_until_a_person_gives_one(client, waiting):
    job, task = waiting(1)
    (first,) = client.reviews.claim("first", task)
    client.reviews.answer(first.id, first.token, "roads")
    client.correct(first.row_id)
    assert (job.results()[0].reason, job.results()[0].answer) == ("returned", None)
    with pytest.raises(ConflictError):
        client.reviews.undo(first.id, first.token)
    (second,) = client.reviews.claim("second", task)
    client.reviews.answer(second.id, second.token, "waste")
    assert [event.answer for event in client.history(first.row_id)] == [None, "roads", None, "waste"]


def test_a_correction_never_guesses_between_rows_with_one_id(client, new_task):
    row = {"id": uuid.uuid4().hex, "text": "яма"}
    once, twice = client.submit(new_task(), [row]), client.submit(new_task(), [row, row])
    once.wait()
    twice.wait()
    for narrowed in ({}, {"job": twice.id}):
        with pytest.raises(ConflictError, match="Several rows"):
            client.correct(row["id"], "none", **narrowed)
    client.correct(row["id"], "none", job=twice.id, position=1)
    assert [result.answer == "none" for result in once.results() + twice.results()] == [False, False, True]
    with pytest.raises(NotFoundError):
        client.correct("absent", "none")


def test_the_feed_resumes_from_its_cursor_and_can_follow_one_task(client, waiting):
    job, task = waiting(25)
    waiting(3)
    events, cursor = [], 0
    while (page := client.feed(cursor, limit=10, task=task)).events:
        events, cursor = events + page.events, page.cursor
    assert [(event.job, event.position) for event in events] == [(job.id, position) for position in range(25)]
    (review,) = client.reviews.claim("first", task)
    with ThreadPoolExecutor(1) as pool:
        polled = pool.submit(client.feed, cursor, task=task, wait=30)
        client.reviews.answer(review.id, review.token, "roads")
        assert [(event.type, event.id) for event in polled.result().events] == [("reviewed", review.row_id)]
    with pytest.raises(InputError, match="past the feed's end"):
        client.feed(10**12)
