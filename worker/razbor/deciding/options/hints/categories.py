"""A column read as a category: what came with the same value, and which option it names."""

from dataclasses import dataclass, replace

import numpy as np

from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.options.hints.cells import Cells
from razbor.deciding.options.hints.correction import corrected
from razbor.deciding.options.hints.counting import UNKNOWN, count
from razbor.deciding.options.hints.counts import Cooccurrences, Tally
from razbor.deciding.options.hints.weighing import Hint, LabelArrays

# Brings "the cell is this option's words" to the scale of logits.
NAMING = 4.0


@dataclass(frozen=True)
class Categories:
    counts: Cooccurrences  # by the keys of values
    names: Tally  # the key of each option's words


@dataclass(frozen=True)
class CategoryColumn:
    column: int
    categories: Categories
    weights: Floats

    def speaks(self, cells: Cells) -> Mask:
        """By row: whether the value is a known one, or an option's words."""
        known = self.categories.counts.tally.has(cells.keys) | self.categories.names.has(cells.keys)
        return np.asarray(np.append(known, False)[cells.codes])

    def correct(self, probabilities: Floats, cells: Cells) -> Floats:
        counts, names = self.categories.counts, self.categories.names
        rows = np.flatnonzero(self.speaks(cells))
        keys, after, before = cells.keys[cells.codes[rows]], probabilities.copy(), probabilities[rows]
        after[rows] = corrected(before, _with_names(counts.features(keys, before), names, keys), self.weights)
        return after


def categorize(
    cells: Cells, codes: Ints, options: Cells, labels: LabelArrays
) -> tuple[Categories, Hint] | None:
    """`codes` is by label. None if the values are unrelated to the answers."""
    counted = count(codes, labels)
    worded = np.flatnonzero(options.codes != UNKNOWN)
    names = Tally.of(options.keys[options.codes[worded]], worded)
    keys, filled = cells.keys[codes[labels.judged]], codes[labels.judged] != UNKNOWN
    named = filled & names.has(keys)
    if not counted.related and not named.any():
        return None

    def features(judged: Ints, probabilities: Floats) -> Floats:
        return _with_names(counted.hint.features(judged, probabilities), names, keys[judged])

    tally = Tally.of(cells.keys[codes[counted.rows]], labels.answers[counted.rows])
    hint = Hint(counted.hint.speaks | named, features, (0.0, *counted.hint.prior))
    return Categories(replace(counted.counts, tally=tally), names), hint


def _with_names(features: Floats, names: Tally, keys: Ints) -> Floats:
    return np.concatenate([NAMING * names.rows(keys, features.shape[2])[None], features])
