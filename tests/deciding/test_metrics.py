import json
from dataclasses import asdict

import numpy as np
import pytest

from razbor.deciding import metrics

CONFIDENCE = np.array([1.0, 0.95, 0.7, 0.5], np.float32)
WRONG = np.array([False, False, True, False])


def test_figures_match_a_count_by_hand():
    assert metrics.accuracy(WRONG) == 0.75
    assert metrics.ece(CONFIDENCE, WRONG) == pytest.approx((2 * 0.025 + 0.7 + 0.5) / 4)
    assert metrics.aurc(CONFIDENCE, WRONG) == pytest.approx((1 / 3 + 1 / 4) / 4)
    assert metrics.ecarb(CONFIDENCE, WRONG, 0.5) == metrics.BudgetPoint(0.5, 1.0, 2.0, 2.0)
    curve = metrics.coverage_curve(CONFIDENCE, WRONG)
    assert (curve[-1].coverage, curve[-1].error) == (1.0, 0.25)


def test_tied_confidences_rank_no_better_than_chance():
    tied = np.full(4, 0.9)
    assert metrics.aurc(tied, WRONG) == pytest.approx(0.25)
    assert metrics.ecarb(tied, WRONG, 0.2).ecarb == pytest.approx(1)


def test_a_small_option_with_wrong_mail_shows():
    answers, choices = np.array([0, 0, 0, 0, 1]), np.array([0, 0, 1, 1, 0])
    accepted = np.array([True, True, True, False, False])
    assert metrics.confusions(answers, choices) == [metrics.Confusion(0, 1, 2), metrics.Confusion(1, 0, 1)]
    errors = metrics.option_errors(choices, answers != choices, accepted, 3)
    assert [(own.chosen, own.accepted, own.error) for own in errors] == [(3, 2, 0), (2, 1, 1), (0, 0, None)]


@pytest.mark.parametrize("wrong", [WRONG, np.zeros(4, bool), np.ones(4, bool)])
def test_everything_goes_into_strict_json(wrong):
    choices = wrong.astype(int)
    points = [
        *metrics.reliability(CONFIDENCE, wrong),
        *metrics.coverage_curve(CONFIDENCE, wrong),
        *metrics.ecarb_curve(CONFIDENCE, wrong),
        *metrics.confusions(np.zeros(4, int), choices),
        *metrics.option_errors(choices, wrong, CONFIDENCE > 0.6, 2),
    ]
    json.dumps([asdict(point) for point in points], allow_nan=False)
