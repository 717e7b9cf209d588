"""One question's verdicts, from its calibration and the cross-encoder's scores."""

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from razbor.contracts import limits
from razbor.contracts.model import NO_MODEL, ModelRef
from razbor.contracts.result import Reason
from razbor.contracts.row import Context, text_with_clues
from razbor.deciding.inputs import Floats, Mask, Texts
from razbor.deciding.options.classifier import Classifier, Prediction
from razbor.deciding.options.repeats import NO_REPEATS, with_probability
from razbor.deciding.options.temperature import Temperature
from razbor.deciding.urgency.passages import spans
from razbor.deciding.urgency.plausibility import urgency_of
from razbor.kinds.judge import DECIMALS, Verdict
from razbor.kinds.options.answers import Choice, choice_of
from razbor.kinds.options.changes import hold_touched
from razbor.kinds.options.embedding import texts_of
from razbor.kinds.options.levels import columns_under, keep_leading, likeliest_by_level
from razbor.kinds.options.sheet import ScoreSheet, asks_for
from razbor.kinds.options.unaided import most_pairs, unaided_probabilities
from razbor.kinds.options.urgent import shared_urgency
from razbor.labels.fairness import Label
from razbor.scoring.scorer import Scorer
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.learning.calibrations import Fitted

# With no watch, a text's sentences are decided one by one: so many words at most, and so many of them.
_SENTENCE_WORDS, _SENTENCES = 20, 100
_URGENT_SENTENCE = 0.5


def shipped_temperature(scorer: Scorer, words: Sequence[str]) -> Temperature:
    """The checkpoint's own temperature, and its biases for options with these words."""
    return Temperature(scorer.temperature, np.array([scorer.biases.get(option, 0.0) for option in words]))


def repeat_key(label: Label) -> int:
    """Stands for a request with its answer."""
    return (label.key.int >> 65) ^ zlib.crc32(label.answer.encode())


def verdicts_of(answer: Choice, rows: Sequence[Context], said: Prediction, alone: Floats) -> list[Verdict]:
    """`alone` is what the text itself gave. No column and no other question may talk an emergency away."""
    probabilities = np.nan_to_num(said.probabilities.astype(np.float64)).round(DECIMALS)
    keys, always = [answer.outcomes(row.options) for row in rows], answer.question.urgent_keys
    if answer.question.shared_options:
        shares = list(np.ascontiguousarray(probabilities))
        both = (shared_urgency(answer, np.nan_to_num(own)) for own in (probabilities, alone))
        urgency = np.maximum(*both).tolist() if always else [0.0] * len(rows)
    else:
        shares = [
            own[: len(answer.options(row.options))] for own, row in zip(probabilities, rows, strict=True)
        ]
        urgency = [urgency_of(own[None], named, always)[0] for own, named in zip(shares, keys, strict=True)]
    chosen, confidence = probabilities.argmax(axis=1).tolist(), probabilities.max(axis=1).tolist()
    familiar = [np.inf] * len(rows) if said.familiarity is None else said.familiarity.tolist()
    levels = likeliest_by_level(answer, probabilities)
    return [
        Verdict(
            keys[row][chosen[row]],
            confidence[row],
            shares[row],
            said.paths[row],
            urgency=urgency[row],
            familiarity=familiar[row],
            levels=levels[row],
        )
        for row in range(len(rows))
    ]


def no_scores(wanted: Mask) -> NDArray[np.float32]:
    raise AssertionError("a classifier that labels decide asks for no score")


