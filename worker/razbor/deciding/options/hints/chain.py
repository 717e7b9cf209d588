"""Chooses the sources of one question, each fitted to what the ones before it left."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from razbor.deciding.inputs import Floats, Ints
from razbor.deciding.options.hints.categories import CategoryColumn, categorize
from razbor.deciding.options.hints.cells import Cells
from razbor.deciding.options.hints.counting import UNKNOWN
from razbor.deciding.options.hints.free_text import Effort, TextColumn, fit_reader
from razbor.deciding.options.hints.informants import Informant, pair_up
from razbor.deciding.options.hints.weighing import Hint, LabelArrays, promising, trial, weigh

# These bound the time of a fit, the size of a calibration and the cost of a row.
MOST_QUESTIONS, MOST_CATEGORIES, MOST_TEXTS = 4, 8, 3
TRIAL_EFFORT, FULL_EFFORT = Effort(labels=2_000, landmarks=256), Effort(labels=15_000, landmarks=2_048)

Source = TypeVar("Source")


class Chain:
    """`probabilities` are the judged labels', out of fold, after the sources added so far."""

    def __init__(self, probabilities: Floats, labels: LabelArrays) -> None:
        self.probabilities, self._labels = probabilities, labels

    def add_questions(
        self, answers: Mapping[int, Ints], opinions: Mapping[int, Floats], judged_requests: Ints
    ) -> tuple[Informant, ...]:
        offers = {
            slot: pair_up(answers[slot], opinions[slot], judged_requests, self._labels) for slot in answers
        }
        return tuple(Informant(*kept) for kept in self._add_best(offers, MOST_QUESTIONS))

    def add_categories(
        self, columns: Mapping[int, Cells], requests: Ints, words: Sequence[str]
    ) -> tuple[CategoryColumn, ...]:
        options = Cells(words)
        offers = {
            column: categorize(cells, cells.codes[requests], options, self._labels)
            for column, cells in columns.items()
        }
        return tuple(CategoryColumn(*kept) for kept in self._add_best(offers, MOST_CATEGORIES))

    def add_texts(
        self, columns: Mapping[int, Cells], requests: Ints, words: Sequence[str]
    ) -> tuple[TextColumn, ...]:
        gains = {column: self._text_gain(cells, requests, words) for column, cells in columns.items()}
        kept = []
        for column in sorted(filter(gains.get, gains), key=lambda own: -gains[own])[:MOST_TEXTS]:
            cells = columns[column]
            fitted = fit_reader(cells, cells.phrase_codes[requests], words, self._labels, FULL_EFFORT)
            known, new = self._add(fitted.hint(known=True)), self._add(fitted.hint(known=False))
            if known is not None or new is not None:
                new_share = float(fitted.held_out.speaks(known=False).mean())
                kept.append(TextColumn(column, fitted.reader, known, new, new_share))
        return tuple(kept)

    def _text_gain(self, cells: Cells, requests: Ints, words: Sequence[str]) -> float:
        """By a small reader. Zero unless the column's words alone tell something of the answer."""
        codes = cells.phrase_codes[requests]
        if (codes[self._labels.judged] == UNKNOWN).all():
            return 0
        fitted = fit_reader(cells, codes, words, self._labels, TRIAL_EFFORT)
        usual = np.broadcast_to(fitted.reader.usual, self.probabilities.shape)
        if not trial(fitted.hint(), usual, self._labels).clear:
            return 0
        return trial(fitted.hint(), self.probabilities, self._labels).gain

    def _add_best(
        self, offers: Mapping[int, tuple[Source, Hint] | None], most: int
    ) -> list[tuple[int, Source, Floats]]:
        made = {number: offer for number, offer in offers.items() if offer}
        kept: list[tuple[int, Source, Floats]] = []
        for number in promising(
            {number: hint for number, (_, hint) in made.items()}, self.probabilities, self._labels
        ):
            source, hint = made[number]
            if len(kept) < most and (weights := self._add(hint)) is not None:
                kept.append((number, source, weights))
        return kept

    def _add(self, hint: Hint) -> Floats | None:
        weighed = weigh(hint, self.probabilities, self._labels)
        if weighed is None:
            return None
        self.probabilities = weighed.probabilities
        return weighed.weights
