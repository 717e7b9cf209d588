"""The guards that need only texts and arrays."""

import random

import numpy as np
import pytest

from deciding.made_up import Topics
from razbor.deciding.options.repeats import USUAL_WEIGHT, fit_repeats
from razbor.deciding.promise.drift import bad_ending, bad_jobs
from razbor.deciding.promise.guards import unreliable_options
from razbor.deciding.promise.mix import has_quota
from razbor.deciding.promise.novelty import novelty
from razbor.deciding.text.duplicates import find_leaders
from razbor.deciding.text.ngrams import count_ngrams, rarity, weigh
from razbor.deciding.urgency.watch import Watch
from samples import requests

ADDED = [
    "Повторное обращение.",
    "Прошу принять меры.",
    "Здравствуйте!",
    "Ответа так и нет, сколько можно ждать?",
]


def leaders(texts):
    counts = count_ngrams(texts)
    return find_leaders(texts, weigh(counts, rarity(counts)))


def test_a_request_with_a_few_words_added_is_a_repeat_and_the_same_greeting_makes_none():
    draw, originals = random.Random(0), [row["text"] for row in requests(150)]
    greeted = [f"{draw.choice(ADDED)} {text} {draw.choice(ADDED)}" for text in originals * 4]
    assert len(set(leaders(greeted[:150]))) >= 147
    found = leaders(greeted).reshape(4, 150)
    assert (found == found[0]).mean() > 0.97
    assert len(set(found[0])) > 130


def novelty_of(rows, labels=600, quota=False):
    known = requests(labels)
    return novelty(
        *([row[name] for row in known] for name in ("text", "label")),
        [row["text"] for row in rows],
        quota=quota,
    )


def test_new_kinds_are_noticed_and_more_of_a_known_kind_is_not():
    usual, new = requests(600, seed=1), requests(150, seed=2, keys=("lifts",))
    assert novelty_of(usual[:450] + new).matters(3)
    assert not novelty_of(usual).matters(2)
    assert not novelty_of(usual + new[:10]).matters(2)
    assert not novelty_of(usual[:200] + requests(400, seed=3, keys=("heating",))).matters(2)


def test_repeats_within_a_job_and_texts_that_are_labels_are_no_novelty():
    assert not novelty_of(requests(120, seed=1) * 5).matters(2)
    assert not novelty_of(requests(600)).matters(2)


@pytest.mark.parametrize("counts", [(500, 500), (66, 66, 65, 63, 40, 12, 3), (10,) * 100, (200, 200, 200, 7)])
def test_counts_that_stop_at_one_number_show_a_quota(counts):
    assert has_quota([str(option) for option, count in enumerate(counts) for _ in range(count)])


@pytest.mark.parametrize("options", [1, 2, 5, 15, 100])
def test_a_random_sample_of_a_flow_seldom_looks_like_a_quota(options):
    rng = np.random.default_rng(0)
    samples = [rng.choice(options, 1_000, p=rng.dirichlet(np.ones(options))).astype(str) for _ in range(200)]
    assert sum(map(has_quota, samples)) <= 6
    assert not has_quota([])


def test_after_a_quota_another_mix_of_known_kinds_is_unlike_the_labels():
    usual = requests(400, seed=1)
    assert novelty_of(usual[:200] + requests(200, seed=3, keys=("heating",)), quota=True).matters(3)
    assert not novelty_of(usual, quota=True).matters(2)
    assert not novelty_of(usual[:100], quota=True).matters(2)


def test_texts_of_another_topic_are_less_familiar():
    topics = Topics(6, clarity=0.8)
    fit = topics.fit(topics.rows(400))
    foreign = topics.rows(100, among=np.array([6])).predicted_by(fit.classifier).familiarity
    assert (foreign < np.quantile(fit.familiarity, 0.05)).mean() > 0.8


def test_an_option_is_unreliable_when_its_errors_are_shown_to_be_three_times_the_target():
    counts = {"bad": (20, 10), "unlucky": (5, 1), "middling": (200, 24), "good": (500, 5)}
    chosen = [key for key, (rows, _) in counts.items() for _ in range(rows)]
    wrong = np.concatenate([np.arange(rows) < errors for rows, errors in counts.values()])
    assert unreliable_options(chosen, wrong, 0.05) == ["bad"]


def test_one_jobs_audits_can_show_it_to_be_bad():
    wrong = np.concatenate([np.arange(20) < 6, np.arange(20) < 2])
    assert bad_jobs(np.repeat([7, 8], 20), wrong, 0.05) == [7]


def test_a_label_counts_for_less_where_repeats_of_a_text_disagree():
    held_out, repeated = np.full(200, 0.5), np.ones(200, bool)
    steady, fickle = (
        fit_repeats(range(200), held_out, repeated, np.arange(200) < same) for same in (200, 120)
    )
    assert steady.weight < USUAL_WEIGHT < fickle.weight
    assert steady.probability(3, 0.99, 1, 1) > 0.97
    assert fickle.probability(3, 0.99, 1, 1) < 0.7


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Во дворе ПОЖАР!", "ПОЖАР"),
        ("после пожара не убрали", "пожара"),
        ("пoжар", "пoжар"),
        ("по\u00adжар", "по\u00adжар"),
        ("много огня", "огня"),
        ("лежит без всякого сознания", "без всякого сознания"),
        ("Газа утечки", "Газа утечки"),
        ("gas is leaking", "gas is leaking"),
        ("пожарный проезд занят", None),
        ("утечка воды на газоне", None),
        ("без воды уже три дня, где сознание", None),
    ],
)
def test_watched_words_are_found_in_any_form(text, found):
    place = Watch(["пожар", "огонь", "без сознания", "утечка газа", "gas leak"]).find(text)
    assert (place and text[slice(*place)]) == found


def test_a_history_ends_badly_only_if_its_last_days_are_clearly_over_the_target():
    days, rng = np.arange(1_000) // 10, np.random.default_rng(0)
    sound = [rng.random(1_000) < 0.04 for _ in range(200)]
    assert sum(bad_ending(days, wrong, 0.05) is not None for wrong in sound) <= 2
    changed = np.concatenate([np.arange(970) % 30 == 0, np.arange(30) % 3 == 0])
    assert bad_ending(days, changed, 0.05) == 970
    assert bad_ending(np.zeros(1_000, int), changed, 0.05) is None
