"""Tells a history that was sampled with a quota for each option, and a flow with another mix of options.

A quota cuts down the common options, so the labels make the rare ones look likelier than they are, and the
threshold is tested on a flow that never comes.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtr

from razbor.deciding.inputs import Ints

# Options look capped if equally common ones would get counts so near with this chance at most, and if they hold
# this share of the labels. A tie of two takes 50 labels each.
CAP_RISK, CAPPED_SHARE = 0.04, 0.25
# The top few of many like counts are near anyway: they keep about a third of the usual variance.
MOST_VARIANCE = 0.12
SHUFFLES = 50


def has_quota(answers: Sequence[str]) -> bool:
    """Whether the commonest options' counts are more equal than chance allows."""
    ranked = np.array(sorted(Counter(answers).values(), reverse=True), np.float64)
    others, totals = np.arange(len(ranked)), np.cumsum(ranked)
    means = totals / (others + 1)
    # Counts are whole numbers, so a tie is not impossibly close: it stands for any difference up to a half.
    scatter = (np.cumsum(ranked**2) - totals * means + others / 8) / means
    near = (others > 0) & (scatter <= MOST_VARIANCE * others) & (totals >= CAPPED_SHARE * len(answers))
    return bool((chdtr(others[near], scatter[near]) <= CAP_RISK).any())


def mix_shift(of_labels: Ints, of_run: Ints) -> tuple[float, float]:
    """The share of a run that would have to change its option to match the labels, beyond chance, and its error."""
    together = np.concatenate([of_labels, of_run])
    totals = np.bincount(together)

    def distance(in_run: Ints) -> float:
        counts = np.bincount(in_run, minlength=len(totals))
        return float(np.abs(counts / len(of_run) - (totals - counts) / len(of_labels)).sum() / 2)

    # Seeded, so that every worker finds the same.
    rng = np.random.default_rng(0)
    by_chance = [distance(rng.choice(together, len(of_run), replace=False)) for _ in range(SHUFFLES)]
    return distance(of_run) - float(np.mean(by_chance)), float(np.std(by_chance))
