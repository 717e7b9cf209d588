import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from deciding.made_up import LETTERS, Topics
from razbor.deciding import metrics
from razbor.deciding.options.fitting import fit
from razbor.deciding.options.joining import FirstStage, Join, fit_joins
from razbor.deciding.options.links import Links
from razbor.deciding.options.temperature import Temperature
from razbor.deciding.packing import pack, unpack
from razbor.deciding.promise.threshold import choose_threshold
from razbor.deciding.softmax import log_softmax

LABELS, ROWS = 600, 3_000
OLD, NEW = slice(LABELS), slice(LABELS, None)
DISTRICTS = np.array(["Озёрный", "Заводской", "Старый город", "Приморский"])
THEMES = np.random.default_rng(1).integers(12, size=ROWS)
CATEGORIES = THEMES // 3


def opinions(answers, lead, seed=0):
    """The calibrated probabilities of a reader whose right answer leads by so many sigmas."""
    right = answers[:, None] == np.arange(answers.max() + 1)
    return np.exp(log_softmax(lead * (lead * right + np.random.default_rng(seed).normal(size=right.shape))))


def stage(answers, probabilities, labels=LABELS):
    rows = np.arange(labels)
    words = tuple(made_up_words(probabilities.shape[1], seed=9))
    return FirstStage(rows, answers[:labels], rows, rows, probabilities[:labels], words)


def made_up_words(count, seed):
    return ["".join(letters) for letters in np.random.default_rng(seed).choice(LETTERS, (count, 8))]


def accuracy(probabilities, answers):
    return np.mean(probabilities.argmax(axis=1) == answers)


def fit_with_column(answers, own, column):
    return fit_joins({0: stage(answers, own)}, [list(column[OLD])])[0]


@pytest.fixture(scope="module")
def tree():
    """A category, its theme, and a question that has nothing to do with them."""
    answers = {0: CATEGORIES, 3: THEMES, 4: np.random.default_rng(2).integers(3, size=ROWS)}
    first = {slot: opinions(own, 1.5, seed=slot + 10) for slot, own in answers.items()}
    return first, fit_joins({slot: stage(answers[slot], first[slot]) for slot in answers}, [])


@pytest.fixture(scope="module")
def by_district():
    own = opinions(THEMES, 1.5)
    return own, fit_with_column(THEMES, own, DISTRICTS[CATEGORIES])


@pytest.fixture(scope="module")
def by_subject():
    keywords, others = made_up_words(12, seed=3), made_up_words(ROWS, seed=4)
    subjects = [f"{keywords[theme]} {other}" for theme, other in zip(THEMES, others, strict=True)]
    own = opinions(THEMES, 1.5)
    return own, subjects, fit_with_column(THEMES, own, subjects)


def test_one_question_with_no_columns_is_left_alone():
    own = opinions(THEMES, 1.5)
    fitted = fit_joins({2: stage(THEMES, own)}, [])[2]
    assert (fitted.join, fitted.links.slots) == (None, [])
    assert np.array_equal(fitted.probabilities, own[OLD])


def test_related_questions_correct_each_other_and_an_unrelated_one_stays_out(tree):
    first, fits = tree
    assert (fits[0].join.informants, fits[3].join.informants, fits[4].join) == ([3], [0], None)
    for slot, answers in ((0, CATEGORIES), (3, THEMES)):
        joined = fits[slot].join.probabilities(first[slot], first, [])
        assert accuracy(joined[NEW], answers[NEW]) > accuracy(first[slot][NEW], answers[NEW]) + 0.04


def test_a_question_with_no_opinion_says_nothing(tree):
    first, fits = tree
    themes = first[3][:2].copy()
    themes[0] = np.nan
    joined = fits[0].join.probabilities(first[0][:2], {3: themes}, [])
    assert np.array_equal(joined[0], first[0][0])
    assert not np.allclose(joined[1], first[0][1])
    assert np.array_equal(fits[0].join.probabilities(first[0], {}, []), first[0])


def test_a_question_that_repeats_the_same_opinion_adds_no_confidence():
    own = opinions(CATEGORIES, 1.5)
    assert fit_joins({0: stage(CATEGORIES, own), 1: stage(CATEGORIES, own)}, [])[0].join is None


