"""The cross-encoder's scores joined to the signals, for every option or for a shortlist."""

from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Answers, Floats, Mask, leading
from razbor.deciding.options.temperature import Temperature
from razbor.deciding.softmax import fit_linear, folds, log_softmax

LONGEST_SHORTLIST = 8
# In a large list, what stands for "every option".
MOST_PAIRS = 32
# Weights of log p, of a score against its row, of being shortlisted, and of the row's general level.
PRIOR = np.array([0.85, 0.5, 0.0, 0.0])
PULL = 4.0
BIAS_PULL = 15.0


def shortlist(log_probabilities: Floats, options: int, cutoff: float, most: int | None = None) -> Mask:
    """The pairs to score: leading options whose probability reaches `cutoff`. If that is 0, the `most` or all.

    A row with a single such outcome is closed, and nothing of it is scored.
    """
    if cutoff == 0:
        return among_leading(log_probabilities[:, :options], most or options)
    plausible = (log_probabilities >= np.log(cutoff)) & among_leading(log_probabilities, LONGEST_SHORTLIST)
    return np.asarray(plausible[:, :options] & (plausible.sum(axis=1, keepdims=True) > 1))


def among_leading(values: Floats, most: int) -> Mask:
    chosen = np.full(values.shape, most >= values.shape[1])
    if most < values.shape[1]:
        np.put_along_axis(chosen, leading(values, most), True, axis=1)
    return chosen


def within_shortlist(logits: Floats, cheap: Floats) -> Floats:
    """Probabilities from `logits` that are -inf outside a shortlist, which the `cheap` logits chose.

    The shortlist gets only what those give it, and the other options keep their share.
    """
    scored, before = np.isfinite(logits), np.exp(log_softmax(np.asarray(cheap, np.float64)))
    share = (before * scored).sum(axis=1, keepdims=True)
    return np.where(scored, share * np.exp(log_softmax(logits)), before)


@dataclass(frozen=True)
class Blend:
    cutoff: float
    scale: Temperature
    level: float  # a typical best score, on that scale
    weights: Floats
    biases: Floats
    most: int | None = None  # pairs a row, where the cutoff is 0 and the options are too many

    def log_probabilities(self, signals: Floats, scores: Floats) -> Floats:
        """`scores` are -inf where not asked for. Rows with none keep the signals' probabilities."""
        result = signals.copy()
        opened = np.isfinite(scores).any(axis=1)
        features, scored = _features(signals[opened], self.scale.logits(scores[opened]), self.level)
        result[opened] = log_softmax(features @ self.weights + scored * self.biases)
        return result


def level_options(signals: Floats, scores: Floats, temperature: float) -> Temperature:
    """Removes the cross-encoder's liking for an option's words: its mean score where another option leads.

    No answer is read, so this holds for options with no example too.
    """
    scored = np.isfinite(scores)
    others = scored & (signals.argmax(axis=1)[:, None] != np.arange(scores.shape[1]))
    typical = (np.where(others, scores, 0).sum(axis=0) + scores[scored].mean()) / (others.sum(axis=0) + 1)
    return Temperature(temperature, -typical / temperature)


def cross_fit_blend(
    signals: Floats, scores: Floats, answers: Answers, cutoff: float, scale: Temperature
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
