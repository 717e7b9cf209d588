import numpy as np
import pytest

from razbor.deciding.promise.threshold import choose_threshold, within_budget

GRID = np.linspace(0, 1, 2001)
# The confidence shown, and the true chance of an error, by a row's place from surest to least sure.
WORLDS = {
    "calibrated": (1 - 0.6 * GRID**4, 0.6 * GRID**4),
    "overconfident": (1 - 0.1 * GRID**4, 0.01 + 0.6 * GRID**4),
    "just above the target everywhere": (1 - 0.3 * GRID**4, np.full(len(GRID), 0.0505)),
    "wrong where surest": (1 - 0.3 * GRID**2, np.where(GRID < 0.1, 0.3, 0.02)),
    "tied": (np.round(1 - 0.6 * GRID**4, 1), 0.6 * GRID**4),
}


def simulate(world, labels, runs=200):
    """The true error and the accepted share of each run's threshold."""
    confidence, risk = WORLDS[world]
    rng, results = np.random.default_rng(0), np.zeros((runs, 2))
    for result in results:
        rows = rng.integers(len(GRID), size=labels)
        value = choose_threshold(confidence[rows], rng.random(labels) < risk[rows], 0.05).value
        if value is not None:
            result[:] = risk[confidence >= value].mean(), np.mean(confidence >= value)
    return results.T


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("labels", [150, 500])
def test_the_true_error_passes_the_target_in_a_tenth_of_draws_at_most(world, labels):
    errors, _ = simulate(world, labels)
    assert np.mean(errors > 0.05) <= 0.14


def test_most_of_what_could_be_accepted_is():
    # With the truth known, 0.80 of the rows could be.
    assert simulate("calibrated", 1000)[1].mean() > 0.74


def test_one_early_mistake_does_not_block_the_threshold():
    wrong = np.arange(500) == 3
    assert choose_threshold(np.linspace(0.999, 0.97, 500), wrong, 0.05).accepted == 500


def test_twenty_right_labels_are_too_few():
    threshold = choose_threshold(np.full(20, 0.99), np.zeros(20, bool), 0.05)
    assert (threshold.value, threshold.labels_needed, threshold.offered_error) == (None, 45, 0.11)


def test_as_many_right_labels_as_it_asks_for_suffice():
    assert choose_threshold(np.full(44, 0.99), np.zeros(44, bool), 0.05).value is None
    assert choose_threshold(np.full(45, 0.99), np.zeros(45, bool), 0.05).value == 0.99


def test_no_labels_give_no_threshold_and_no_offer():
    threshold = choose_threshold(np.zeros(0), np.zeros(0, bool), 0.01)
    assert (threshold.value, threshold.offered_error, threshold.labels_needed) == (None, None, 230)


def test_the_offered_error_does_give_a_threshold():
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.7, 0.9, 500)
    wrong = rng.random(500) > confidence
    refused = choose_threshold(confidence, wrong, 0.05)
    assert (refused.value, refused.labels_needed) == (None, None)
    assert choose_threshold(confidence, wrong, refused.offered_error).value is not None


def test_the_counts_are_those_of_the_rows_at_or_above_the_value():
    rng = np.random.default_rng(0)
    confidence = np.round(rng.beta(8, 1, 2000), 2).astype(np.float32)
    wrong = rng.random(2000) > confidence
    threshold = choose_threshold(confidence, wrong, 0.05)
    accepted = confidence >= threshold.value
    assert (threshold.accepted, threshold.errors) == (accepted.sum(), wrong[accepted].sum())


@pytest.mark.parametrize(("recent", "batch"), [(0, 1), (3, 1), (0, 7), (200, 20)])
@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_the_budget_holds_with_few_recent_rows_and_with_ties(recent, batch, decimals):
    rng = np.random.default_rng(0)
    pools = np.round(rng.uniform(0.5, 1, (3000, recent + batch)), decimals)
    kept = [within_budget(pool[:batch], pool[batch:], 0.2, rng) for pool in pools]
    assert np.mean(kept) == pytest.approx(0.8, abs=0.025)


def test_the_budget_goes_to_the_least_confident_rows():
    kept = within_budget(np.array([0.1, 0.9]), np.linspace(0, 1, 100), 0.2, np.random.default_rng(0))
    assert kept.tolist() == [False, True]
