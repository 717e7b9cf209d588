import numpy as np

from razbor.deciding.promise.drift import drift_start


def test_audits_within_the_target_rarely_raise_an_alarm():
    rng = np.random.default_rng(0)
    assert np.mean([drift_start(rng.random(2000) < 0.045, 0.05) is not None for _ in range(300)]) < 0.03


def test_a_rise_is_noticed_soon_and_dated():
    rng = np.random.default_rng(0)
    starts = [drift_start(rng.random(1100) < np.repeat([0.04, 0.3], [1000, 100]), 0.05) for _ in range(100)]
    assert None not in starts
    assert abs(np.median(starts) - 1000) <= 5


def test_no_audits_and_a_single_mistake_are_no_drift():
    assert drift_start(np.zeros(0, bool), 0.05) is None
    assert drift_start(np.ones(1, bool), 0.05) is None
