from dataclasses import replace

import numpy as np
import pytest

from deciding.made_up import Rows, Topics
from razbor.contracts.errors import InputError
from razbor.deciding import metrics
from razbor.deciding.inputs import OptionWords, Texts
from razbor.deciding.options import fitting, signals
from razbor.deciding.options.fitting import fit_temperature_only
from razbor.deciding.options.temperature import Temperature
from razbor.deciding.promise.threshold import choose_threshold
from samples import requests


@pytest.mark.parametrize("embedder", [True, False])
def test_out_of_fold_output_foretells_new_rows(embedder):
    topics = Topics(6, embedder=embedder)
    labels, new = topics.rows(600), topics.rows(2000)
    fitted = topics.fit(labels)
    probabilities = new.predicted_by(fitted.classifier).probabilities
    wrong = probabilities.argmax(axis=1) != new.answers
    foretold = np.mean(fitted.probabilities.argmax(axis=1) == labels.answers[fitted.rows])
    assert fitted.classifier.needs_vectors == embedder
    assert metrics.accuracy(wrong) > 0.7
    assert foretold == pytest.approx(metrics.accuracy(wrong), abs=0.05)
    assert metrics.ece(probabilities.max(axis=1), wrong) < 0.05


def test_answers_that_cannot_be_learned_give_no_confidence():
    topics = Topics(3, clarity=0)
    labels = topics.rows(400)
    fitted = topics.fit(labels)
    wrong = fitted.probabilities.argmax(axis=1) != labels.answers[fitted.rows]
    assert metrics.accuracy(wrong) < 0.42
    assert choose_threshold(fitted.probabilities.max(axis=1), wrong, 0.2).value is None


@pytest.mark.parametrize("count", [1, 2, 3, 6, 12])
@pytest.mark.parametrize("exact", [False, True])
def test_a_handful_of_labels_does_not_spoil_a_good_scorer(count, exact):
    topics = Topics(5, clarity=0.1, lead=3.5)
    fitted = topics.fit(topics.rows(count), exact=exact)
    assert fitted.probabilities.sum(axis=1) == pytest.approx(np.ones(count))
    assert topics.rows(300).accuracy(fitted.classifier) > 0.9


def test_no_labels_is_a_clear_error():
    topics = Topics(3)
    with pytest.raises(InputError, match="no labels"):
        topics.fit(topics.rows(0))


def test_labels_that_all_have_one_answer_still_fit():
    topics = Topics(3)
    for answer in (0, 3):
        fitted = topics.fit(topics.rows(30, among=np.array([answer])))
        assert np.isfinite(topics.rows(20).predicted_by(fitted.classifier).probabilities).all()


def test_a_useless_scorer_is_not_asked_about_new_rows():
    topics = Topics(8)
    fitted, new = topics.fit(topics.rows(500)), topics.rows(50)
    assert set(new.predicted_by(fitted.classifier).paths) == {"signals"}
    assert not new.asked.any()


def test_the_cascade_keeps_the_exact_accuracy_with_few_pairs():
    topics = Topics(18, clarity=0.45, lead=2)
    labels, new = topics.rows(800), topics.rows(2000)
    cascade, exact = topics.fit(labels).classifier, topics.fit(labels, exact=True).classifier
    assert (cascade.method, exact.method) == ("cascade", "blend")
    assert set(new.predicted_by(cascade).paths) == {"signals", "shortlist"}
    assert new.asked.sum(axis=1).mean() < 3
    assert new.accuracy(cascade) > new.accuracy(exact) - 0.01
    assert new.asked.all()


def test_texts_that_say_nothing_leave_the_task_as_good_as_its_temperature():
    topics = Topics(10, clarity=0, lead=3)
    fitted, new = topics.fit(topics.rows(300)), topics.rows(2000)
    plain = np.mean(fitted.classifier.temperature.probabilities(new.scores).argmax(axis=1) == new.answers)
    assert new.accuracy(fitted.classifier) > plain - 0.01


def test_scores_that_were_not_asked_for_change_nothing():
    topics = Topics(18, lead=2)
    labels = topics.rows(400)
    strict = topics.fit(labels)
    labels.score = lambda wanted: labels.scores
    assert np.array_equal(topics.fit(labels).probabilities, strict.probabilities)


def test_two_hundred_options_cost_a_bounded_number_of_pairs():
    topics = Topics(200, clarity=0.5, lead=2)
    labels = topics.rows(800)
    fitted = topics.fit(labels)
    assert labels.asked.sum() < 15_000
    assert topics.rows(300).accuracy(fitted.classifier) > 0.7


def test_the_probe_mostly_stays_as_labels_arrive():
    topics = Topics(18)
    later = topics.rows(560)
    earlier = later.take(np.arange(400))
    topics.fit(earlier)
    topics.fit(later)
    assert (earlier.asked.all(axis=1) & later.asked[:400].all(axis=1)).sum() > 0.6 * earlier.asked.all(
        axis=1
    ).sum()


def test_fair_labels_are_judged_first_when_not_all_can_be(monkeypatch):
    monkeypatch.setattr(fitting, "JUDGING", (0, 100))
    topics = Topics(4, lead=1)
    fair = np.arange(300) >= 220
    fitted = topics.fit(topics.rows(300), fair=fair, exact=True)
    assert len(fitted.rows) == len(fitted.probabilities) == 100
    assert fair[fitted.rows].sum() == 80


