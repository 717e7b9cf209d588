"""The statistics of the Ru-Jev article."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtr

from razbor.deciding.inputs import Floats, Ints, Mask

RESAMPLES = 2_000
CONFIDENT = 0.8
DISTRACTORS = 4


def mcnemar(fixed: int, broken: int) -> float:
    """The exact two-sided p of a paired test, from the rows on which the two sides disagree."""
    return min(1.0, 2 * float(bdtr(min(fixed, broken), fixed + broken, 0.5)))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1)).clip(max=1)
    return [float(value) for value in adjusted]


def label_interval(values: Ints, labels: Ints, seed: int = 0) -> tuple[float, float]:
    """A 95% interval for the mean of values in {-1, 0, 1}: labels are resampled, then rows within each.

    A wording helps or hurts a label's rows together, so the rows are not independent evidence of it.
    """
    _, labels = np.unique(labels, return_inverse=True)
    counts = np.zeros((labels.max() + 1, 3), int)
    np.add.at(counts, (labels, values + 1), 1)
    sizes = counts.sum(axis=1)
    random = np.random.default_rng(seed)
    picks = random.integers(len(counts), size=(RESAMPLES, len(counts)))
    drawn = random.multinomial(sizes[picks], (counts / sizes[:, None])[picks]).sum(axis=1)
    low, high = np.quantile((drawn[:, 2] - drawn[:, 0]) / drawn.sum(axis=1), [0.025, 0.975])
    return float(low), float(high)


def confident_errors(confidence: Floats, wrong: Mask) -> float:
    """Per thousand rows."""
    return float(1_000 * np.mean(wrong & (confidence > CONFIDENT)))


def with_distractors(answer: int, options: int, seed: int) -> list[int]:
    """The answer and four wrong options, in the task's order."""
    wrong = np.random.default_rng(seed).permutation(np.delete(np.arange(options), answer))
    return sorted([answer, *wrong[:DISTRACTORS].tolist()])