def test_out_of_fold_output_foretells_new_rows(by_district):
    own, fitted = by_district
    joined = fitted.join.probabilities(own[NEW], {}, [DISTRICTS[CATEGORIES[NEW]]])
    confidence, wrong = joined.max(axis=1), joined.argmax(axis=1) != THEMES[NEW]
    known_wrong = fitted.probabilities.argmax(axis=1) != THEMES[OLD]
    accepted = confidence >= choose_threshold(fitted.probabilities.max(axis=1), known_wrong, 0.1).value
    assert metrics.accuracy(wrong) > accuracy(own[NEW], THEMES[NEW]) + 0.2
    assert known_wrong.mean() == pytest.approx(wrong.mean(), abs=0.04)
    assert metrics.ece(confidence, wrong) < 0.04
    assert wrong[accepted].mean() < 0.1


def test_spellings_are_one_value_and_empty_or_unseen_cells_say_nothing(by_district):
    own, fitted = by_district
    cells = ["Озёрный", " ОЗЕРНЫЙ\t", "Старый город", "старый\u00a0 город", "", " ", "Новый город", "\ud800"]
    joined = fitted.join.probabilities(own[[0] * len(cells)], {}, [cells])
    assert joined[0] == pytest.approx(joined[1])
    assert joined[2] == pytest.approx(joined[3])
    assert joined[[0, 2]].argmax(axis=1).tolist() == [own[0, :3].argmax(), 6 + own[0, 6:9].argmax()]
    assert (joined[4:] == own[0]).all()