def test_more_labels_than_landmarks_all_train(monkeypatch):
    monkeypatch.setattr(signals, "LANDMARKS", 150)
    monkeypatch.setattr(signals, "CHUNK", 256)
    topics = Topics(6)
    labels, new = topics.rows(1500), topics.rows(2000)
    fitted = topics.fit(labels)
    foretold = np.mean(fitted.probabilities.argmax(axis=1) == labels.answers[fitted.rows])
    assert foretold == pytest.approx(new.accuracy(fitted.classifier), abs=0.04)
    assert fitted.losses["signals"] < topics.fit(labels.take(np.arange(150))).losses["signals"]


def test_near_duplicates_are_judged_once_and_never_vouch_for_each_other():
    topics = Topics(3, clarity=0, embedder=False)
    few = topics.rows(30)
    copies = few.take(np.tile(np.arange(30), 10))
    texts = [
        text.upper() + "!" * (number // 30 % 3) + " " * number
        for number, text in enumerate(copies.texts.texts)
    ]
    fitted = topics.fit(Rows(Texts(texts, None), copies.answers, copies.scores))
    assert len(fitted.rows) == 30
    assert np.mean(fitted.probabilities.argmax(axis=1) == copies.answers[fitted.rows]) < 0.6


def test_a_shared_signature_does_not_make_texts_duplicates():
    topics = Topics(3, embedder=False)
    labels, signature = topics.rows(200), " ".join(Topics(9).words[-100:])
    signed = Texts([f"{text} {signature}" for text in labels.texts.texts], None)
    assert len(topics.fit(replace(labels, texts=signed)).rows) > 190


def test_none_of_these_is_learned_as_one_more_outcome():
    topics = Topics(4, clarity=0.6, lead=1.5)
    fitted = topics.fit(topics.rows(400, among=np.arange(5)))
    assert fitted.classifier.outcomes == fitted.probabilities.shape[1] == 5
    assert len(fitted.classifier.temperature.biases) == 4
    assert topics.rows(200, among=np.array([4])).accuracy(fitted.classifier) > 0.8


@pytest.mark.parametrize("lead", [0, 3])
def test_an_option_without_examples_stays_plausible_on_its_texts(lead):
    topics = Topics(8, clarity=0.6, lead=lead)
    classifier = topics.fit(topics.rows(700, among=np.arange(7))).classifier
    own, others = (
        topics.rows(300, among).predicted_by(classifier).probabilities[:, 7] >= 0.05
        for among in (np.array([7]), np.arange(7))
    )
    assert own.mean() > 0.85
    assert others.mean() < 0.1


def test_a_rare_option_is_found_among_a_dominant_one():
    topics = Topics(3, clarity=0.7)
    classifier = topics.fit(topics.rows(500, among=np.array([0] * 90 + [1] * 8 + [2] * 2))).classifier
    assert topics.rows(200, among=np.array([2])).accuracy(classifier) > 0.7


def test_the_order_of_a_scale_helps_when_neighbours_are_confused():
    losses = []
    for ordered in (False, True):
        topics = Topics(9, clarity=0.5, ordered=ordered)
        draws = [topics.rows(200) for _ in range(5)]
        blurred = [np.clip(own.answers + topics.rng.integers(-1, 2, 200), 0, 8) for own in draws]
        fits = (
            topics.fit(replace(own, answers=answers)) for own, answers in zip(draws, blurred, strict=True)
        )
        losses.append(np.mean([own.losses["signals"] for own in fits]))
    assert losses[1] < losses[0]


def test_rows_with_their_own_options_get_a_temperature():
    rng = np.random.default_rng(0)
    logits = np.where(np.arange(5) < rng.integers(2, 6, (3000, 1)), rng.normal(0, 2, (3000, 5)), -np.inf)
    answers = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    answers[:50] = -1
    fitted = fit_temperature_only(3 * logits, answers, Temperature(1.0))
    assert fitted.classifier.temperature.temperature == pytest.approx(3, rel=0.1)
    assert fitted.classifier.temperature.biases is None
    assert len(fitted.rows) == 3000
    assert (fitted.probabilities[np.isinf(logits)] == 0).all()


@pytest.mark.parametrize("counts", [(30, 30), (31, 29), (6,) * 10, (1,) * 20 + (40,)])
def test_the_counts_of_labels_do_not_give_a_held_out_answer_away(counts):
    """The answers are random, so nothing can do much better than the commonest."""
    answers, right = np.repeat(np.arange(len(counts)), counts), []
    options = OptionWords(tuple(f"бригада {number}" for number in range(len(counts))), None, ordered=False)
    for seed in range(20):
        texts = Texts([row["text"] for row in requests(len(answers), seed=seed)], None)
        fitted = fitting.fit(
            texts, answers, np.ones(len(answers), bool), options, None, shipped=Temperature(1.0), exact=False
        )
        right.append(np.mean(fitted.probabilities.argmax(axis=1) == answers[fitted.rows]))
    assert np.mean(right) < max(counts) / sum(counts) + 0.08
