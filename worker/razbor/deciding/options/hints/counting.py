"""Counts from labels, and what they say of each judged label without its group."""

from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats, Ints
from razbor.deciding.options.hints.counts import Cooccurrences, Smoothing, Tally, count_features, share
from razbor.deciding.options.hints.weighing import Hint, LabelArrays, beyond_noise

UNKNOWN = -1
SMOOTHINGS = np.logspace(-1, 3, 13)
# Where the labels leave the weights open, a value is trusted in full, and the text no further than the mean.
PRIOR = (0.5, 0.5, 0.5, 0.0)


@dataclass(frozen=True)
class Counted:
    counts: Cooccurrences
    hint: Hint
    related: bool  # whether the value alone tells something of the answer
    rows: Ints  # the labels that were counted


def count(values: Ints, labels: LabelArrays) -> Counted:
    """`values` has a small number for every label, or UNKNOWN."""
    rows = np.flatnonzero((values != UNKNOWN) & (labels.answers < labels.outcomes))
    rows = rows[np.unique(labels.kinds(values)[rows], return_index=True)[1]]
    span, width = int(values.max(initial=0)) + 2, labels.outcomes
    in_group = labels.groups * span + values + 1
    tally, of_groups, of_pairs = (
        Tally.of(keys[rows], labels.answers[rows]) for keys in (values, labels.groups, in_group)
    )
    totals = np.bincount(labels.answers[rows], minlength=width).astype(np.float32)

    def others(keys: Ints) -> Floats:
        """For each judged label, how many labels of other groups have its key."""
        return _matches(keys, rows, labels.judged) - _matches(
            keys + labels.groups * (keys.max(initial=0) + 2), rows, labels.judged
        )

    answers = np.minimum(labels.answers, width)
    of_value, of_outcome = others(values + 1), others(answers)
    together, everyone = others((values + 1) * (width + 1) + answers), others(np.zeros_like(values))
    speaks = of_value > 0
    usable = speaks & (of_outcome > 0)
    trials = [Smoothing(weight, weight) for weight in SMOOTHINGS]
    forward = np.log([own.forward(together, of_value, share(of_outcome, everyone))[usable] for own in trials])
    backward = np.log(
        [own.backward(together, of_outcome, share(of_value, everyone))[usable] for own in trials]
    )
    by_value, by_outcome = (int(gains.sum(axis=1).argmax()) for gains in (forward, backward))
    smoothing = Smoothing(float(SMOOTHINGS[by_value]), float(SMOOTHINGS[by_outcome]))

    def features(judged: Ints, probabilities: Floats) -> Floats:
        own = labels.judged[judged]
        with_value = tally.rows(values[own], width) - of_pairs.rows(in_group[own], width)
        return count_features(
            with_value, totals - of_groups.rows(labels.groups[own], width), smoothing, probabilities
        )

    related = beyond_noise(forward[by_value]) or beyond_noise(backward[by_outcome])
    return Counted(Cooccurrences(tally, totals, smoothing), Hint(speaks, features, PRIOR), related, rows)


def _matches(keys: Ints, among: Ints, rows: Ints) -> Floats:
    ordered = np.sort(keys[among])
    found = np.searchsorted(ordered, keys[rows], "right") - np.searchsorted(ordered, keys[rows])
    return found.astype(np.float64)
