"""When to refit, and how much to audit."""

from razbor.deciding.threshold import passes

# Every refit tests a threshold again, and each test is another chance of luck. So they are spaced.
GROWTH = 1.4
# While there is no threshold people see every row, so the next try comes sooner.
EARLY_GROWTH = 1.2
LEAST_NEW_LABELS = 20
BOOSTED_AUDIT = 0.1
ENOUGH_WAITING = 200
# Errors that the target allows in the audits, after which more of them would settle nothing soon.
ENOUGH_ERRORS = 15


def refit_due(labels_then: int, fair_then: int, labels_now: int, fair_now: int, *, early: bool) -> bool:
    """Whether all labels, or the fair ones, have grown enough since the last fit."""
    return _grown(labels_then, labels_now, GROWTH) or _grown(
        fair_then, fair_now, EARLY_GROWTH if early else GROWTH
    )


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
