"""Joins the signals into probabilities. Its weights are shared between options, however many or rare."""

from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats, Ints, OptionWords
from razbor.deciding.options.network import Network, fit_network
from razbor.deciding.options.signals import Evidence
from razbor.deciding.softmax import fit_linear, folds, log_softmax

# Brings cosines and votes to the scale of logits.
GAIN = 4.0
PULL = 8.0
BIAS_PULL = 20.0
# Labels say that an option with no example never comes, but somebody offered it, perhaps only today.
# Such options share this many times their learned odds on top.
UNSEEN_ODDS = 4.0


@dataclass(frozen=True)
class Stacker:
    levels: int  # of a scale; 0 if the options have no order
    weights: Floats
    biases: Floats
    network: Network
    head_start: Floats

    def log_probabilities(self, evidence: Evidence) -> Floats:
        return self.join(_features(evidence, self.levels))

    def join(self, features: Floats) -> Floats:
        linear = log_softmax(features @ self.weights + self.biases)
        return log_softmax(self.network.corrected(features, linear) + self.head_start)


def cross_fit_stacker(
    evidence: Evidence, answers: Ints, options: OptionWords, seed: int
) -> tuple[Stacker, Floats]:
    """The fit to all rows, and out-of-fold log-probabilities."""
    levels = len(options.words) if options.ordered else 0
    features, prior = _features(evidence, levels), _prior(evidence)
    prior = np.pad(prior, (0, features.shape[2] - len(prior)))
    unseen = evidence.examples.max(axis=0) + np.bincount(answers, minlength=features.shape[1]) == 0
    head_start = np.log1p(UNSEEN_ODDS * unseen / max(unseen.sum(), 1))

    def fit(own: Floats, answers: Ints) -> Stacker:
        everywhere, offsets = np.ones(own.shape[:2], bool), np.zeros(own.shape[:2], np.float32)
        weights, biases = fit_linear(own, offsets, everywhere, answers, prior, PULL, BIAS_PULL)
        linear = log_softmax(own @ weights + biases)
        return Stacker(levels, weights, biases, fit_network(own, linear, answers, seed), head_start)

    stacker = fit(features, answers)
    held_out = np.zeros(features.shape[:2])
    for train, held in folds(len(answers)):
        if train.any():
            held_out[held] = fit(features[train], answers[train]).join(features[held])
    return stacker, log_softmax(held_out)


def _features(evidence: Evidence, levels: int) -> Floats:
    vote = evidence.votes[..., -1]
    frequency = np.log1p(evidence.examples)
    # Ridge regression shrinks a rare option's votes more than a common one's.
    extra = [frequency, 2 * vote * (frequency - frequency.mean(axis=1, keepdims=True))]
    if levels:
        extra += _order_features(vote, levels)
    cosines = GAIN * np.concatenate([evidence.votes, evidence.nearest, evidence.wording], axis=-1)
    return np.concatenate([cosines, np.stack(extra, axis=-1)], axis=-1, dtype=np.float32)


def _order_features(vote: Floats, levels: int) -> list[Floats]:
    """The votes for the neighbouring levels, and the distance from the level that the votes average to."""
    places = np.linspace(-1, 1, levels)
    padded = np.pad(vote[:, :levels], ((0, 0), (1, 1)), mode="edge")
    distance = places - (vote[:, :levels] @ places)[:, None]
    return [
        np.pad(GAIN * own, ((0, 0), (0, vote.shape[1] - levels)))
        for own in ((padded[:, 2:] + padded[:, :-2]) / 2, -(distance**2))
    ]


def _prior(evidence: Evidence) -> Floats:
    """What a handful of labels starts from: each kind of signal counts, shared evenly by its sources."""
    kinds = ((evidence.votes, 2.0), (evidence.nearest, 1.2), (evidence.wording, 1.2))
    return np.concatenate([np.full(own.shape[2], total / own.shape[2]) for own, total in kinds])