class QuestionJudge:
    def __init__(
        self, version: Version, learner: Learner, fitted: Fitted | None, embedder: ModelRef | None
    ) -> None:
        self._answer, self._columns = choice_of(learner.question), version.task.clue_columns
        self._model, self._embedder = version.model, embedder
        self._always, self._unlearned = self._answer.question.urgent_keys, fitted.unlearned if fitted else ()
        self._classifier = None if fitted is None else Classifier.from_bytes(fitted.state)
        method = "temperature" if self._classifier is None else self._classifier.method
        self.has_signals = self._classifier is not None and self._classifier.signals is not None
        self._most = most_pairs(version, self._answer)
        scores_widely = method in ("temperature", "blend") or bool(self._unlearned)
        self.scores_every_option = scores_widely and self._most is None
        self.needs_scores = scores_widely or method == "cascade"

    def sheet(self, rows: Sequence[Context]) -> ScoreSheet | None:
        if not self.needs_scores:
            return None
        return ScoreSheet(
            self._model, self._embedder, asks_for(self._answer, self._columns, rows), self._most
        )

    def predict(self, texts: Texts, sheet: ScoreSheet | None) -> Prediction:
        """By the text alone."""
        if self._classifier is not None and self._answer.question.shared_options is not None:
            return self._classifier.predict(texts, no_scores if sheet is None else sheet.score)
        assert sheet is not None
        paths = ["words" if self._model == NO_MODEL else "shortlist" if self._most else "exact"] * len(texts)
        if self._classifier is None:
            return Prediction(self._unaided(sheet, self._always), paths)
        return Prediction(self._classifier.temperature.probabilities(sheet.score(sheet.offered)), paths)

    def verdicts(
        self,
        rows: Sequence[Context],
        texts: Texts,
        alone: Prediction,
        others: Mapping[int, Floats],
        clues: Sequence[Sequence[str]],
        sheet: ScoreSheet | None,
        labels: Mapping[int, Label],
    ) -> list[Verdict]:
        join = self._classifier and self._classifier.join
        probabilities = (
            join.probabilities(alone.probabilities, others, clues) if join else alone.probabilities.copy()
        )
        by_text, familiarity = alone.probabilities.copy(), alone.familiarity
        lacking = join.lacks_clues(clues, len(rows)) if join else np.zeros(len(rows), bool)
        for index, label in labels.items():
            if index < len(rows) and familiarity is not None and columns_under(self._answer, label.answer):
                probabilities[index] = by_text[index] = self._as_repeat(probabilities[index], label)
                familiarity[index], lacking[index] = np.inf, False
        verdicts = verdicts_of(
            self._answer, rows, Prediction(probabilities, alone.paths, familiarity), by_text
        )
        for index in np.flatnonzero(~np.isfinite(probabilities.sum(axis=1))).tolist():
            verdicts[index].error = "the model gave no usable score"
        for row, verdict, lacks_clues in zip(rows, verdicts, lacking.tolist(), strict=True):
            verdict.lacks_clues = lacks_clues
            if self._answer.ordered:
                verdict.score = self._answer.score(
                    verdict.probabilities[: len(self._answer.options(row.options))]
                )
            # The cross-encoder says whether it read all of a text; where it scored nothing, the signals must have.
            if verdict.path == "signals" and len(row.text) > limits.SIGNAL_CHARACTERS:
                verdict.obstacle = Reason.TRUNCATED
        if sheet is not None:
            self._add_scores(verdicts, sheet)
        if self._always:
            self._read_passages(rows, verdicts)
        hold_touched(self._answer, self._classifier.changes if self._classifier else None, texts, verdicts)
        keep_leading(self._answer, verdicts)
        return verdicts

    def _add_scores(self, verdicts: Sequence[Verdict], sheet: ScoreSheet) -> None:
        for index, (verdict, unaided) in enumerate(
            zip(verdicts, self._unlearned_urgency(sheet), strict=True)
        ):
            verdict.scores = sheet.values[index, : len(sheet.asks[index].options)]
            verdict.tokens, verdict.urgency = int(sheet.tokens[index]), max(verdict.urgency, float(unaided))
            verdict.error = sheet.errors.get(index, verdict.error)
            if sheet.truncated[index]:
                verdict.obstacle = Reason.TRUNCATED

    def _as_repeat(self, probabilities: Floats, label: Label) -> Floats:
        repeats = (self._classifier and self._classifier.repeats) or NO_REPEATS
        columns = [own for own in columns_under(self._answer, label.answer) if own < len(probabilities)]
        same = repeats.probability(repeat_key(label), probabilities[columns].sum(), *label.support())
        # A "none of these" that is newer than the calibration has no column, and only takes from the others.
        return with_probability(probabilities, columns, same) if columns else probabilities * (1 - same)

    def _unlearned_urgency(self, sheet: ScoreSheet) -> Floats:
        """Labels with hardly an example of an urgent option teach that it never comes. So the model is asked too."""
        if not self._unlearned:
            return np.zeros(len(sheet.asks))
        return shared_urgency(self._answer, self._unaided(sheet, self._unlearned), self._unlearned)

    def _unaided(self, sheet: ScoreSheet, urgent: Sequence[str]) -> Floats:
        columns = [column for key in urgent for column in columns_under(self._answer, key)]
        return unaided_probabilities(sheet, _shipped_by_row(sheet), np.array(columns, int))

    def _read_passages(self, rows: Sequence[Context], verdicts: list[Verdict]) -> None:
        """An emergency may be one line of a complaint about something else, or its subject line."""
        classifier, texts = self._classifier, [text_with_clues(row, self._columns) for row in rows]
        if classifier is not None and classifier.watch is not None and classifier.signals is not None:
            alarms = classifier.watch.alarms(texts, classifier.signals.space.rarity)
            for verdict, alarm in zip(verdicts, alarms, strict=True):
                if alarm is not None:
                    verdict.raise_alarm(*alarm)
        else:
            for text, row, verdict in zip(texts, rows, verdicts, strict=True):
                if not verdict.urgency and verdict.error is None:
                    self._ask_about_sentences(text, row, verdict)

    def _ask_about_sentences(self, text: str, row: Context, verdict: Verdict) -> None:
        """Slower, and with more false alarms, than a watch that labels have taught."""
        places = spans(text, _SENTENCE_WORDS, _SENTENCE_WORDS)[:_SENTENCES]
        if len(places) > 1:
            sentences = [_Sentence(text[start:end], row.question, row.options) for start, end in places]
            sheet, texts = (
                self.sheet(sentences),
                texts_of(sentences, self._embedder if self.has_signals else None),
            )
            probabilities = np.nan_to_num(self.predict(texts, sheet).probabilities)
            urgency = (
                shared_urgency(self._answer, probabilities)
                if row.options is None
                else urgency_of(probabilities, self._answer.outcomes(row.options), self._always)
            )
            verdict.tokens += 0 if sheet is None else int(sheet.tokens.sum())
            if urgency.max() >= _URGENT_SENTENCE:
                verdict.raise_alarm(float(urgency.max()), places[urgency.argmax()])


class _Sentence(NamedTuple):
    text: str
    question: str | None
    options: dict[str, str] | None
    parsed: None = None
    clues: None = None


def _shipped_by_row(sheet: ScoreSheet) -> Temperature:
    shipped = {
        words: shipped_temperature(sheet.scorer, words) for words in {ask.options for ask in sheet.asks}
    }
    biases = np.zeros(sheet.offered.shape)
    biases[sheet.offered] = np.concatenate([np.asarray(shipped[ask.options].biases) for ask in sheet.asks])
    return Temperature(shipped[sheet.asks[0].options].temperature, biases)
