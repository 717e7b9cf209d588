"""From a row's text to a verdict on each question: first each alone, then in the light of the others."""

from collections.abc import Mapping, Sequence
from functools import partial

from sqlalchemy import Connection

from razbor.contracts.model import ModelRef
from razbor.contracts.row import Context
from razbor.kinds.judge import Batch, Judge, KnownLabels, Verdict
from razbor.kinds.options.embedding import clues_of, texts_of
from razbor.kinds.options.sheet import ScoreSheet, score_together, scorer_of
from razbor.kinds.options.verdicts import QuestionJudge
from razbor.labels.fairness import Label
from razbor.scoring import models
from razbor.scoring.scorer import Ask
from razbor.store.catalog.tasks import Version
from razbor.store.learning.calibrations import Fitted

_PAIR_OVERHEAD_CHARACTERS = 40


class OptionJudge(Judge):
    def __init__(self, version: Version, fitted: Mapping[int, Fitted], embedder: ModelRef | None) -> None:
        self._model, self._embedder, self._columns = version.model, embedder, version.task.clue_columns
        self._judges = [
            QuestionJudge(version, own, fitted.get(own.slot), embedder) for own in version.learners
        ]
        self._has_signals = any(judge.has_signals for judge in self._judges)

    def load(self) -> None:
        if any(judge.needs_scores for judge in self._judges):
            scorer_of(self._model, self._embedder)
        if self._embedder is not None:
            models.load_embedder(self._embedder)

    def batch(
        self, connection: Connection, rows: Sequence[Context], known: KnownLabels, *, cache: bool
    ) -> Batch:
        sheets = [judge.sheet(rows) for judge in self._judges]
        used = [sheet for sheet in sheets if sheet is not None]
        for sheet in used if cache else ():
            sheet.load(connection)
        weights = [
            sum(_weight(sheet.asks[index]) for sheet in used if not sheet.known[index])
            if used
            else len(row.text)
            for index, row in enumerate(rows)
        ]

        def save(connection: Connection) -> None:
            for sheet in used if cache else ():
                sheet.save(connection)

        return Batch(
            weights, partial(self._verdicts, rows, sheets, known() if self._has_signals else {}), save
        )

    def _verdicts(
        self,
        rows: Sequence[Context],
        sheets: Sequence[ScoreSheet | None],
        labels: Mapping[int, Mapping[int, Label]],
        count: int,
    ) -> list[list[Verdict]]:
        rows, asked = rows[:count], list(zip(self._judges, sheets, strict=True))
        for sheet in filter(None, sheets):
            sheet.keep_first(count)
        score_together(
            [(sheet, sheet.offered) for judge, sheet in asked if sheet and judge.scores_every_option]
        )
        texts = texts_of(rows, self._embedder if self._has_signals else None)
        alone = [judge.predict(texts, sheet) for judge, sheet in asked]
        others, clues = dict(enumerate(own.probabilities for own in alone)), clues_of(rows, self._columns)
        return [
            judge.verdicts(rows, texts, alone[slot], others, clues, sheet, labels.get(slot, {}))
            for slot, (judge, sheet) in enumerate(asked)
        ]


def _weight(ask: Ask) -> int:
    """Roughly the characters that the model reads."""
    return (len(ask.text) + len(ask.question or "") + _PAIR_OVERHEAD_CHARACTERS) * len(ask.options)
