"""Which rows are accepted: under an error rate, or under a review budget."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrin, betaincinv, pdtr

from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.promise.binomial import RISK, least_labels

OFFERS = [step / 200 for step in range(1, 101)]


@dataclass(frozen=True)
class Threshold:
    """Rows whose confidence is at least `value` are accepted; `accepted` and `errors` count the labels.

    With no value, `offered_error` is the least rate that these labels do support, if any, and
    `labels_needed` is set if even flawless labels would be too few.
    """

    value: float | None
    accepted: int = 0
    errors: int = 0
    offered_error: float | None = None
    labels_needed: int | None = None


def choose_threshold(confidence: Floats, wrong: Mask, max_error: float) -> Threshold:
    """The lowest threshold whose accepted error is at most `max_error`, with 90% confidence."""
    order = np.argsort(-confidence)
    ranked = np.asarray(confidence[order], np.float64)
    errors = np.cumsum(wrong[order].astype(int))
    if accepted := _most_accepted(ranked, errors, max_error):
        return Threshold(float(ranked[accepted - 1]), accepted, int(errors[accepted - 1]))
    offered = _least_supported(ranked, errors, max_error)
    needed = least_labels(max_error)
    return Threshold(None, offered_error=offered, labels_needed=needed if len(ranked) < needed else None)


def within_budget(confidence: Floats, recent: Floats, budget: float, rng: np.random.Generator) -> Mask:
    """Which rows are outside the riskiest share `budget` of the recent rows and of this batch.

    A row's rank is spread at random over its ties, itself included, which makes the rank uniform:
    the expected share is right even for the first row of a task.
    """
    pool = np.sort(np.concatenate([recent, confidence]))
    below = np.searchsorted(pool, confidence, side="left")
    ties = np.searchsorted(pool, confidence, side="right") - below
    return np.asarray(below + ties * rng.random(len(confidence)) >= budget * len(pool))


def _most_accepted(ranked: Floats, errors: Ints, max_error: float) -> int:
    """Exact binomial tests in a fixed sequence, which is planned from the confidences alone.

    It starts at the test that they make likeliest to pass. Poor confidences cost power, never validity.
    """
    sizes, allowed = _steps(ranked, max_error)
    if not len(sizes):
        return 0
    expected = np.cumsum(1 - ranked)[sizes - 1]
    start = int(np.argmax(pdtr(allowed, np.maximum(expected, 0))))
    passed = np.logical_and.accumulate(errors[sizes[start:] - 1] <= allowed[start:])
    return int(sizes[start:][passed].max(initial=0))


def _least_supported(ranked: Floats, errors: Ints, above: float) -> float | None:
    sizes = np.arange(1, len(errors) + 1)
    some_right = errors < sizes
    # No rate under the best single test's bound can pass.
    best = betaincinv(errors[some_right] + 1, (sizes - errors)[some_right], 1 - RISK).min(initial=1)
    rates = (rate for rate in OFFERS if rate > above and rate >= best)
    return next((rate for rate in rates if _most_accepted(ranked, errors, rate)), None)


def _steps(ranked: Floats, max_error: float) -> tuple[Ints, Ints]:
    """The numbers of accepted rows that are worth a test, and the errors that each allows.

    Between two sizes at which one more error is allowed, a test could only fail and end the sequence.
    """
    sizes = np.flatnonzero(np.diff(ranked, append=-np.inf)) + 1
    least_sizes = bdtrin(np.arange(len(ranked) * max_error), RISK, max_error)
    allowed = np.searchsorted(least_sizes, sizes, side="right") - 1
    worth = (allowed >= 0) & ((np.diff(allowed, prepend=-1) > 0) | (sizes == len(ranked)))
    return sizes[worth], allowed[worth]
