"""From a cross-encoder's scores and a calibration to verdicts."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import Connection

from razbor.contracts import limits
from razbor.contracts.model import ModelRef
from razbor.contracts.result import Reason
from razbor.contracts.row import Context
from razbor.deciding import routing
from razbor.deciding.inputs import Floats
from razbor.deciding.temperature import Temperature
from razbor.kinds.choice import Choice
from razbor.kinds.judge import DECIMALS, Batch, Judge, Verdict
from razbor.kinds.options.sheet import ScoreSheet, asks_for
from razbor.kinds.options.signals import texts_of
from razbor.scoring import models
from razbor.scoring.scorer import Ask
from razbor.store.calibrations import Fitted

if TYPE_CHECKING:
    from razbor.deciding.predictor import Predictor

_PAIR_OVERHEAD_CHARACTERS = 40


def shipped_temperature(model: ModelRef, words: Sequence[str]) -> Temperature:
    """The checkpoint's own temperature, and its biases for options with these words."""
    scorer = models.load_scorer(model)
    return Temperature(scorer.temperature, np.array([scorer.biases.get(option, 0.0) for option in words]))


def verdicts_of(
    kind: Choice, rows: Sequence[Context], probabilities: Floats, paths: Sequence[str]
) -> list[Verdict]:
    probabilities = np.nan_to_num(probabilities.astype(np.float64)).round(DECIMALS)
    shared, always = kind.outcomes(None), kind.task.review.always
    keys = [shared if row.options is None else kind.outcomes(row.options) for row in rows]
    if kind.task.shared_options:
        shares, urgency = list(probabilities), routing.urgency(probabilities, shared, always).tolist()
    else:
        shares = [own[: len(kind.options(row.options))] for own, row in zip(probabilities, rows, strict=True)]
        urgency = [
            routing.urgency(own[None], named, always)[0] for own, named in zip(shares, keys, strict=True)
        ]
    chosen, confidence = probabilities.argmax(axis=1).tolist(), probabilities.max(axis=1).tolist()
    return [
        Verdict(keys[row][chosen[row]], confidence[row], shares[row], paths[row], urgency=urgency[row])
        for row in range(len(rows))
    ]


class OptionJudge(Judge):
    def __init__(self, kind: Choice, model: ModelRef, fitted: Fitted | None) -> None:
        self._kind, self._model = kind, model
        self._embedder = fitted.embedder if fitted else None
        self._unlearned = fitted.unlearned if fitted else ()
        self._predictor: Predictor | None = None
        if fitted is not None:
            from razbor.deciding import predictor

            self._predictor = predictor.Predictor.from_bytes(fitted.state)

    def load(self) -> None:
        models.load_scorer(self._model)
        if self._embedder is not None:
            models.load_embedder(self._embedder)

    def batch(self, connection: Connection, rows: Sequence[Context], *, transient: bool) -> Batch:
        sheet = ScoreSheet(self._model, asks_for(self._kind, rows))
        if not transient:
            sheet.load(connection)
        weights = [0 if known else _weight(ask) for ask, known in zip(sheet.asks, sheet.known, strict=True)]
        return Batch(weights, partial(self._verdicts, rows, sheet), sheet.save)

    def _verdicts(self, rows: Sequence[Context], sheet: ScoreSheet, count: int) -> list[Verdict]:
        rows = rows[:count]
        sheet.keep_first(count)
        probabilities, paths = self._predict(rows, sheet)
        verdicts = verdicts_of(self._kind, rows, probabilities, paths)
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
        return verdicts

    def _predict(self, rows: Sequence[Context], sheet: ScoreSheet) -> tuple[Floats, Sequence[str]]:
        if self._predictor is None:
            temperature = _shipped_by_row(sheet)
        elif self._kind.task.shared_options is None:
            temperature = self._predictor.temperature
        else:
            prediction = self._predictor.predict(texts_of(rows, self._embedder), sheet.score)
            return np.ascontiguousarray(prediction.probabilities), prediction.paths
        return temperature.probabilities(sheet.score(sheet.offered)), ["exact"] * len(rows)

    def _unlearned_urgency(self, sheet: ScoreSheet) -> Floats:
        """Labels with hardly an example of an urgent option teach that it never comes. So the model is asked too."""
        if not self._unlearned:
            return np.zeros(len(sheet.asks))
        unaided = _shipped_by_row(sheet).probabilities(sheet.score(sheet.offered))
        return routing.urgency(unaided, self._kind.outcomes(None), self._unlearned)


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