@pytest.mark.parametrize("seed", range(3))
def test_useless_columns_change_nothing_even_in_a_history_sorted_by_answer(seed):
    answers, rng = np.repeat(np.arange(6), LABELS // 6), np.random.default_rng(seed)
    columns = [
        [""] * LABELS,
        ["портал"] * LABELS,
        [f"ОБР-{number:05}" for number in range(LABELS)],
        made_up_words(LABELS, seed),
        rng.choice(DISTRICTS, LABELS),
        rng.choice(made_up_words(200, seed), LABELS),
    ]
    # Too sure of itself, so a column could earn its place by merely softening it.
    own = np.exp(log_softmax(3 * np.log(opinions(answers, 1, seed))))
    fitted = fit_joins({0: stage(answers, own)}, columns)[0]
    assert fitted.join is None
    assert np.array_equal(fitted.probabilities, own)


def test_repeats_of_a_request_do_not_tell_each_other_the_answer():
    groups = np.arange(LABELS) % 150
    answers, judged = CATEGORIES[groups], np.arange(150)
    senders = np.array(made_up_words(150, seed=5))[groups]
    stages = {
        slot: replace(stage(own, opinions(own, lead)), groups=groups, judged=judged)
        for slot, (own, lead) in enumerate([(answers, 1), (groups, 6)])
    }
    fitted = fit_joins(
        stages, [senders, [f"{sender} {'а' * (row // 150)}" for row, sender in enumerate(senders)]]
    )
    assert (fitted[0].join, fitted[0].links.slots) == (None, [])


def test_a_column_that_settles_the_answer_overrules_a_text_labelled_with_another_value():
    fitted = fit_with_column(CATEGORIES, opinions(CATEGORIES, 2.5), DISTRICTS[CATEGORIES])
    remembered = np.array([[1 - 3e-6, 1e-6, 1e-6, 1e-6]])
    assert fitted.join.probabilities(remembered, {}, [[DISTRICTS[2]]])[0, 2] > 0.9


def test_a_cell_that_names_an_option_counts_though_no_label_had_it():
    answers, own = THEMES % 11, opinions(THEMES, 1.5)
    labelled = stage(answers, own)
    picked = np.where(np.random.default_rng(6).random(ROWS) < 0.8, answers, answers[::-1])
    fitted = fit_joins({0: labelled}, [[labelled.words[option] for option in picked[OLD]]])[0]
    assert fitted.join.probabilities(np.full((1, 12), 1 / 12), {}, [[labelled.words[11]]]).argmax() == 11


def test_a_subject_line_is_read_though_no_two_are_the_same(by_subject):
    own, subjects, fitted = by_subject
    assert fitted.join.columns == [0]
    assert accuracy(fitted.join.probabilities(own[NEW], {}, [subjects[NEW]]), THEMES[NEW]) > 0.95
    assert np.array_equal(fitted.join.probabilities(own[:3], {}, [["", "12345", "qwerty"]]), own[:3])


def test_a_true_answer_reranks_a_related_question(tree):
    first, fits = tree
    links = fits[3].links
    assert (links.slots, fits[4].links.slots) == ([0], [])
    reranked = np.array([links.reranked(first[3][row], {0: CATEGORIES[row]}) for row in range(LABELS, 1_000)])
    assert accuracy(reranked, THEMES[LABELS:1_000]) > accuracy(first[3], THEMES) + 0.2
    for unknown in ({}, {4: 1}, {0: 99}, {0: -1}):
        assert np.array_equal(links.reranked(first[3][0], unknown), first[3][0])


def test_two_answers_count_twice_only_if_they_say_different_things():
    rng = np.random.default_rng(7)
    one, other = (np.where(rng.random(ROWS) < 0.6, CATEGORIES, rng.integers(4, size=ROWS)) for _ in range(2))
    stages = {slot: stage(own, opinions(own, 0)) for slot, own in enumerate([CATEGORIES, one, one, other])}
    links = fit_joins(stages, [])[0].links

    def sure(*slots):
        return links.reranked(np.full(4, 0.25), dict.fromkeys(slots, 2))[2]

    assert sure(1, 2) == pytest.approx(sure(1)) == pytest.approx(0.7, abs=0.06)
    assert sure(1, 3) > sure(1) + 0.15
    assert sure(1, 2, 3) == pytest.approx(sure(1, 3))


def test_stored_states_give_the_same_results_and_hold_no_cell_text(tree, by_district, by_subject):
    first, fits = tree
    own, subjects, by_words = by_subject
    for join, cells in ((fits[3].join, []), (by_district[1].join, DISTRICTS), (by_words.join, subjects[:4])):
        packed, others = pack(join), {0: first[0][:4]}
        restored = unpack(Join, packed).probabilities(own[:4], others, [cells])
        assert np.array_equal(restored, join.probabilities(own[:4], others, [cells]))
        assert all(array.dtype.kind in "if" for array in np.load(io.BytesIO(packed)).values())
        assert join.probabilities(own[:0], {0: first[0][:0]}, [[]]).shape == (0, 12)
    for links in (fits[3].links, Links()):
        restored = unpack(Links, pack(links))
        assert restored.slots == links.slots
        assert np.array_equal(restored.reranked(own[0], {0: 1}), links.reranked(own[0], {0: 1}))


@pytest.mark.parametrize("labels", [1, 2, 7, 60, 400])
def test_questions_may_have_few_labels_other_labels_and_answers_with_no_column(labels):
    themes, categories = opinions(THEMES, 1.5)[OLD], opinions(CATEGORIES, 1.5, seed=3)[OLD]
    categories[:20] = np.nan
    few, later = np.arange(labels), np.arange(30, LABELS)
    stages = {
        0: FirstStage(few, np.where(few % 9, THEMES[few], 12), few, few[::2], themes, ("тема",) * 11),
        1: FirstStage(
            later, np.where(later % 7, CATEGORIES[later], 4), later, later - 30, categories, ("",) * 4
        ),
    }
    columns = [np.where(np.arange(LABELS) % 5, DISTRICTS[CATEGORIES[OLD]], ""), [""] * 599 + ["один"]]
    for slot, fitted in fit_joins(stages, columns).items():
        assert fitted.probabilities.sum(axis=1) == pytest.approx(np.ones(len(stages[slot].judged)))


def test_links_load_without_scipy():
    script = "import sys, razbor.deciding.options.links; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("count", [1, 2, 200])
def test_a_fit_with_no_cross_encoder_decides_by_signals_and_groups_its_repeats(count):
    topics = Topics(4)
    rows = topics.rows(count)
    twice = np.tile(np.arange(count), 2)
    fitted = fit(
        rows.texts.take(twice),
        rows.answers[twice],
        np.ones(2 * count, bool),
        topics.options,
        None,
        shipped=Temperature(1.0),
        exact=True,
    )
    assert (fitted.classifier.method, len(fitted.rows)) == ("signals", count)
    assert np.array_equal(fitted.groups[:count], fitted.groups[count:])
    assert len(set(fitted.groups[fitted.rows])) == count
    assert topics.rows(200).accuracy(fitted.classifier) > 0.5
