"""One review for each request, and corrections of one question."""

import pytest

from forms.city import ACCEPT, ASK, claimed, filled, form, states, truth
from razbor.contracts.errors import ConflictError, InputError
from samples import requests

ROW = {"id": "17", "text": "ремонт дорог, благоустройство"}


@pytest.fixture
def asked(client):
    """A row with its topic accepted, and two questions open."""
    task = form(ASK, reviews={"topic": ACCEPT})
    job = client.submit(task, [ROW])
    job.wait()
    return task, job


def events(client, job):
    return [(own.question, own.type, own.answer) for own in client.history("17", job=job.id)]


def test_one_card_shows_the_accepted_answers_and_asks_the_open_ones(client, asked):
    task, job = asked
    (review,) = client.reviews.claim("clerk", task.name, 5)
    assert {name: (own.status, own.answer) for name, own in review.questions.items()} == {
        "topic": ("accepted", "roads"),
        "department": ("review", None),
        "crew": ("review", None),
    }
    given = {"topic": "roads", "Department": "Благоустройство", "crew": "south"}
    for _ in range(2):
        recorded = client.reviews.answer(review.id, review.token, given)
    (result,) = job.results()
    assert recorded == result.answer == {"topic": "roads", "department": "streets", "crew": "south"}
    assert (result.status, *states(result).values()) == ("reviewed", "accepted", "reviewed", "reviewed")
    assert events(client, job)[3:] == [("department", "reviewed", "streets"), ("crew", "reviewed", "south")]
    assert client.reviews.depth(task.name).waiting == 0
    with pytest.raises(ConflictError, match="already answered"):
        client.reviews.answer(review.id, review.token, {"crew": "north"})


def test_a_changed_answer_is_a_correction_and_an_undo_takes_the_whole_card_back(client, asked):
    task, job = asked
    review = claimed(client, task)
    client.reviews.answer(review.id, review.token, {"topic": "waste", "crew": "south"})
    assert ("topic", "corrected", "waste") in events(client, job)
    assert client.reviews.claim("other", task.name) == []
    assert client.reviews.answer(review.id, review.token, "housing") == {"department": "housing"}
    assert client.reviews.undo(review.id, review.token).questions == review.questions
    (result,) = job.results()
    assert (result.questions["topic"].answer, *states(result).values()) == (
        "roads",
        "accepted",
        "review",
        "review",
    )
    assert client.report(task.name).task.labels == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("south", "which question"),
        ({}, "which question"),
        ({"brigade": "south"}, "no question 'brigade'"),
        ({"department": "streets", "crew": "west"}, "answers to 'crew'"),
        ({"crew": None}, "answers to 'crew'"),
    ],
)
def test_a_wrong_answer_stores_none_of_the_card(client, asked, given, message):
    task, job = asked
    review = claimed(client, task)
    with pytest.raises(InputError, match=message):
        client.reviews.answer(review.id, review.token, given)
    assert len(events(client, job)) == 3


def test_one_question_is_corrected_or_sent_back_alone(client):
    task = form()
    job = client.submit(task, [ROW])
    job.wait()
    event = client.correct("17", "topic=waste", job=job.id)
    assert (event.question, event.answer, event.former) == ("topic", "waste", "roads")
    client.correct("17", question="crew", comment="не наш район", job=job.id)
    review = claimed(client, task)
    assert (review.reason, review.comment) == ("returned", "не наш район")
    assert [own.status for own in review.questions.values()] == ["reviewed", "accepted", "review"]
    client.correct("17", "north", question="crew", job=job.id)
    assert client.reviews.depth(task.name).waiting == 0
    client.correct("17", job=job.id)
    assert set(states(job.results()[0]).values()) == {"review"}


def test_a_cancel_and_a_retry_leave_what_was_accepted(client, asked):
    task, job = asked
    job.cancel()
    assert list(states(job.results()[0]).values()) == ["accepted", "cancelled", "cancelled"]
    assert job.retry() == 1
    assert list(states(job.results(wait=True)[0]).values()) == ["accepted", "review", "review"]
    assert [own for own in events(client, job) if own[0] == "topic"] == [("topic", "accepted", "roads")]
    assert claimed(client, task).row_id == "17"


