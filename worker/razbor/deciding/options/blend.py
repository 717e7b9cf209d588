"""The cross-encoder's scores joined to the signals, for every option or for a shortlist."""

from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.options.temperature import Temperature
from razbor.deciding.softmax import fit_linear, folds, log_softmax

LONGEST_SHORTLIST = 8
# Weights of log p, of a score against its row, of being shortlisted, and of the row's general level.
PRIOR = np.array([0.85, 0.5, 0.0, 0.0])
PULL = 4.0
BIAS_PULL = 15.0


def shortlist(log_probabilities: Floats, options: int, cutoff: float) -> Mask:
    """The pairs to score: leading options whose probability reaches `cutoff`, or all if that is 0.

    A row with a single such outcome is closed, and nothing of it is scored.
    """
    if cutoff == 0:
        return np.ones((len(log_probabilities), options), bool)
    ranks = np.argsort(np.argsort(-log_probabilities, axis=1, kind="stable"), axis=1)
    plausible = (log_probabilities >= np.log(cutoff)) & (ranks < LONGEST_SHORTLIST)
    return np.asarray(plausible[:, :options] & (plausible.sum(axis=1, keepdims=True) > 1))


@dataclass(frozen=True)
class Blend:
    cutoff: float
    scale: Temperature
    level: float  # a typical best score, on that scale
    weights: Floats
    biases: Floats

    def log_probabilities(self, signals: Floats, scores: Floats) -> Floats:
        """`scores` are -inf where not asked for. Rows with none keep the signals' probabilities."""
        result = signals.copy()
        opened = np.isfinite(scores).any(axis=1)
        features, scored = _features(signals[opened], self.scale.logits(scores[opened]), self.level)
        result[opened] = log_softmax(features @ self.weights + scored * self.biases)
        return result


def level_options(signals: Floats, scores: Floats, temperature: float) -> Temperature:
    """Removes the cross-encoder's liking for an option's words: its mean score where another option leads.

    Every option must be scored. No answer is read, so this holds for options with no example too.
    """
    others = signals.argmax(axis=1)[:, None] != np.arange(scores.shape[1])
    typical = ((scores * others).sum(axis=0) + scores.mean()) / (others.sum(axis=0) + 1)
    return Temperature(temperature, -typical / temperature)


def cross_fit_blend(
    signals: Floats, scores: Floats, answers: Ints, cutoff: float, scale: Temperature
) -> tuple[Blend, Floats]:
    """The fit to all rows, and out-of-fold log-probabilities."""
    opened = np.asarray(np.isfinite(scores).any(axis=1))
    level = float(scale.logits(scores[opened]).max(axis=1).mean()) if opened.any() else 0.0

    def fit(rows: Mask) -> Blend:
        features, scored = _features(signals[rows], scale.logits(scores[rows]), level)
        weights, biases = fit_linear(
            features, np.zeros(scored.shape), scored, answers[rows], PRIOR, PULL, BIAS_PULL
        )
        return Blend(cutoff, scale, level, weights, biases)

    held_out = np.zeros(signals.shape)
    for train, held in folds(len(answers)):
        held_out[held] = fit(train & opened).log_probabilities(signals[held], scores[held])
    return fit(opened), held_out


def _features(signals: Floats, logits: Floats, level: float) -> tuple[Floats, Mask]:
    padded = np.full(signals.shape, -np.inf)
    padded[:, : logits.shape[1]] = logits
    scored = np.isfinite(padded)
    # Measured from here, scores move probability within the shortlist and leave its total alone.
    within = log_softmax(np.where(scored, signals, -np.inf))
    reference = np.logaddexp.reduce(within + padded, axis=1, keepdims=True)
    relative = np.where(scored, padded - reference, 0)
    return np.stack([signals, relative, scored, scored * (reference - level)], axis=-1), scored
