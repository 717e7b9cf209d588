"""Temperature and per-option biases on raw cross-encoder scores."""

from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Answers, Floats
from razbor.deciding.softmax import fit_linear, folds, log_softmax

# Scores that say nothing, or the opposite of the truth, get this many times the prior's temperature.
HOTTEST = 1000.0
PULL = 0.5


@dataclass(frozen=True)
class Temperature:
    """softmax(score / temperature + bias). A score of -inf pads a row that has fewer options."""

    temperature: float
    biases: Floats | None = None

    def logits(self, scores: Floats) -> Floats:
        scaled = np.asarray(scores, np.float64) / self.temperature
        return scaled if self.biases is None else scaled + self.biases

    def log_probabilities(self, scores: Floats) -> Floats:
        return log_softmax(self.logits(scores))

    def probabilities(self, scores: Floats) -> Floats:
        return np.exp(self.log_probabilities(scores))


def fit_temperature(scores: Floats, answers: Answers, *, biases: bool, prior: float = 1.0) -> Temperature:
    """Least log-loss, drawn weakly to the `prior` temperature so that a few labels give a sane result.

    Rows whose answer is not one of the scored options, as "none of these" is not, are left out.
    """
    if answers.ndim == 1:
        answers = answers[:, None] == np.arange(scores.shape[1])
    answers = np.logical_and(answers[:, : scores.shape[1]], np.isfinite(scores))
    usable = answers.any(axis=1)
    scaled = np.asarray(scores[usable], np.float64) / prior
    offered = np.isfinite(scaled)
    centred = np.where(offered, scaled - scaled.max(axis=1, keepdims=True), 0)
    weights, fitted = fit_linear(
        centred[..., None], np.where(offered, 0, -np.inf), offered & biases, answers[usable], np.ones(1), PULL
    )
    return Temperature(prior / max(float(weights[0]), 1 / HOTTEST), fitted if biases else None)


def cross_fit_temperature(
    scores: Floats, answers: Answers, *, biases: bool, prior: float
) -> tuple[Temperature, Floats]:
    """The fit to all rows, and out-of-fold log-probabilities."""
    held_out = np.zeros(scores.shape)
    for train, held in folds(len(answers)):
        fitted = fit_temperature(scores[train], answers[train], biases=biases, prior=prior)
        held_out[held] = fitted.log_probabilities(scores[held])
    return fit_temperature(scores, answers, biases=biases, prior=prior), held_out
