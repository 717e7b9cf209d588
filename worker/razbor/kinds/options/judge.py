"""From a cross-encoder's scores and a calibration to verdicts."""

import zlib
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from sqlalchemy import Connection

from razbor.contracts import limits
from razbor.contracts.model import ModelRef
from razbor.contracts.result import Reason
from razbor.contracts.row import Context
from razbor.deciding.inputs import Floats
from razbor.deciding.options.repeats import NO_REPEATS, with_probability
from razbor.deciding.options.temperature import Temperature
from razbor.deciding.urgency.plausibility import urgency_of
from razbor.kinds.choice import Choice
from razbor.kinds.judge import DECIMALS, Batch, Judge, Verdict
from razbor.kinds.options.sheet import ScoreSheet, asks_for
from razbor.kinds.options.signals import texts_of
from razbor.kinds.task_labels import labels_by_text
from razbor.labels.facts import text_digest
from razbor.labels.fairness import Label
from razbor.scoring import models
from razbor.scoring.scorer import Ask
from razbor.store.catalog.tasks import Version
from razbor.store.learning.calibrations import Fitted

if TYPE_CHECKING:
    from razbor.deciding.options.classifier import Classifier

_PAIR_OVERHEAD_CHARACTERS = 40
# With no watch, a text's sentences are decided one by one: so many words at most, and so many of them.
_SENTENCE_WORDS, _SENTENCES = 20, 100
_URGENT_SENTENCE = 0.5


def shipped_temperature(model: ModelRef, words: Sequence[str]) -> Temperature:
    """The checkpoint's own temperature, and its biases for options with these words."""
    scorer = models.load_scorer(model)
    return Temperature(scorer.temperature, np.array([scorer.biases.get(option, 0.0) for option in words]))


def repeat_key(label: Label) -> int:
    """Stands for a text with its answer."""
    return (label.digest.int >> 65) ^ zlib.crc32(label.answer.encode())


def verdicts_of(
    kind: Choice,
    rows: Sequence[Context],
    probabilities: Floats,
    paths: Sequence[str],
    familiarity: Floats | None,
) -> list[Verdict]:
    probabilities = np.nan_to_num(probabilities.astype(np.float64)).round(DECIMALS)
    shared, always = kind.outcomes(None), kind.task.review.always
    keys = [shared if row.options is None else kind.outcomes(row.options) for row in rows]
    if kind.task.shared_options:
        shares, urgency = list(probabilities), urgency_of(probabilities, shared, always).tolist()
    else:
        shares = [own[: len(kind.options(row.options))] for own, row in zip(probabilities, rows, strict=True)]
        urgency = [urgency_of(own[None], named, always)[0] for own, named in zip(shares, keys, strict=True)]
    chosen, confidence = probabilities.argmax(axis=1).tolist(), probabilities.max(axis=1).tolist()
    familiar = [np.inf] * len(rows) if familiarity is None else familiarity.tolist()
    return [
        Verdict(
            keys[row][chosen[row]],
            confidence[row],
            shares[row],
            paths[row],
            urgency=urgency[row],
            familiarity=familiar[row],
        )
        for row in range(len(rows))
    ]


