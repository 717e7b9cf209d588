"""How often each outcome came with each value of something known: a cell, or another question's answer."""

from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.options.hints.correction import safe_log, with_pooling


@dataclass(frozen=True)
class Tally:
    """A sparse table of [values, outcomes], with one entry for each pair that occurs."""

    values: Ints  # sorted
    outcomes: Ints
    counts: Ints

    @staticmethod
    def of(values: Ints, outcomes: Ints) -> "Tally":
        order = np.lexsort((outcomes, values))
        values, outcomes = values[order], outcomes[order]
        new = np.ones(len(order), bool)
        new[1:] = (values[1:] != values[:-1]) | (outcomes[1:] != outcomes[:-1])
        return Tally(values[new], outcomes[new], np.diff(np.flatnonzero(new), append=len(order)))

    def has(self, values: Ints) -> Mask:
        return np.asarray(
            np.searchsorted(self.values, values, "right") > np.searchsorted(self.values, values)
        )

    def entries(self, values: Ints) -> tuple[Ints, Ints]:
        """All entries of these values, as indices into `values` and into the table."""
        starts = np.searchsorted(self.values, values)
        sizes = np.searchsorted(self.values, values, "right") - starts
        rows = np.repeat(np.arange(len(values)), sizes)
        return rows, np.arange(len(rows)) + (starts - np.cumsum(sizes) + sizes)[rows]

    def rows(self, values: Ints, width: int) -> Floats:
        rows, entries = self.entries(values)
        dense = np.zeros((len(values), width), np.float32)
        dense[rows, self.outcomes[entries]] = self.counts[entries]
        return dense


@dataclass(frozen=True)
class Smoothing:
    """How many made-up labels, on which value and outcome are unrelated, are added to a count."""

    by_value: float
    by_outcome: float

    def forward(self, together: Floats, of_value: Floats, outcome_share: Floats) -> Floats:
        """P(outcome | value) / P(outcome)."""
        return np.asarray((together / outcome_share + self.by_value) / (of_value + self.by_value))

    def backward(self, together: Floats, of_outcome: Floats, value_share: Floats) -> Floats:
        """P(value | outcome) / P(value). Unlike the forward ratio, it spares rare outcomes."""
        return np.asarray((together / value_share + self.by_outcome) / (of_outcome + self.by_outcome))


def share(count: Floats, total: Floats) -> Floats:
    return np.asarray(np.maximum(count, 0.5) / np.maximum(total, 1))


def count_features(together: Floats, totals: Floats, smoothing: Smoothing, probabilities: Floats) -> Floats:
    """`together` counts the outcomes of the labels that have each row's value, and `totals` of all labels."""
    of_value, labels = together.sum(axis=1, keepdims=True), totals.sum(axis=-1, keepdims=True)
    usual = share(totals, labels)
    forward = smoothing.forward(together, of_value, usual)
    backward = smoothing.backward(together, totals, share(of_value, labels))
    # Nothing speaks against an option that has no labels yet.
    evidence = [safe_log(np.where(totals > 0, forward, 1)), safe_log(backward)]
    return with_pooling(evidence, forward * usual, probabilities)


@dataclass(frozen=True)
class Cooccurrences:
    tally: Tally
    totals: Floats
    smoothing: Smoothing

    def features(self, values: Ints, probabilities: Floats) -> Floats:
        together = self.tally.rows(values, len(self.totals))
        return count_features(together, self.totals, self.smoothing, probabilities)
