"""The second stage: other questions and columns correct a question's probabilities, one after another.

Each source is fitted to what the ones before it left, so nothing counts twice, and a source that is silent on
a row leaves it as it was.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.options.hints.categories import CategoryColumn
from razbor.deciding.options.hints.cells import Cells
from razbor.deciding.options.hints.chain import Chain
from razbor.deciding.options.hints.counting import UNKNOWN
from razbor.deciding.options.hints.free_text import TextColumn
from razbor.deciding.options.hints.informants import Informant
from razbor.deciding.options.hints.linking import fit_links
from razbor.deciding.options.hints.weighing import LabelArrays
from razbor.deciding.options.links import Links


@dataclass(frozen=True)
class FirstStage:
    """One question, after its own fit."""

    requests: Ints  # by label: its place among all distinct requests of the task
    answers: Ints  # by label; "none of these" may have no column in `opinions`
    groups: Ints  # by label: near-duplicates share a number
    judged: Ints  # the labels that have out-of-fold probabilities
    opinions: Floats  # [requests, outcomes], by a fit that had not seen the request; NaN where unknown
    words: tuple[str, ...]


@dataclass(frozen=True)
class Join:
    questions: tuple[Informant, ...]
    categories: tuple[CategoryColumn, ...]
    texts: tuple[TextColumn, ...]

    @property
    def informants(self) -> list[int]:
        """The slots of the questions that it uses."""
        return sorted(question.slot for question in self.questions)

    @property
    def columns(self) -> list[int]:
        return sorted({step.column for step in self._column_steps})

    @property
    def _column_steps(self) -> list[CategoryColumn | TextColumn]:
        return [*self.categories, *self.texts]

    def probabilities(
        self, own: Floats, others: Mapping[int, Floats], clues: Sequence[Sequence[str]]
    ) -> Floats:
        """`others` are first-stage probabilities by slot, and `clues` are [columns][rows].

        A missing slot, a row of NaN and an empty cell say nothing.
        """
        joined: Floats = np.array(own, np.float64)
        for question in self.questions:
            if question.slot in others:
                joined = question.correct(joined, others[question.slot])
        cells = {column: Cells(clues[column]) for column in self.columns}
        for step in self._column_steps:
            joined = step.correct(joined, cells[step.column])
        return joined

    def lacks_clues(self, clues: Sequence[Sequence[str]], rows: int) -> Mask:
        """By row: whether any column that it uses says nothing."""
        lacking = np.zeros(rows, bool)
        for column in self.columns:
            cells, steps = Cells(clues[column]), (own for own in self._column_steps if own.column == column)
            lacking |= ~np.any([step.speaks(cells) for step in steps], axis=0)
        return lacking


@dataclass(frozen=True)
class JoinFit:
    join: Join | None  # None where nothing helps
    probabilities: Floats  # [judged, outcomes], out of fold
    without_columns: Floats  # likewise
    links: Links


def fit_joins(
    stages: Mapping[int, FirstStage], clues: Sequence[Sequence[str]], opined: Ints | None = None
) -> dict[int, JoinFit]:
    """By slot. `clues` is [columns][all requests]. `opinions` are of all requests, or of the sorted `opined`."""
    columns = {column: cells for column, cells in enumerate(map(Cells, clues)) if cells.values}
    return {
        slot: _fit_join(
            stage, {other: own for other, own in stages.items() if other != slot}, columns, opined
        )
        for slot, stage in stages.items()
    }


def _fit_join(
    stage: FirstStage, others: Mapping[int, FirstStage], columns: Mapping[int, Cells], opined: Ints | None
) -> JoinFit:
    judged = stage.requests[stage.judged]
    if opined is not None:
        judged = np.searchsorted(opined, judged)
    if not len(judged) or not (others or columns):
        return JoinFit(None, stage.opinions[judged], stage.opinions[judged], Links())
    groups = np.unique(stage.groups, return_inverse=True)[1]
    labels = LabelArrays(stage.answers.astype(np.int64), groups, stage.judged, stage.opinions.shape[1])
    answers = {slot: _answers_at(other, stage.requests) for slot, other in others.items()}
    chain = Chain(stage.opinions[judged], labels)
    questions = chain.add_questions(answers, {slot: other.opinions for slot, other in others.items()}, judged)
    without_columns = chain.probabilities
    # Columns come after the questions, which read the same text and could undo what a column has ruled out.
    join = Join(
        questions,
        chain.add_categories(columns, stage.requests, stage.words),
        chain.add_texts(columns, stage.requests, stage.words),
    )
    links = fit_links(answers, chain.probabilities, labels)
    return JoinFit(
        join if join.informants or join.columns else None, chain.probabilities, without_columns, links
    )


def _answers_at(stage: FirstStage, requests: Ints) -> Ints:
    answers = np.full(max(stage.requests.max(), requests.max()) + 1, UNKNOWN)
    answers[stage.requests] = stage.answers
    return answers[requests]
