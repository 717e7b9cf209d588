"""Fitting a calibration to labels that name options: each question alone, then all of them together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from razbor.contracts.errors import RazborError
from razbor.contracts.model import NO_MODEL, ModelRef
from razbor.deciding.inputs import Floats, Ints, Mask, OptionWords, Score, Texts
from razbor.deciding.options import fitting
from razbor.deciding.options.classifier import Classifier, Prediction
from razbor.deciding.options.joining import FirstStage, JoinFit, fit_joins
from razbor.deciding.options.repeats import Repeats, fit_repeats
from razbor.deciding.options.temperature import Temperature
from razbor.deciding.packing import pack
from razbor.deciding.urgency.passages import PassageWatch, fit_passage_watch
from razbor.kinds.judge import Fit, Lesson
from razbor.kinds.options.answers import Choice, choice_of
from razbor.kinds.options.embedding import clues_of, embedder_of, label_texts, vectors_of
from razbor.kinds.options.sheet import ScoreSheet, asks_for, scorer_of
from razbor.kinds.options.verdicts import repeat_key, shipped_temperature, verdicts_of
from razbor.kinds.stages import announce
from razbor.labels.fairness import Label
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning.calibrations import Fitted
from razbor.store.patience import despite_outages

_SAVE_EVERY_ROWS = 100
# One number is fitted, and each of these rows costs a pass for every option.
_OWN_OPTIONS_ROWS = 3_000
_LEAST_URGENT_EXAMPLES = 5
_LEAST_CALM_LABELS = 20
_MOST_URGENT_LABELS = 2_000
_PREDICTED_AT_ONCE = 2_000
_REPEAT_COSINE = 0.6


def fit_options(
    database: Database | None, version: Version, lessons: Mapping[int, Lesson], setting: str
) -> dict[int, Fit]:
    """With no `database`, nothing is looked up or stored."""
    answers = {slot: choice_of(version.learners[slot].question) for slot in lessons}
    shared = all(answer.question.shared_options for answer in answers.values())
    embedder = embedder_of(database, version, setting) if shared or version.model == NO_MODEL else None
    fitter = _Fitter(database, version, embedder)
    if not shared:
        return {
            slot: fitter.with_own_options(answers[slot], lesson.labels) for slot, lesson in lessons.items()
        }

    requests = list({label.key: label for lesson in lessons.values() for label in lesson.labels}.values())
    places, texts = (
        {label.key: place for place, label in enumerate(requests)},
        label_texts(requests, embedder),
    )
    alone, stages = {}, {}
    for slot, lesson in lessons.items():
        announce(
            f"learning {version.learners[slot].name or 'the options'} from {len(lesson.labels):,} labels"
        )
        own = np.array([places[label.key] for label in lesson.labels])
        alone[slot], stages[slot] = fitter.alone(answers[slot], lesson, texts, own)
    joins = fit_joins(stages, clues_of(requests, version.task.clue_columns))
    return {
        slot: fitter.joined(answers[slot], lessons[slot].labels, alone[slot], joins[slot]) for slot in lessons
    }


@dataclass(frozen=True)
class _Fitter:
    database: Database | None
    version: Version
    embedder: ModelRef | None

    def alone(
        self, answer: Choice, lesson: Lesson, texts: Texts, requests: Ints
    ) -> tuple[fitting.ClassifierFit, FirstStage]:
        """`requests` are its labels' places among the `texts`."""
        found, words = lesson.labels, tuple(answer.options(None).values())
        columns = {key: column for column, key in enumerate(answer.outcomes(None))}
        answers = np.array([columns[label.answer] for label in found])
        fit = fitting.fit(
            texts.take(requests),
            answers,
            np.array([label.fair for label in found]),
            OptionWords(words, vectors_of(words, self.embedder), answer.ordered),
            None if self.version.model == NO_MODEL else _saving(self.database, self._sheet(answer, found)),
            shipped=shipped_temperature(scorer_of(self.version.model, self.embedder), words),
            exact=self.version.task.scoring == "exact",
            seen=np.array([label.seen for label in found]),
            first=np.array([not lesson.awaited.isdisjoint(label.pools) for label in found]),
        )
        assert fit.groups is not None
        opinions = _of_unlabelled(fit, texts, requests)
        opinions[requests[fit.rows]] = fit.probabilities
        return fit, FirstStage(requests, answers, fit.groups, fit.rows, opinions, words)

    def joined(self, answer: Choice, found: list[Label], fit: fitting.ClassifierFit, joined: JoinFit) -> Fit:
        judged, join = [found[row] for row in fit.rows], joined.join
        classifier = replace(
            fit.classifier,
            join=join,
            watch=_passage_watch(answer, fit.classifier, found),
            repeats=_repeats(answer, judged, joined.probabilities),
        )
        examples = Counter(label.answer for label in found)
        unlearned = [key for key in answer.question.urgent_keys if examples[key] < _LEAST_URGENT_EXAMPLES]
        said = Prediction(joined.probabilities, [classifier.method] * len(judged), fit.familiarity)
        verdicts, without_clues = verdicts_of(answer, judged, said, fit.probabilities), []
        informants = join.informants if join else []
        if join and join.columns:
            unaided = replace(said, probabilities=joined.without_columns)
            without_clues = verdicts_of(answer, judged, unaided, fit.probabilities)
            lacking = join.lacks_clues(clues_of(judged, self.version.task.clue_columns), len(judged))
            for row in np.flatnonzero(lacking):
                verdicts[row].lacks_clues = True
        return Fit(
            Fitted(classifier.to_bytes(), self.embedder, unlearned=unlearned),
            classifier.method,
            judged,
            verdicts,
            fit.losses,
            learned_none=classifier.outcomes > len(answer.options(None)),
            informants=informants,
            columns=join.columns if join else [],
            without_clues=without_clues,
            related=sorted({*informants, *joined.links.slots}),
            links=pack(joined.links) if joined.links.slots else None,
        )

    def with_own_options(self, answer: Choice, found: list[Label]) -> Fit:
        found = _with_own_options(answer, [label for label in found if not label.seen])
        sheet = self._sheet(answer, found)
        offered = [list(answer.options(label.options)) for label in found]
        answers = [
            keys.index(label.answer) if label.answer in keys else -1
            for label, keys in zip(found, offered, strict=True)
        ]
        scores = _saving(self.database, sheet)(sheet.offered)
        fit = fitting.fit_temperature_only(scores, np.array(answers), Temperature(sheet.scorer.temperature))
        said = Prediction(fit.probabilities, [fit.classifier.method] * len(found))
        verdicts = verdicts_of(answer, found, said, fit.probabilities)
        return Fit(
            Fitted(fit.classifier.to_bytes(), self.embedder),
            fit.classifier.method,
            found,
            verdicts,
            fit.losses,
        )

    def _sheet(self, answer: Choice, found: Sequence[Label]) -> ScoreSheet:
        return ScoreSheet(
            self.version.model, self.embedder, asks_for(answer, self.version.task.clue_columns, found)
        )


