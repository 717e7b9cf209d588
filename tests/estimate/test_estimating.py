import json
import re
from datetime import date, timedelta

import pytest
import yaml

import razbor
from processes import razbor as command
from razbor import RazborError, Task
from razbor.contracts.estimate import Estimate
from razbor.reports.page import estimate_page
from razbor.scoring.embedder import MeanEmbedder
from samples import OPTIONS, requests
from trees.forest import TREE, in_tree

NO_MODELS = {"model": "none", "embedder": "none"}
SIDES = {"n": "<b>север</b>", "s": "юг"}
FORM = {
    "name": "estimated form",
    **NO_MODELS,
    "questions": {"topic": {"options": TREE}, "side": {"options": SIDES}},
}


def flat(**fields):
    return Task(**{"name": "estimated", "options": OPTIONS, **NO_MODELS} | fields)


def form_rows(count, seed=0):
    """Two rows in three say their side."""
    rows = []
    for number, row in enumerate(in_tree(count, seed=seed)):
        side = "ns"[number // 3 % 2]
        cue = {"n": " северный район", "s": " южная окраина"}[side] if number % 3 else ""
        rows.append({"text": row["text"] + cue, "topic": row["label"], "side": side})
    return rows


@pytest.fixture
def estimate(shared_settings):
    return lambda *given, **options: razbor.estimate(*given, settings=shared_settings, **options)


@pytest.fixture(scope="module")
def of_form(shared_settings):
    return razbor.estimate(FORM, form_rows(600), volume=3_600, seconds=100, settings=shared_settings)


def test_the_estimate_is_the_report_of_the_real_fit_and_near_what_is_then_accepted(client, of_form):
    client.learn(FORM, form_rows(600))
    stored = client.report(FORM["name"]).rates
    assert [(own.max_error, own.accepted, own.questions) for own in of_form.rates] == [
        (own.max_error, own.accepted, own.questions) for own in stored
    ]
    job = client.submit(FORM["name"], form_rows(1_000, seed=1))
    job.wait()
    accepted = [result.status == "accepted" for result in job.results()]
    assert sum(accepted) / len(accepted) == pytest.approx(of_form.as_written.at_first.alone, abs=0.08)


def test_a_stored_tasks_name_stands_for_its_definition_and_gains_no_label(client, estimate):
    client.task(flat(name="named"))
    assert estimate("named", requests(90)).rates == estimate(flat(), requests(90)).rates
    assert client.report("named").task.labels == 0


def test_a_whole_row_needs_every_question_and_a_branch_is_easier_than_a_leaf(of_form):
    assert [own.max_error for own in of_form.rates] == [0.02, 0.05, 0.1]
    rate = of_form.rates[1]
    topic, side = rate.questions.values()
    assert (topic.accepted, side.accepted) == pytest.approx((0.6, 0.67), abs=0.1)
    assert rate.accepted == pytest.approx(topic.accepted * side.accepted, abs=0.06)
    assert topic.levels == [pytest.approx(0.96, abs=0.02), topic.accepted]


def test_audits_save_no_hours(of_form):
    own = of_form.as_written
    assert (own.max_error, own.accepted) == (0.05, of_form.rates[1].accepted)
    assert (own.at_first.hours, own.later.hours) == pytest.approx(
        (own.accepted * 90, own.accepted * 98), abs=0.01
    )


def test_growth_ends_at_the_estimate_and_starts_lower(of_form):
    assert [own.labels for own in of_form.growth] == [150, 300, 600]
    strictest = [own.rates[0].accepted for own in of_form.growth]
    assert strictest[0] < strictest[-1] == of_form.rates[0].accepted


def test_the_worst_option_is_the_one_that_reads_like_another(estimate):
    rows = requests(300)
    for row in [row for row in rows if row["label"] == "roads"][:20]:
        row["label"] = "lifts"
    (question,) = estimate(flat(options=OPTIONS | {"lifts": "лифты"}), rows).questions
    worst = question.worst_options[0]
    assert (worst.option, worst.title, worst.rows, worst.taken_for) == ("lifts", "лифты", 20, "ремонт дорог")


def test_old_labels_and_watched_rows_are_not_counted_as_accepted(estimate):
    rows = requests(300)
    assert estimate(flat(), rows).as_written.accepted > 0.9
    watched = sum("яма" in row["text"].split() for row in rows) / len(rows)
    assert estimate(flat(review={"watch": ["яма"]}), rows).as_written.accepted <= 1 - watched
    old = estimate(flat(), [row | {"date": str(date.today() - timedelta(days=400))} for row in rows])
    assert [own.accepted for own in old.rates] == [0, 0, 0]
    assert "over a year old (300)" in estimate_page(old, "en")


def test_a_history_whose_errors_rose_is_judged_by_its_later_part(estimate):
    rows = requests(1_500)
    for number, row in enumerate(rows):
        row["date"] = str(date.today() - timedelta(days=150 - number // 10))
        if number >= 1_350 and number % 3 == 0:
            row["label"] = "waste" if row["label"] == "roads" else "roads"
    found = estimate(flat(), rows)
    assert 12 <= (date.today() - found.questions[0].fair_since).days <= 20
    assert found.as_written.accepted < 0.5


@pytest.mark.parametrize("count", [1, 30])
def test_too_few_labels_accept_nothing_and_say_how_many_it_takes(estimate, count):
    found = estimate(flat(), requests(count))
    assert (found.as_written.accepted, found.growth) == (0, [])
    assert f"Too few examples to test on: {count}. To vouch for" in estimate_page(found, "en")


def test_a_rate_that_accepts_nothing_is_followed_by_one_that_does(estimate):
    page = estimate_page(estimate(flat(review={"max_error": 0.02}), requests(80)), "en")
    assert re.search(
        "2% of its answers wrong, razbor could not yet[^<]+5% of its answers wrong, razbor would", page
    )


def test_a_question_with_no_labels_leaves_every_row_to_a_person(estimate):
    found = estimate(FORM, [row | {"side": ""} for row in form_rows(200)])
    assert found.rates[2].accepted == 0 < found.rates[2].questions["topic"].accepted
    assert "side: The file has no answers" in estimate_page(found, "en")


def test_a_tasks_own_rules_are_estimated_beside_the_usual_rates(estimate):
    questions = {"topic": {"options": TREE, "review": {"max_error": 0.03, "depth": 1}}}
    questions["side"] = {"options": SIDES, "review": {"min_confidence": 0}}
    found = estimate(FORM | {"questions": questions}, form_rows(200))
    assert [own.max_error for own in found.rates] == [0.02, 0.03, 0.05, 0.1]
    own = found.as_written
    assert (own.max_error, own.questions["side"].accepted) == (None, 1)
    assert own.accepted == found.rates[1].questions["topic"].accepted > 0.9
    assert "as the task is set" in estimate_page(found, "en")


def test_models_are_compared_on_the_same_labels_and_each_text_is_embedded_once(
    estimate, tiny_model, tiny_embedder, monkeypatch
):
    embedded, embed, rows = [], MeanEmbedder.embed, requests(200, vague=0.2)
    monkeypatch.setattr(MeanEmbedder, "embed", lambda *given: embedded.extend(given[1]) or embed(*given))
    alone = estimate(flat(), rows, embedders=[tiny_embedder])
    assert (len(embedded), len(alone.growth), alone.comparison) == (200 + len(OPTIONS), 3, [])

    found = estimate(flat(), rows, models=["none", tiny_model], embedders=["none", tiny_embedder])
    assert [(own.model, own.embedder) for own in found.comparison] == [
        (model, embedder) for model in ("none", tiny_model) for embedder in ("none", tiny_embedder)
    ]
    assert [own.accepted for own in found.comparison[1].rates] == [own.accepted for own in alone.rates]
    assert [bool(own.texts_per_second) for own in found.comparison] == [False, True, False, True]
    assert [bool(own.pairs_per_second) for own in found.comparison] == [False, False, True, True]
    assert "Сравнение моделей" in estimate_page(found, "ru")


def test_rows_with_their_own_options_are_estimated_with_no_growth(estimate, tiny_model):
    rows = [row | {"options": OPTIONS} for row in requests(100)]
    found = estimate({"name": "own options", "model": tiny_model}, rows)
    assert (found.questions[0].method, found.questions[0].tested, found.growth) == ("temperature", 100, [])


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ({"name": "names", "type": "match"}, {}, "has the type match.*razbor report"),
        (flat(), {"models": ["none", "/no/such/model"]}, "no such folder.*--model none"),
        (flat(), {"embedders": ["/no/such/embedder"]}, "no such folder"),
        (flat(), {"seconds": float("nan")}, "seconds"),
        (flat(options={"roads": "дороги", "lifts": "лифты"}), {}, "unknown label.*--skip-unknown"),
    ],
)
def test_what_cannot_be_estimated_is_explained(estimate, task, options, message):
    with pytest.raises(RazborError, match=re.compile(message, re.DOTALL)):
        estimate(task, requests(20), **options)


def test_the_command_stores_nothing_and_writes_a_page_with_no_jargon(new_settings, of_form, tmp_path):
    settings, page = new_settings(), tmp_path / "page.html"
    (tmp_path / "task.yaml").write_text(yaml.safe_dump(FORM, sort_keys=False))
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, form_rows(600))))
    given = (
        "estimate",
        tmp_path / "rows.jsonl",
        "-t",
        tmp_path / "task.yaml",
        "--volume",
        3_600,
        "--seconds",
        100,
    )
    assert Estimate.model_validate_json(command(settings, *given, "--json").stdout).rates == of_form.rates

    printed = command(settings, *given, "-o", page).stdout
    assert re.search("Whole requests +" + " +".join(f"{own.accepted:.1%}" for own in of_form.rates), printed)
    assert f"That is {of_form.as_written.later.hours:.0f} of 100 hours a month." in printed
    assert not any(settings.home.iterdir())
    for text in (page.read_text(encoding="utf-8"), estimate_page(of_form, "ru")):
        assert not re.search(r"<script|<link|src=|href=|url\(|@import|<b>", text)
        assert not re.search(
            r"(?i)ECE\b|fold|threshold|calibrat|audit|порог|калибр", text.partition("<body>")[2]
        )
