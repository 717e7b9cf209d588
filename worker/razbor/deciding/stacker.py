"""Joins the signals into probabilities. Its weights are shared between options."""

from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats, Ints
from razbor.deciding.signals import Evidence
from razbor.deciding.softmax import fit_linear, folds, log_softmax


@dataclass(frozen=True)
class Stacker:
    weights: Floats

    def log_probabilities(self, evidence: Evidence) -> Floats:
        return log_softmax(_features(evidence) @ self.weights)


def cross_fit_stacker(evidence: Evidence, answers: Ints, ordered: bool, seed: int) -> tuple[Stacker, Floats]:
    features = _features(evidence)

    def fit(own: Floats, answers: Ints) -> Floats:
        nothing = np.zeros(own.shape[:2])
        return fit_linear(own, nothing, nothing > 0, answers, np.full(own.shape[2], 0.3), 1.0)[0]

    held_out = np.zeros(features.shape[:2])
    for train, held in folds(len(answers)):
        held_out[held] = log_softmax(features[held] @ fit(features[train], answers[train]))
    return Stacker(fit(features, answers)), held_out


def _features(evidence: Evidence) -> Floats:
    cosines = np.concatenate([evidence.votes, evidence.nearest, evidence.wording], axis=-1)
    return np.concatenate([4 * cosines, np.log1p(evidence.examples)[..., None]], axis=-1).astype(np.float64)
