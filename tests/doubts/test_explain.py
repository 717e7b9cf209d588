import json
import uuid

import pytest
from sqlalchemy import text

from completions import FIELDS, readings
from doubts.noise import PLAIN
from forms.city import filled, form
from guards.office import NO_AUDITS, answer
from processes import razbor
from razbor import Task
from razbor.contracts.errors import InputError
from razbor.kinds.options import weighing
from samples import OPTIONS, requests
from trees.forest import in_tree, tree_task


def explained(client, task, text, **cells):
    job = client.submit(task, [{"id": "asked", "text": text} | cells])
    job.wait()
    return client.explain("asked", job=job.id).questions


@pytest.fixture(scope="module")
def task(client):
    own = Task(name=f"why-{uuid.uuid4().hex[:8]}", options=OPTIONS, review=NO_AUDITS, **PLAIN)
    client.learn(own, requests(400, vague=0.3))
    return own


def test_an_accepted_row_has_its_threshold_its_neighbours_and_its_words(client, task):
    (own,) = explained(client, task, "Яма асфальт дорога бордюр мусор")
    threshold = client.report(task.name).task.threshold
    assert (own.status, own.answer, own.threshold, own.checks[0].cleared) == (
        "accepted",
        "roads",
        threshold,
        True,
    )
    assert f"{own.confidence:.3f}, clears the threshold of {threshold:.3f}" in own.why
    assert {word.words for word in own.words_for} == {"яма", "асфальт", "дорога", "бордюр"}
    assert own.words_against[0].words == "мусор"
    assert own.words_against[0].without > own.confidence > own.words_for[0].without
    assert [near.answer for near in own.nearest] == ["roads"] * 5


def test_an_unsure_row_says_why_it_went_to_review_and_who_answered(client, task):
    job = client.submit(task, [{"id": "unsure", "text": "котельная радиатор контейнер отходы"}])
    job.wait()
    client.correct("unsure", "waste", job=job.id, by="clerk")
    (own,) = client.explain("unsure", job=job.id).questions
    assert f"is under the threshold of {own.threshold:.3f}. Then clerk corrected it." in own.why
    assert "котельная радиатор контейнер отходы" not in [near.text for near in own.nearest]


def test_the_words_of_a_long_text_are_found_at_a_bounded_cost(client, task, monkeypatch):
    filler = " ".join(row["text"] for row in requests(400, seed=5, vague=1))
    read, leaving_out = [], weighing._leaving_out
    monkeypatch.setattr(weighing, "_leaving_out", lambda *given: read.append(leaving_out(*given)) or read[-1])
    (own,) = explained(client, task, f"{filler[:500]} {'котельная радиатор батареи ' * 4}{filler[500:900]}")
    assert own.words_for[0].words in ("котельная", "радиатор", "батареи")
    assert "most telling passages" in own.notes[0]
    explained(client, task, filler * 10)
    assert max(map(len, read)) <= 48


def test_a_row_keeps_its_own_threshold_when_its_calibration_is_replaced_and_erased(client, new_task):
    task = new_task(**PLAIN, review=NO_AUDITS)
    client.learn(task, requests(200, vague=0.3))
    (then,) = explained(client, task, "яма асфальт")
    client.learn(task, requests(100, seed=1, vague=0.3))
    client.purge(row_id="1-0", task=task.name)
    (now,) = client.explain("asked", task=task.name).questions
    assert now.threshold == then.threshold != client.report(task.name).task.threshold
    assert "no longer kept" in now.notes[0]
    assert {word.words for word in now.words_for} == {"яма", "асфальт"}


def test_a_row_that_waited_for_the_first_threshold_is_held_to_that_of_its_pool(client, new_task):
    task = new_task(**PLAIN, review=NO_AUDITS)
    job = client.submit(task, requests(200))
    job.wait()
    (waiting,) = client.explain("0-0", job=job.id).questions
    assert (waiting.threshold, waiting.nearest, "no threshold" in waiting.why) == (None, [], True)
    assert "blind" in waiting.notes[0]
    answer(client, task, 100)
    row = next(own for own in job.results(wait=True) if own.status == "accepted")
    (own,) = client.explain(row.id, job=job.id, words=False).questions
    assert (own.pool, own.checks[0].cleared, own.words_for) == (f"lane {job.status().lane}", True, [])


def test_with_no_labels_the_cross_encoder_is_asked_and_none_of_its_scores_are_kept(client, new_task):
    def scores():
        with client.session.database.transaction() as connection:
            return connection.scalar(text("SELECT count(*) FROM scores"))

    job = client.submit(new_task(), [{"id": "asked", "text": "яма во дворе"}])
    job.wait()
    before = scores()
    (own,) = client.explain("asked", job=job.id).questions
    assert (own.rule, own.threshold, own.calibration, own.notes) == ("min_confidence: 0", 0, None, [])
    assert scores() == before


def test_a_tree_has_a_check_for_each_level(client):
    task = tree_task({"depth": 1})
    client.learn(task, in_tree(400))
    (own,) = explained(client, task, "бабаба гугугу дедеде квартира подъезд")
    assert [(check.level, check.cleared, check.decides) for check in own.checks] == [
        (1, True, True),
        (2, False, False),
    ]
    assert (own.answer, own.checks[0].title, own.checks[1].confidence) == (
        "housing",
        "жильё",
        pytest.approx(own.confidence, abs=1e-5),
    )
    assert {word.words for word in own.words_for[:2]} == {"квартира", "подъезд"}


def test_a_form_explains_each_question_and_weighs_the_columns_that_it_reads(client, shared_settings):
    task = form(embedder="none", reads=["Район"])
    client.learn(task, filled(200))
    topic, _, crew = explained(client, task, "яма асфальт", Район="Московский")
    assert (topic.question, topic.answer, crew.words_for[0].words) == ("topic", "roads", "район: московский")
    with pytest.raises(InputError, match="topic, department, crew"):
        client.explain("asked", task=task.name, question="theme")
    command = ("explain", "asked", "--task", task.name)
    assert "Words for: район: московский" in razbor(shared_settings, *command).stdout
    printed = json.loads(razbor(shared_settings, *command, "--question", "crew", "--json").stdout)
    assert [own["answer"] for own in printed["questions"]] == ["south"]


def test_a_response_has_its_fields_and_a_name_its_candidates(client):
    fields = Task(name=uuid.uuid4().hex, type="extraction", fields=FIELDS, review={"min_confidence": 0})
    (own,) = explained(client, fields, "", response=readings(1)[0]["response"])
    assert (tuple(own.fields), own.checks[0].cleared, own.words_for) == (FIELDS, True, [])
    names = Task(name=uuid.uuid4().hex, type="match", review={"min_confidence": 0})
    client.registry.update(names, [{"id": key, "name": "Лесков Олег"} for key in "ab"])
    (own,) = explained(client, names, "Лесков Олег")
    assert (set(own.probabilities), "several entries fit" in own.why) == ({"a", "b", "none"}, True)


def test_a_row_that_is_queued_or_has_failed_says_so(client, quiet, new_task):
    job = quiet.submit(new_task(**PLAIN), [{"id": "asked", "text": "яма"}])
    assert quiet.explain("asked", job=job.id).questions[0].why == "It waits for a worker."
    assert explained(client, new_task(**PLAIN), "")[0].why.startswith("It failed: ")
