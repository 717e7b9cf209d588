"""How much of the flow waits after a change of options, and how much error is set aside for what slips by."""

from collections.abc import Sequence

# With five examples, the texts within this many times an option's share hold about four fifths of its requests.
WIDTH = 3.3
MOST_HELD = 0.8
# What the options that one change adds are taken to hold together, unless their examples show more.
USUAL_SHARE = 0.03
LEAST_EXAMPLES = 3
_DOUBTED_AUDITS = 30
# A share of the flow whose errors the threshold can make room for.
NEGLIGIBLE = 0.005
# Once so few of the fair labels are from before a change, they can hide next to nothing.
OUTNUMBERED = 0.05


def expected_share(added: int, options: int, examples: int, audits: tuple[int, int]) -> float:
    """Of one added option, which so many of so many `audits` have shown. Its words alone find fewer of its requests."""
    shown = audits[0] / (audits[1] + _DOUBTED_AUDITS)
    return max(USUAL_SHARE / added, (0.5 if examples >= LEAST_EXAMPLES else 1) / options, shown)


def held_shares(shares: Sequence[float]) -> list[float]:
    """By option, from their shares of the flow. Some rows must be left to set the threshold for the rest."""
    total = WIDTH * sum(shares)
    return [WIDTH * share * min(1, MOST_HELD / total) for share in shares] if total else list(shares)


def tested_rate(max_error: float) -> float:
    """Old labels show no error on the new option's requests that look like something else."""
    return max_error - min(NEGLIGIBLE, max_error / 4)
