"""Trees and long lists, on arrays."""

from dataclasses import replace

import numpy as np
import pytest

from deciding.made_up import Topics
from razbor.deciding.inputs import OptionWords, leading
from razbor.deciding.options import fitting, signals, stacker
from razbor.deciding.options.blend import within_shortlist
from razbor.deciding.options.classifier import Classifier
from razbor.deciding.options.temperature import Temperature
from razbor.deciding.text import duplicates, ngrams

LEAVES, BRANCHES = 12, 3
PARENTS = np.arange(LEAVES) % BRANCHES
MEMBERS = np.eye(BRANCHES)[PARENTS]


def fitted(rows, answers, options, score=None, **more):
    fair = np.ones(len(answers), bool)
    return fitting.fit(
        rows.texts, answers, fair, options, score, shipped=Temperature(1.0), exact=False, **more
    )


def as_tree(options):
    paths = [[LEAVES + parent, leaf] for leaf, parent in enumerate(PARENTS)]
    paths += [[LEAVES + branch] * 2 for branch in range(BRANCHES)]
    words = (*options.words, *(f"раздел {branch}" for branch in range(BRANCHES)))
    return OptionWords(words, None, False, BRANCHES, np.array(paths))


@pytest.fixture(params=["landmarks", "prototypes"])
def either_signals(request, monkeypatch):
    if request.param == "prototypes":
        monkeypatch.setattr(signals, "COEFFICIENTS", 0)


def test_labels_of_branches_teach_as_well_as_in_a_flat_list_and_make_no_leaf_sure(either_signals):
    topics = Topics(LEAVES, embedder=False)
    rows, new, tree = topics.rows(400), topics.rows(600), as_tree(topics.options)
    flat = fitted(rows, PARENTS[rows.answers], OptionWords(tree.words[LEAVES:], None, False))
    fit = fitted(rows, LEAVES + PARENTS[rows.answers], tree)
    said = new.predicted_by(Classifier.from_bytes(fit.classifier.to_bytes())).probabilities
    by_branch, truth = said @ MEMBERS, PARENTS[new.answers]
    accuracy = np.mean(by_branch.argmax(axis=1) == truth)
    assert accuracy > np.mean(new.predicted_by(flat.classifier).probabilities.argmax(axis=1) == truth) - 0.03
    assert by_branch.max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)
    assert max(said.max(), fit.probabilities.max()) <= 0.5


def test_a_cross_encoder_is_weighed_by_labels_of_branches_too():
    topics = Topics(LEAVES, clarity=0, lead=4, embedder=False)
    rows, new = topics.rows(100), topics.rows(300)
    answers = np.where(np.arange(100) < 5, LEAVES + BRANCHES, LEAVES + PARENTS[rows.answers])
    said = new.predicted_by(
        fitted(rows, answers, as_tree(topics.options), rows.score).classifier
    ).probabilities
    assert np.mean((said[:, :LEAVES] @ MEMBERS).argmax(axis=1) == PARENTS[new.answers]) > 0.9


def test_prototypes_foretell_their_own_accuracy_and_confidence(monkeypatch):
    monkeypatch.setattr(signals, "COEFFICIENTS", 0)
    monkeypatch.setattr(stacker, "FITTED_CELLS", 40 * 300)
    topics = Topics(40)
    rows, new = topics.rows(900, among=np.arange(41)), topics.rows(1500, among=np.arange(41))
    fit = fitted(rows, rows.answers, topics.options)
    assert fit.classifier.signals.voters is not None and fit.classifier.outcomes == 41
    accuracy = new.accuracy(Classifier.from_bytes(fit.classifier.to_bytes()))
    assert accuracy > 0.75
    assert np.mean(fit.probabilities.argmax(axis=1) == rows.answers[fit.rows]) == pytest.approx(
        accuracy, abs=0.05
    )
    assert accuracy - 0.08 < fit.probabilities.max(axis=1).mean() < accuracy + 0.02


@pytest.mark.parametrize("labels", [1, 150])
def test_no_row_has_more_pairs_scored_than_the_bound(labels):
    topics = Topics(60, clarity=0.3, lead=4, embedder=False)
    rows, new = topics.rows(labels), topics.rows(200)
    classifier = fitted(rows, rows.answers, topics.options, rows.score, most_pairs=12).classifier
    said = new.predicted_by(Classifier.from_bytes(classifier.to_bytes()))
    assert rows.asked.sum(axis=1).max() <= 12 >= new.asked.sum(axis=1).max() > 0
    assert "exact" not in said.paths and (said.probabilities > 0).all()
    assert new.accuracy(classifier) > new.accuracy(replace(classifier, blend=None))


def test_a_shortlist_gets_no_more_than_the_likeness_that_chose_it_gave():
    said = within_shortlist(np.array([[50, 0, -np.inf, -np.inf]]), np.log([[0.3, 0.3, 0.25, 0.15]]))
    assert said[0] == pytest.approx([0.6, 0, 0.25, 0.15])


def test_the_leading_columns_of_a_wide_table_are_those_of_a_sort():
    values = np.random.default_rng(0).random((5, 3_000))
    assert np.array_equal(leading(values, 10), np.argsort(-values, axis=1)[:, :10])


def test_repeats_are_found_across_the_parts_of_a_long_history(monkeypatch):
    texts = Topics(5, clarity=0, embedder=False).rows(100).texts.texts
    texts = [*texts, *(f"Добрый день! {text}" for text in texts[:50]), *texts[50:]]
    for module, name in ((duplicates, "CHUNK"), (duplicates, "TILE"), (ngrams, "_COUNTED_AT_ONCE")):
        monkeypatch.setattr(module, name, 32)
    counts = ngrams.count_ngrams(texts)
    groups = duplicates.find_leaders(texts, ngrams.weigh(counts, ngrams.rarity(counts)))
    assert np.array_equal(groups[100:], groups[:100]) and len(set(groups)) > 80
