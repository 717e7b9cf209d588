import numpy as np
import pytest
from scipy import stats

from razbor.training import statistics


def test_mcnemar_gives_the_articles_figure():
    assert statistics.mcnemar(69, 278) == pytest.approx(7.3e-31, rel=0.01, abs=0)


@pytest.mark.parametrize(("fixed", "broken"), [(0, 1), (5, 5), (12, 3), (400, 460)])
def test_mcnemar_is_scipys_exact_binomial_test(fixed, broken):
    assert statistics.mcnemar(fixed, broken) == pytest.approx(stats.binomtest(fixed, fixed + broken).pvalue)


def test_sides_that_never_disagree_do_not_differ():
    assert statistics.mcnemar(0, 0) == 1


def test_holm_steps_down_and_never_turns_back():
    assert statistics.holm([0.04, 0.005, 0.6, 0.03, 0.7]) == pytest.approx([0.12, 0.025, 1, 0.12, 1])


def test_with_one_label_the_bootstrap_is_scipys():
    values = np.random.default_rng(0).choice([-1, 0, 1], 400, p=[0.1, 0.6, 0.3])
    expected = stats.bootstrap((values,), np.mean, method="percentile", rng=0).confidence_interval
    assert statistics.label_interval(values, np.zeros(400, int)) == pytest.approx(tuple(expected), abs=0.006)


def test_a_gain_that_comes_from_one_label_is_not_certain_however_many_its_rows():
    labels = np.repeat(np.arange(10), 500)
    assert statistics.label_interval((labels == 0).astype(int), labels)[0] == 0
    assert statistics.label_interval((np.arange(5_000) % 10 == 0).astype(int), labels)[0] > 0.08


def test_confident_errors_are_counted_per_thousand_rows():
    confidence, wrong = np.array([0.9, 0.8, 0.99, 0.5]), np.array([True, True, False, True])
    assert statistics.confident_errors(confidence, wrong) == 250
