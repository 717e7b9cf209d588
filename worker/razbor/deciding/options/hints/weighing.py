"""Fits the weights of a correction, and keeps it only if it helps out of fold by more than noise."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.options.hints.correction import corrected, safe_log
from razbor.deciding.softmax import descend, folds, loss_and_slope, row_losses

# A handful of weights need few rows: as many as make this many cells of [rows, outcomes], or the least.
SAMPLE_CELLS, LEAST_SAMPLE = 400_000, 1_000
PULL = 2.0
# A gain in log-loss is no noise if it is this many nats in all, and this many standard errors.
LEAST_GAIN, STANDARD_ERRORS = 3.0, 1.5
CHUNK = 1_024


@dataclass(frozen=True)
class LabelArrays:
    """One question's labels."""

    answers: Ints
    groups: Ints  # of near-duplicates, numbered from 0
    judged: Ints
    outcomes: int

    def kinds(self, values: Ints) -> Ints:
        """Near-duplicates with one value and one answer share a number. They teach as one label."""
        in_group = self.groups * (values.max(initial=0) + 2) + values + 1
        return np.asarray(in_group * (self.answers.max() + 1) + self.answers)


@dataclass(frozen=True)
class Hint:
    """What a source says of the judged labels, having learned nothing from each one's group."""

    speaks: Mask
    features: Callable[[Ints, Floats], Floats]  # of these judged rows, given their probabilities so far
    prior: tuple[float, ...]


@dataclass(frozen=True)
class Trial:
    gain: float  # nats saved on all judged labels
    clear: bool  # of noise


@dataclass(frozen=True)
class Weighed:
    weights: Floats
    gain: float  # nats a row, where it speaks
    probabilities: Floats  # of all judged labels, out of fold


def beyond_noise(gains: Floats) -> bool:
    return bool(
        len(gains) and gains.sum() > max(LEAST_GAIN, STANDARD_ERRORS * gains.std() * len(gains) ** 0.5)
    )


def trial(hint: Hint, probabilities: Floats, labels: LabelArrays) -> Trial:
    """One fit, judged on its own rows: a quick look that errs on the high side."""
    rows = _sample(hint, labels)
    before, answers = probabilities[rows], labels.answers[labels.judged[rows]]
    features = hint.features(rows, before)
    gains = _gains(before, corrected(before, features, _fit(before, features, answers, hint.prior)), answers)
    return Trial(float(gains.sum() * hint.speaks.sum() / max(len(rows), 1)), beyond_noise(gains))


def promising(hints: Mapping[int, Hint], probabilities: Floats, labels: LabelArrays) -> list[int]:
    """Those that may help, the best first."""
    trials = {number: trial(hint, probabilities, labels) for number, hint in hints.items()}
    return sorted((number for number in trials if trials[number].clear), key=lambda own: -trials[own].gain)


def weigh(hint: Hint, probabilities: Floats, labels: LabelArrays) -> Weighed | None:
    rows = _sample(hint, labels)
    before, answers = probabilities[rows], labels.answers[labels.judged[rows]]
    features = hint.features(rows, before)
    weights = _fit(before, features, answers, hint.prior)
    if not beyond_noise(_gains(before, corrected(before, features, weights), answers)):
        return None
    after = np.array(probabilities, np.float64)
    for train, held in folds(len(rows)):
        own = _fit(before[train], features[:, train], answers[train], hint.prior)
        after[rows[held]] = corrected(before[held], features[:, held], own)
    gains = _gains(before, after[rows], answers)
    if not beyond_noise(gains):
        return None
    others = np.setdiff1d(np.flatnonzero(hint.speaks), rows)
    for start in range(0, len(others), CHUNK):
        chunk = others[start : start + CHUNK]
        after[chunk] = corrected(probabilities[chunk], hint.features(chunk, probabilities[chunk]), weights)
    return Weighed(weights, float(gains.mean()), after)


def _sample(hint: Hint, labels: LabelArrays) -> Ints:
    usable = hint.speaks & (labels.answers[labels.judged] < labels.outcomes)
    return np.flatnonzero(usable)[: max(LEAST_SAMPLE, SAMPLE_CELLS // labels.outcomes)]


def _gains(before: Floats, after: Floats, answers: Ints) -> Floats:
    return row_losses(safe_log(before), answers) - row_losses(safe_log(after), answers)


def _fit(probabilities: Floats, features: Floats, answers: Ints, prior: tuple[float, ...]) -> Floats:
    offsets, start = safe_log(probabilities).astype(np.float32), np.array(prior)
    flat = features.reshape(len(features), -1)

    def objective(weights: Floats) -> tuple[float, Floats]:
        logits = offsets + (weights.astype(np.float32) @ flat).reshape(offsets.shape)
        loss, slope = loss_and_slope(logits, answers)
        away = weights - start
        return loss + PULL * float(away @ away) / 2, flat @ slope.ravel() + PULL * away

    # Leaving a label out lowers the count of its own answer, so a negative weight would read the answer off.
    return descend(objective, start, lowest=0)