def _of_unlabelled(fit: fitting.ClassifierFit, texts: Texts, labelled: Ints) -> Floats:
    """What the signals say of the texts that only other questions have labels for; NaN for the rest.

    People answer only the open questions, so leaving these out would leave out where this one is sure.
    """
    opinions = np.full((len(texts), fit.probabilities.shape[1]), np.nan, np.float32)
    signals, stacker = fit.classifier.signals, fit.classifier.stacker
    if signals is not None and stacker is not None:
        others = np.setdiff1d(np.arange(len(texts)), labelled)
        for start in range(0, len(others), _PREDICTED_AT_ONCE):
            some = others[start : start + _PREDICTED_AT_ONCE]
            evidence = signals.evidence(texts.take(some))
            # Of a repeat of its own label it would tell the answer that the other questions hold out.
            new = evidence.nearest[..., 0].max(axis=1) < _REPEAT_COSINE
            opinions[some[new]] = np.exp(stacker.log_probabilities(evidence))[new]
    return opinions


def _passage_watch(answer: Choice, classifier: Classifier, found: list[Label]) -> PassageWatch | None:
    always, shuffled = answer.question.urgent_keys, sorted(found, key=lambda label: label.digest)
    calm = [label.text for label in shuffled if label.answer not in always]
    if not always or classifier.signals is None or len(calm) < _LEAST_CALM_LABELS:
        return None
    urgent = [label.text for label in shuffled if label.answer in always][:_MOST_URGENT_LABELS]
    words = [answer.options(None)[key] for key in always]
    return fit_passage_watch([*words, *urgent], calm, classifier.signals.space.rarity)


def _repeats(answer: Choice, judged: list[Label], probabilities: Floats) -> Repeats:
    columns = {key: column for column, key in enumerate(answer.outcomes(None)[: probabilities.shape[1]])}
    rows = [row for row, label in enumerate(judged) if label.answer in columns]
    known = [judged[row] for row in rows]
    first_two = [[fact.answer for fact in label.requests if fact.blind][:2] for label in known]
    return fit_repeats(
        [repeat_key(label) for label in known],
        probabilities[rows, [columns[label.answer] for label in known]],
        np.array([len(own) == 2 for own in first_two], bool),
        np.array([len(set(own)) == 1 for own in first_two], bool),
    )


def _with_own_options(answer: Choice, found: list[Label]) -> list[Label]:
    """The newest labels, fair ones first. Those from a version with shared options have none of their own."""
    usable = (
        label for label in reversed(found) if label.options and label.answer in answer.outcomes(label.options)
    )
    chosen = list(islice(sorted(usable, key=lambda label: not label.fair), _OWN_OPTIONS_ROWS))
    if not chosen:
        raise RazborError(
            "The task takes its options from each row, and no label has any, leaving aside those that its "
            "model was trained on. Import others."
        )
    return chosen


def _saving(database: Database | None, sheet: ScoreSheet) -> Score:
    """Scores are stored as they come, so a fit that is cut short does not pay for them again."""
    if database is not None:
        with database.transaction() as connection:
            sheet.load(connection)

    def save() -> None:
        if database is not None:
            with database.transaction() as connection:
                sheet.save(connection)
        sheet.forget_saved()

    def score(wanted: Mask) -> NDArray[np.float32]:
        rows = np.flatnonzero((wanted & np.isnan(sheet.values)).any(axis=1))
        for start in range(0, len(rows), _SAVE_EVERY_ROWS):
            announce(f"scoring labels with the cross-encoder: {start:,} of {len(rows):,}")
            some = rows[start : start + _SAVE_EVERY_ROWS]
            part = np.zeros_like(wanted)
            part[some] = wanted[some]
            sheet.score(part)
            despite_outages(save)
        return sheet.values

    return score
