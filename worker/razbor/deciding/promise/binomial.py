"""What a count of errors in a fair sample shows. Every command imports this, so SciPy waits for a call."""

import math

# The chance that a threshold's true error is above the target.
RISK = 0.1


def least_labels(max_error: float) -> int:
    """With fewer fair labels there is no threshold, even if all are right."""
    return math.ceil(math.log(RISK) / math.log1p(-max_error))


def passes(rows: int, errors: int, max_error: float) -> bool:
    """Whether the error is at most `max_error`, with 90% confidence."""
    from scipy.special import bdtr

    return rows > 0 and bool(bdtr(errors, rows, max_error) <= RISK)


def exceeds(rows: int, errors: int, max_error: float, risk: float) -> bool:
    """Whether the error is above `max_error`, at this risk of a false alarm."""
    from scipy.special import bdtrc

    return errors > 0 and max_error < 1 and bool(bdtrc(errors - 1, rows, max_error) <= risk)