class OptionJudge(Judge):
    def __init__(self, kind: Choice, version: Version, fitted: Fitted | None) -> None:
        self._kind, self._version, self._model = kind, version, version.model
        self._embedder = fitted.embedder if fitted else None
        self._unlearned = fitted.unlearned if fitted else ()
        self._predictor: Classifier | None = None
        if fitted is not None:
            from razbor.deciding.options import classifier as predictor

            self._predictor = predictor.Classifier.from_bytes(fitted.state)

    def load(self) -> None:
        models.load_scorer(self._model)
        if self._embedder is not None:
            models.load_embedder(self._embedder)

    def batch(self, connection: Connection, rows: Sequence[Context], *, transient: bool) -> Batch:
        sheet = ScoreSheet(self._model, asks_for(self._kind, rows))
        if not transient:
            sheet.load(connection)
        weights = [0 if known else _weight(ask) for ask, known in zip(sheet.asks, sheet.known, strict=True)]
        return Batch(
            weights, partial(self._verdicts, rows, sheet, self._labels(connection, rows)), sheet.save
        )

    def _labels(self, connection: Connection, rows: Sequence[Context]) -> dict[int, Label]:
        """By row, the label that its text has by now, be it newer than the calibration."""
        if self._predictor is None or self._predictor.signals is None:
            return {}
        digests = list(map(text_digest, rows))
        found = labels_by_text(connection, self._version, digests)
        return {row: found[own] for row, own in enumerate(digests) if own in found and found[own].current}

    def _verdicts(
        self, rows: Sequence[Context], sheet: ScoreSheet, labels: dict[int, Label], count: int
    ) -> list[Verdict]:
        rows = rows[:count]
        sheet.keep_first(count)
        probabilities, paths, familiarity = self._predict(rows, sheet)
        for index, label in labels.items():
            if index < count and familiarity is not None:
                probabilities[index], familiarity[index] = (
                    self._as_repeat(probabilities[index], label),
                    np.inf,
                )
        verdicts = verdicts_of(self._kind, rows, probabilities, paths, familiarity)
        unaided = self._unlearned_urgency(sheet).tolist()
        for index in np.flatnonzero(~np.isfinite(probabilities.sum(axis=1))).tolist():
            verdicts[index].error = "the model gave no usable score"
        for index, error in sheet.errors.items():
            verdicts[index].error = error
        for index, (row, verdict) in enumerate(zip(rows, verdicts, strict=True)):
            width = len(sheet.asks[index].options)
            verdict.scores, verdict.tokens = sheet.values[index, :width], sheet.tokens[index]
            verdict.score = self._kind.score(verdict.probabilities[:width])
            verdict.urgency = max(verdict.urgency, unaided[index])
            # The cross-encoder says whether it read all of a text; where it scored nothing, the signals must have.
            if sheet.truncated[index] or (
                verdict.path == "signals" and len(row.text) > limits.SIGNAL_CHARACTERS
            ):
                verdict.held = Reason.TRUNCATED
        if self._kind.task.review.always:
            self._read_passages(rows, verdicts)
        return verdicts

    def _predict(
        self, rows: Sequence[Context], sheet: ScoreSheet
    ) -> tuple[Floats, Sequence[str], Floats | None]:
        if self._predictor is None:
            temperature = _shipped_by_row(sheet)
        elif self._kind.task.shared_options is None:
            temperature = self._predictor.temperature
        else:
            said = self._predictor.predict(texts_of(rows, self._embedder), sheet.score)
            return np.ascontiguousarray(said.probabilities), said.paths, said.familiarity
        return temperature.probabilities(sheet.score(sheet.offered)), ["exact"] * len(rows), None

    def _as_repeat(self, probabilities: Floats, label: Label) -> Floats:
        repeats = (self._predictor and self._predictor.repeats) or NO_REPEATS
        column = self._kind.outcomes(None).index(label.answer)
        learned = column < len(probabilities)
        same = repeats.probability(
            repeat_key(label), probabilities[column] if learned else 0, *label.support()
        )
        # A "none of these" that is newer than the calibration has no column, and only takes from the others.
        return with_probability(probabilities, column, same) if learned else probabilities * (1 - same)

    def _unlearned_urgency(self, sheet: ScoreSheet) -> Floats:
        """Labels with hardly an example of an urgent option teach that it never comes. So the model is asked too."""
        if not self._unlearned:
            return np.zeros(len(sheet.asks))
        unaided = _shipped_by_row(sheet).probabilities(sheet.score(sheet.offered))
        return urgency_of(unaided, self._kind.outcomes(None), self._unlearned)

    def _read_passages(self, rows: Sequence[Context], verdicts: list[Verdict]) -> None:
        """An emergency may be one line of a complaint about something else."""
        predictor = self._predictor
        if predictor is not None and predictor.watch is not None and predictor.signals is not None:
            alarms = predictor.watch.alarms([row.text for row in rows], predictor.signals.space.rarity)
            for verdict, alarm in zip(verdicts, alarms, strict=True):
                if alarm is not None:
                    verdict.raise_alarm(*alarm)
        else:
            for row, verdict in zip(rows, verdicts, strict=True):
                if not verdict.urgency and verdict.error is None:
                    self._ask_about_sentences(row, verdict)

    def _ask_about_sentences(self, row: Context, verdict: Verdict) -> None:
        """Slower, and with more false alarms, than a watch that labels have taught."""
        from razbor.deciding.urgency.passages import spans

        places = spans(row.text, _SENTENCE_WORDS, _SENTENCE_WORDS)[:_SENTENCES]
        if len(places) > 1:
            sentences = [_Sentence(row.text[start:end], row.question, row.options) for start, end in places]
            sheet = ScoreSheet(self._model, asks_for(self._kind, sentences))
            probabilities = np.nan_to_num(self._predict(sentences, sheet)[0])
            urgency = urgency_of(
                probabilities, self._kind.outcomes(row.options), self._kind.task.review.always
            )
            verdict.tokens += int(sheet.tokens.sum())
            if urgency.max() >= _URGENT_SENTENCE:
                verdict.raise_alarm(float(urgency.max()), places[urgency.argmax()])


class _Sentence(NamedTuple):
    text: str
    question: str | None
    options: dict[str, str] | None
    reading: None = None


def _weight(ask: Ask) -> int:
    """Roughly the characters that the model reads."""
    return (len(ask.text) + len(ask.question or "") + _PAIR_OVERHEAD_CHARACTERS) * len(ask.options)


def _shipped_by_row(sheet: ScoreSheet) -> Temperature:
    shipped = {
        words: shipped_temperature(sheet.model, words) for words in {ask.options for ask in sheet.asks}
    }
    biases = np.zeros(sheet.offered.shape)
    biases[sheet.offered] = np.concatenate([np.asarray(shipped[ask.options].biases) for ask in sheet.asks])
    return Temperature(shipped[sheet.asks[0].options].temperature, biases)
