"""When to refit, and how much to audit."""

import math

from razbor.deciding.promise.binomial import passes

# Every refit tests a threshold again, and each test is another chance of luck. So they are spaced.
GROWTH = 1.4
# While there is no threshold people see every row, so the next try comes sooner.
EARLY_GROWTH = 1.2
LEAST_NEW_LABELS = 20
BOOSTED_AUDIT = 0.1
ENOUGH_WAITING = 200
# Errors that the target allows in the audits, after which more of them would settle nothing soon.
ENOUGH_ERRORS = 15
# Errors that the target allows in a pool's answers when they are first tested. Fewer would rarely pass.
POOL_ERRORS = 6
# Likewise in the fair labels. If so many give no threshold, more will not soon, and suggestions save time.
BLIND_ERRORS = 50
LATER_BLIND_SHARE = 0.25


def refit_due(labels_then: int, fair_then: int, labels_now: int, fair_now: int, *, early: bool) -> bool:
    """Whether all labels, or the fair ones, have grown enough since the last fit."""
    return _grown(labels_then, labels_now, GROWTH) or _grown(
        fair_then, fair_now, EARLY_GROWTH if early else GROWTH
    )


def answers_for_next_test(tested_with: int, max_error: float) -> int:
    """How many blind answers a pool of waiting rows needs for its next test."""
    return math.ceil(max(POOL_ERRORS / max_error, GROWTH * tested_with))


def blind_share(fair_labels: int, max_error: float) -> float:
    """Of the reviews of a task that has no threshold."""
    return 1 if fair_labels < BLIND_ERRORS / max_error else LATER_BLIND_SHARE


def audit_rate(base: float, max_error: float, cleared_audits: int, errors: int, waiting_audits: int) -> float:
    """More than `base` until live audits that cleared the threshold confirm it.

    A sound threshold sits just under the target, where proof takes thousands of audits. So a few
    hundred whose error is within the target also count as confirmation.
    """
    allowed = cleared_audits * max_error
    confirmed = passes(cleared_audits, errors, max_error) or (allowed >= ENOUGH_ERRORS and errors <= allowed)
    if base == 0 or confirmed or waiting_audits >= ENOUGH_WAITING:
        return base
    return max(base, BOOSTED_AUDIT)


def _grown(then: int, now: int, growth: float) -> bool:
    return now >= max(then * growth, then + LEAST_NEW_LABELS)
