import numpy as np
import pytest

from razbor.deciding.options.temperature import Temperature, fit_temperature


def test_the_bias_is_added_after_the_division():
    probabilities = Temperature(2.0, np.array([0, np.log(3), 0])).probabilities(np.array([[4, 4, -np.inf]]))
    assert probabilities[0] == pytest.approx([0.25, 0.75, 0])


@pytest.mark.parametrize("temperature", [0.05, 2.5, 40])
def test_the_fit_recovers_temperature_and_biases(temperature):
    rng = np.random.default_rng(0)
    logits, biases = rng.normal(0, 2, (6000, 4)), np.array([1, 0, 0, -1])
    answers = (logits + biases + rng.gumbel(size=logits.shape)).argmax(axis=1)
    fitted = fit_temperature(temperature * logits, answers, biases=True)
    assert fitted.temperature == pytest.approx(temperature, rel=0.06)
    assert fitted.biases == pytest.approx(biases, abs=0.12)


def test_a_few_right_answers_do_not_bring_certainty():
    scores = np.array([[1.0, 0.0]] * 3)
    assert fit_temperature(scores, np.zeros(3, int), biases=True).probabilities(scores)[0, 0] < 0.97


def test_a_scorer_that_is_always_wrong_keeps_a_positive_temperature():
    fitted = fit_temperature(np.array([[5.0, 0.0]] * 50), np.ones(50, int), biases=False)
    assert fitted.probabilities(np.array([[5.0, 0.0]]))[0] == pytest.approx([0.5, 0.5], abs=0.01)
