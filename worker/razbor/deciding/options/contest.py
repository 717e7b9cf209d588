"""Chooses among fitted candidates by out-of-fold log-loss and by what they cost to run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from razbor.deciding.inputs import Floats

# The log-loss, in nats a row, that one more pair a row must save. Further pairs come cheaper, by a square
# root, or scoring every option could never win on a task that has many.
PRICE_OF_A_PAIR = 0.02
# Within a standard error of the baseline is a tie, but never by more than this.
WIDEST_TIE = 0.03
# On fewer rows the comparison is noise, and the baseline stays.
LEAST_ROWS = 10


@dataclass(frozen=True)
class Candidate:
    """`losses` are of the leading labels, as many as could be paid for; `pairs` is the mean for a row."""

    losses: Floats
    pairs: float


def choose(candidates: Mapping[str, Candidate], baseline: str) -> str:
    """The first that keeps up with the baseline and that no other measurably beats. Cheapest come first."""
    if len(candidates[baseline].losses) < LEAST_ROWS:
        return baseline
    safe = {name: own for name, own in candidates.items() if _keeps_up(own, candidates[baseline])}
    unbeaten = (name for name, own in safe.items() if not any(_beats(rival, own) for rival in safe.values()))
    return next(unbeaten, baseline)


def comparable_losses(candidates: Mapping[str, Candidate]) -> dict[str, float]:
    """Candidates saw different numbers of rows, so each is placed by its difference from the first."""
    first = next(iter(candidates.values()))
    return {
        name: max(float(first.losses.mean()) + _excess(own, first)[0], 0) for name, own in candidates.items()
    }


def _keeps_up(own: Candidate, baseline: Candidate) -> bool:
    mean, error = _excess(own, baseline)
    return mean <= min(error, WIDEST_TIE)


def _beats(rival: Candidate, own: Candidate) -> bool:
    mean, error = _excess(own, rival)
    return mean - error > PRICE_OF_A_PAIR * math.sqrt(max(rival.pairs - own.pairs, 0))


def _excess(own: Candidate, other: Candidate) -> tuple[float, float]:
    """The mean extra loss on the rows that both were judged on, and its standard error."""
    differences = own.losses[: len(other.losses)] - other.losses[: len(own.losses)]
    return float(differences.mean()), float(differences.std()) / math.sqrt(len(differences))
