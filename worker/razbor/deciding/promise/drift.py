"""Notices when audits show that the accepted error has risen above the target."""

import numpy as np
from scipy.special import bdtrc

from razbor.deciding.inputs import Ints, Mask
from razbor.deciding.promise.binomial import exceeds

# While the true error is within the target, a false alarm takes at least this many audits on average.
AUDITS_PER_FALSE_ALARM = 30_000
# How many times the odds of an error may have grown.
ODDS_RATIOS = np.array([2.0, 4.0, 10.0])
# The chance that one look at a job's audits calls a sound job bad. Each answer brings another look.
BAD_JOB_RISK = 0.002
# Likewise for one day of a history, as the start of a bad ending.
BAD_ENDING_RISK = 0.002


def drift_start(wrong: Mask, max_error: float) -> int | None:
    """Where the bad run starts among audits that cleared the threshold, oldest first; None if all is well.

    A Shiryaev-Roberts e-detector: the likelihood ratios of a rise at each earlier audit, summed. It
    may be consulted after every audit.
    """
    steps = np.outer(wrong, np.log(ODDS_RATIOS)) - np.log1p(max_error * (ODDS_RATIOS - 1))
    totals = np.cumsum(steps, axis=0)
    before = totals - steps
    summed = np.logaddexp.reduce(totals + np.logaddexp.accumulate(-before, axis=0), axis=1)
    alarms = np.flatnonzero(summed >= np.log(AUDITS_PER_FALSE_ALARM * len(ODDS_RATIOS)))
    if not len(alarms):
        return None
    return int((totals[alarms[0]] - before[: alarms[0] + 1]).max(axis=1).argmax())


def bad_jobs(jobs: Ints, wrong: Mask, max_error: float) -> list[int]:
    """The jobs whose own audits show an error above the target. That takes far fewer of them than drift."""
    numbers, places = np.unique(jobs, return_inverse=True)
    counts = zip(numbers.tolist(), np.bincount(places), np.bincount(places, wrong), strict=True)
    return [job for job, rows, errors in counts if exceeds(int(rows), int(errors), max_error, BAD_JOB_RISK)]


def bad_ending(days: Ints, wrong: Mask, max_error: float) -> int | None:
    """Among accepted labels in order of their days, the row from which on the error is clearly above the target."""
    starts = np.flatnonzero(np.diff(days)) + 1
    errors = np.cumsum(wrong[::-1])[::-1][starts]
    chances = np.where(errors > 0, bdtrc(np.maximum(errors - 1, 0), len(wrong) - starts, max_error), 1)
    return int(starts[chances.argmin()]) if chances.min(initial=1) <= BAD_ENDING_RISK else None
