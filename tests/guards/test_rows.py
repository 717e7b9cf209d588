"""Single rows that a threshold alone would get wrong."""

import csv
from pathlib import Path

import pytest

from guards.office import NO_AUDITS, WITH_LIFTS, accepted
from razbor.client.definitions import task_from
from razbor.contracts.errors import InputError
from razbor.reports.page import report_page
from samples import requests

EXAMPLE = Path(__file__).parents[2] / "examples" / "city-requests"
MENTIONS = ("P.S. Очень пахнет газом.", "а ещё у нас утечка газа", "Рядом пробили газовую трубу!")


@pytest.fixture(scope="module")
def city(client):
    """The example task on four fifths of its history, and long calm texts made of the rest."""
    task = task_from(EXAMPLE / "task.yaml").model_copy(update={"name": "city", "model": None})
    with (EXAMPLE / "history.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    held = sorted((row for row in rows[::5] if row["label"] != "gas"), key=lambda row: row["label"])
    client.learn(task, [row for row in rows if row not in held])
    return [[row["text"] for row in held[start : start + 4]] for start in range(0, len(held) - 3, 4)]


def test_an_emergency_is_urgent_wherever_it_stands_in_another_complaint(client, city):
    texts = [
        " ".join([*parts[:at], mention, *parts[at:]])
        for parts in city
        for at, mention in zip((4, 0, 2), MENTIONS, strict=True)
    ]
    job = client.submit("city", texts)
    assert {result.reason for result in job.results(wait=True)} == {"urgent"}
    assert all("газ" in review.passage for review in client.reviews.claim("clerk", "city", 100))
    calm = client.submit("city", [" ".join(parts) for parts in city]).results(wait=True)
    assert sum(result.reason == "urgent" for result in calm) <= 0.2 * len(calm)


def test_the_example_watches_for_emergencies_that_no_option_covers(client, city):
    results = client.submit("city", ["Пожар во дворе", "У газона человек без сознания"]).results(wait=True)
    assert [result.reason for result in results] == ["urgent", "urgent"]


def test_watched_words_need_no_labels_and_hold_under_any_policy(client, new_task):
    task = new_task(review={"min_confidence": 0, "watch": "пожар"})
    results = client.submit(task, ["Яма осталась после пожара", "Яма на пожарном проезде"]).results(wait=True)
    assert [result.reason for result in results] == ["urgent", None]
    assert client.reviews.claim("clerk", task.name)[0].passage == "пожара"
    with pytest.raises(InputError, match="read as one phrase"):
        task_from({"review": {"watch": "пожар, взрыв"}})


def test_a_text_like_no_label_is_unfamiliar(client, new_task):
    task = new_task(review=NO_AUDITS)
    client.learn(task, requests(200))
    foreign = client.submit(task, requests(40, seed=1, keys=("none",))).results(wait=True)
    assert sum(result.reason == "unfamiliar" for result in foreign) >= 36
    assert accepted(client.submit(task, requests(90, seed=2)).results(wait=True))[0] > 0.85


def test_a_labelled_text_is_accepted_more_often_than_an_unseen_one_and_needs_no_refit(client, new_task):
    task, history = new_task(review=NO_AUDITS), requests(300, vague=0.3)
    client.learn(task, history)
    known, unseen = (
        accepted(client.submit(task, rows).results(wait=True))
        for rows in (history, requests(300, seed=1, vague=0.3))
    )
    assert known[0] > unseen[0]
    assert known[1] <= 0.05

    row = {"id": task.name, "text": "асфальт яма тротуар"}
    first = client.submit(task, [row])
    assert first.results(wait=True)[0].answer == "roads"
    client.correct(task.name, "waste")
    (again,) = client.submit(task, [row | {"text": "Асфальт, яма, тротуар!"}]).results(wait=True)
    assert (again.choice, again.calibration) == ("waste", 1)


def test_an_option_that_is_often_wrong_is_not_accepted_inside_a_good_total(client, new_task):
    task, lifts = new_task(options=WITH_LIFTS, review=NO_AUDITS), requests(50, seed=1, keys=("lifts",))
    muddled = [
        row | {"label": ("roads", "waste")[number % 2]} if number % 5 < 2 else row
        for number, row in enumerate(lifts)
    ]
    client.learn(task, requests(900) + muddled)
    report = client.report(task.name)
    assert report.calibration.unreliable == ["lifts"]
    assert "Not accepted alone: lifts" in report.task.advice
    assert "not accepted alone" in report_page(report, "en")
    results = client.submit(task, requests(80, seed=2, keys=tuple(WITH_LIFTS))).results(wait=True)
    assert {result.answer for result in results} == {None, "roads", "heating", "waste"}


def test_with_too_few_labels_for_a_watch_each_sentence_is_decided(client, new_task):
    task = new_task(review={"min_confidence": 0, "always": ["waste"]})
    client.learn(
        task,
        requests(8, keys=("roads",))
        + requests(8, seed=1, keys=("heating",))
        + requests(12, seed=2, keys=("waste",)),
    )
    calm = "Яма, асфальт, дорога. Тротуар, разметка, бордюр. " * 20
    results = client.submit(task, [calm, f"{calm} Мусор, контейнер, свалка."]).results(wait=True)
    assert [result.reason for result in results] == [None, "urgent"]
