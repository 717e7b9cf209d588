"""Rows that clear the threshold and still are not accepted: unfamiliar ones, and those of a bad option."""

from collections.abc import Sequence

import numpy as np

from razbor.deciding.inputs import Floats, Mask
from razbor.deciding.promise.binomial import RISK, exceeds

# The share of accepted labels that count as unfamiliar. It is what the guard costs on a clean flow.
UNFAMILIAR_SHARE = 0.04
# How many times the target one option's error may be.
OPTION_TOLERANCE = 3


def least_familiarity(familiarity: Floats) -> float | None:
    """From that of the labels that clear the threshold. None if the classifier does not measure it."""
    if not len(familiarity) or not np.isfinite(familiarity).all():
        return None
    return float(np.quantile(familiarity, UNFAMILIAR_SHARE, method="lower"))


def unreliable_options(chosen: Sequence[str], wrong: Mask, max_error: float) -> list[str]:
    """The options among accepted labels' choices that are shown to be wrong too often."""
    options, places = np.unique(chosen, return_inverse=True)
    counts = zip(options.tolist(), np.bincount(places), np.bincount(places, wrong), strict=True)
    return [
        option
        for option, rows, errors in counts
        if exceeds(int(rows), int(errors), OPTION_TOLERANCE * max_error, RISK)
    ]