def test_an_answer_ranks_the_other_questions_at_once(client):
    task = form(ASK)
    client.learn(task, filled(200, vague=0.5))
    client.submit(task, filled(1, seed=1, vague=1)).wait()
    review = claimed(client, task)
    for topic, department in (("heating", "housing"), ("roads", "streets")):
        ranked = client.reviews.rerank(review.id, review.token, {"topic": topic}).questions["department"]
        assert (ranked.choice, ranked.options[0].key, ranked.confidence > 0.9) == (
            department,
            department,
            True,
        )
    assert client.reviews.renew(review.id, review.token).questions == review.questions
    client.reviews.answer(review.id, review.token, {"topic": "heating"})
    assert client.reviews.renew(review.id, review.token).questions["department"].choice == "housing"


def test_a_blind_question_hides_the_accepted_answers_that_would_hint_at_it(client):
    task = form(reviews={"department": {"max_error": 0.05, "audit": 1}})
    client.learn(task, filled(200, vague=0.3))
    client.submit(task, filled(1, seed=1)).wait()
    review = claimed(client, task)
    topic, department, crew = review.questions.values()
    assert (department.blind, topic.status, topic.answer, topic.choice) == (True, "accepted", None, None)
    assert {option.probability for option in topic.options + department.options} == {None}
    assert crew.answer is not None
    assert client.reviews.similar(review.id, review.token) == []


def answer_truly(client, task, count, **wrong):
    for review in client.reviews.claim("clerk", task.name, count):
        still_open = [name for name, own in review.questions.items() if own.status == "review"]
        answers = truth(review.columns) | wrong
        client.reviews.answer(review.id, review.token, {name: answers[name] for name in still_open})
    client.catch_up(task.name)


def test_reviews_teach_every_question_and_spare_people_those_that_are_learned(client):
    task = form({"max_error": 0.1, "audit": 0})
    job = client.submit(task, filled(200))
    job.wait()
    answer_truly(client, task, 100)
    waiting = [states(own) for own in job.results(wait=True) if own.status == "review"]
    assert len(waiting) == client.reviews.depth(task.name).waiting == 100
    assert (
        sum(own == {"topic": "accepted", "department": "accepted", "crew": "review"} for own in waiting) > 70
    )


def test_bad_audits_of_one_question_recall_that_question_alone(client):
    task = form({"max_error": 0.05, "audit": 0.4}, reads=["Район"])
    client.learn(task, filled(300))
    job = client.submit(task, filled(90, seed=1))
    job.wait()
    answer_truly(client, task, 25, crew="none")
    recalled = {
        name
        for own in job.results(wait=True)
        for name, said in own.questions.items()
        if said.reason == "recalled"
    }
    assert recalled == {"crew"}
    assert job.status().questions["topic"]["accepted"] > 20


def test_rows_that_one_question_makes_urgent_are_no_fair_sample_for_the_others(client):
    task = form({"max_error": 0.05}, reviews={"topic": {"watch": ["пожар"]}})
    fires = [row | {"text": f"пожар {row['text']}"} for row in filled(10, seed=1)]
    client.submit(task, fires + filled(100)).wait()
    answer_truly(client, task, 10)
    questions = client.report(task.name).task.questions.values()
    assert {(own.labels, own.fair_labels) for own in questions} == {(10, 0)}


def test_a_blind_question_stays_blind_while_its_answer_can_be_undone(client):
    task = form({"max_error": 0.05})
    client.submit(task, [ROW]).wait()
    review = claimed(client, task)
    client.reviews.answer(review.id, review.token, {"topic": "waste"})
    topic = client.reviews.renew(review.id, review.token).questions["topic"]
    assert (topic.answer, topic.choice, topic.options[0].probability) == ("waste", None, None)


def test_every_comment_reaches_the_reviewer_or_is_refused(client):
    task = form()
    job = client.submit(task, [ROW])
    job.wait()
    for question, comment in (("topic", "не дорога"), ("crew", "не наш район"), ("crew", "не наш район")):
        client.correct("17", question=question, comment=comment, job=job.id)
    with pytest.raises(ConflictError, match="comment was not stored"):
        client.correct("17", question="crew", comment="и ещё", job=job.id)
    assert claimed(client, task).comment == "не дорога\nне наш район"


def test_a_question_that_gets_its_threshold_later_is_held_with_the_rest_of_an_unlike_job(client):
    task, history = form({"max_error": 0.05}), filled(300)
    client.learn(task, [row | {"department": ""} for row in history])
    odd = [{"text": f"{row['text']} яма асфальт"} for row in requests(100, seed=2, keys=("lifts",))]
    job = client.submit(task, odd + filled(200, seed=1))
    job.wait()
    client.learn(task, history)
    assert client.report(task.name).task.questions["department"].threshold is not None
    assert {own.questions["department"].status for own in job.results(wait=True)} == {"review"}
