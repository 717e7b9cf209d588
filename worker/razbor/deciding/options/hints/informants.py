"""What another question's probabilities say, through a table of the answers that came together."""

from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats, Ints
from razbor.deciding.options.hints.correction import corrected, safe_log, with_pooling
from razbor.deciding.options.hints.counting import UNKNOWN, count
from razbor.deciding.options.hints.counts import Smoothing, Tally, share
from razbor.deciding.options.hints.weighing import Hint, LabelArrays

PRIOR = (0.0, 0.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True)
class _LeftOut:
    """Entries of the table that a row must not see."""

    rows: Ints
    theirs: Ints
    ours: Ints
    counts: Ints


_NOTHING = _LeftOut(*np.zeros((4, 0), np.int64))


@dataclass(frozen=True)
class Pairs:
    table: Floats  # [their outcomes, ours]
    smoothing: Smoothing

    def features(self, opinions: Floats, probabilities: Floats, left_out: _LeftOut = _NOTHING) -> Floats:
        """The ratios of `count_features`, averaged over the answers that the other question may have."""

        def to_ours(weights: Floats) -> Floats:
            return _product(
                weights, self.table, left_out.rows, left_out.theirs, left_out.ours, left_out.counts
            )

        def to_theirs(weights: Floats) -> Floats:
            return _product(
                weights, self.table.T, left_out.rows, left_out.ours, left_out.theirs, left_out.counts
            )

        theirs, ours = to_theirs(np.ones_like(probabilities)), to_ours(np.ones_like(opinions))
        labels = ours.sum(axis=1, keepdims=True)
        their_shares, our_shares = share(theirs, labels), share(ours, labels)
        by_value, by_outcome = self.smoothing.by_value, self.smoothing.by_outcome

        spread = opinions / (theirs + by_value)
        guess = to_ours(spread) + by_value * spread.sum(axis=1, keepdims=True) * our_shares

        def likelihood(ratios: Floats) -> Floats:
            made_up = by_outcome * (ratios * their_shares).sum(axis=1, keepdims=True)
            return np.asarray((to_ours(ratios) + made_up) / (ours + by_outcome))

        # Jeffrey's rule: their answer gets their probabilities, in place of those that ours imply.
        spread = probabilities / (ours + by_outcome)
        implied = to_theirs(spread) + by_outcome * spread.sum(axis=1, keepdims=True) * their_shares
        evidence = [
            np.where(ours > 0, guess / our_shares, 1),
            likelihood(opinions / their_shares),
            likelihood(opinions / np.maximum(implied, 1e-6)),
        ]
        return with_pooling([safe_log(ratios) for ratios in evidence], guess, probabilities)


@dataclass(frozen=True)
class Informant:
    slot: int
    pairs: Pairs
    weights: Floats

    def correct(self, probabilities: Floats, opinions: Floats) -> Floats:
        rows = np.flatnonzero(np.isfinite(opinions).all(axis=1))
        after, before = probabilities.copy(), probabilities[rows]
        after[rows] = corrected(before, self.pairs.features(opinions[rows], before), self.weights)
        return after


def pair_up(
    their_answers: Ints, opinions: Floats, requests: Ints, labels: LabelArrays
) -> tuple[Pairs, Hint] | None:
    """`their_answers` is by label; `requests` has each judged label's row of `opinions`. None if unrelated."""
    theirs = np.where(their_answers < opinions.shape[1], their_answers, UNKNOWN)
    counted = count(theirs, labels)
    if not counted.related:
        return None
    table = counted.counts.tally.rows(np.arange(opinions.shape[1]), labels.outcomes)
    pairs = Pairs(table, counted.counts.smoothing)
    cells = theirs * labels.outcomes + labels.answers
    of_groups = Tally.of(labels.groups[counted.rows], cells[counted.rows])

    def features(judged: Ints, probabilities: Floats) -> Floats:
        rows, entries = of_groups.entries(labels.groups[labels.judged[judged]])
        left_out = _LeftOut(
            rows, *np.divmod(of_groups.outcomes[entries], labels.outcomes), of_groups.counts[entries]
        )
        return pairs.features(opinions[requests[judged]], probabilities, left_out)

    return pairs, Hint(np.asarray(np.isfinite(opinions[requests]).all(axis=1)), features, PRIOR)


def _product(weights: Floats, table: Floats, rows: Ints, inner: Ints, outer: Ints, counts: Ints) -> Floats:
    """`weights @ table`, where each of `rows` lacks that many counts at table[inner, outer]."""
    product = np.asarray(weights, np.float64) @ table
    np.subtract.at(product, (rows, outer), weights[rows, inner] * counts)
    return np.asarray(np.maximum(product, 0))
