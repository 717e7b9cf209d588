"""Fitting a calibration to labels that name options: each question alone, then all of them together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from razbor.contracts.errors import RazborError
from razbor.contracts.model import NO_MODEL, ModelRef
from razbor.deciding.inputs import Floats, Ints, Mask, Score, Texts
from razbor.deciding.options import fitting
from razbor.deciding.options.classifier import Prediction
from razbor.deciding.options.joining import JoinFit, fit_joins
from razbor.deciding.options.repeats import Repeats, fit_repeats
from razbor.deciding.options.temperature import Temperature
from razbor.deciding.packing import pack
from razbor.kinds.judge import Fit, Lesson
from razbor.kinds.options.answers import Choice, choice_of
from razbor.kinds.options.changes import hold_touched, watched
from razbor.kinds.options.embedding import clues_of, embedder_of, label_texts
from razbor.kinds.options.first_stage import first_stage
from razbor.kinds.options.levels import columns_under
from razbor.kinds.options.numbering import numbers_of, option_words
from razbor.kinds.options.sheet import ScoreSheet, asks_for, scorer_of
from razbor.kinds.options.unaided import most_pairs
from razbor.kinds.options.urgent import passage_watch, unlearned_keys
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

    def places_of(labels: Sequence[Label]) -> Ints:
        return np.array([places[label.key] for label in labels])

    alone, own_requests, lessons = {}, {}, dict(lessons)
    for slot, lesson in lessons.items():
        announce(
            f"learning {version.learners[slot].name or 'the options'} from {len(lesson.labels):,} labels"
        )
        watch = None
        if lesson.changes:
            watch, lessons[slot] = watched(
                answers[slot], lesson, texts.take(places_of(lesson.labels)), embedder
            )
        own_requests[slot] = places_of(lessons[slot].labels)
        fit = fitter.alone(answers[slot], lessons[slot], texts.take(own_requests[slot]))
        alone[slot] = replace(fit, classifier=replace(fit.classifier, changes=watch))
    judged = np.unique(np.concatenate([own_requests[slot][fit.rows] for slot, fit in alone.items()]))
    stages = {
        slot: first_stage(answers[slot], lessons[slot].labels, fit, texts, own_requests[slot], judged)
        for slot, fit in alone.items()
    }
    joins = fit_joins(stages, clues_of(requests, version.task.clue_columns), judged)
    return {
        slot: fitter.joined(
            answers[slot], lessons[slot], fit, joins[slot], texts.take(own_requests[slot][fit.rows])
        )
        for slot, fit in alone.items()
    }


@dataclass(frozen=True)
class _Fitter:
    database: Database | None
    version: Version
    embedder: ModelRef | None

    def alone(self, answer: Choice, lesson: Lesson, texts: Texts) -> fitting.ClassifierFit:
        found, numbers, most = lesson.labels, numbers_of(answer), most_pairs(self.version, answer)
        scorer = scorer_of(self.version.model, self.embedder)
        return fitting.fit(
            texts,
            np.array([numbers[label.answer] for label in found]),
            np.array([label.fair for label in found]),
            option_words(answer, self.embedder),
            None if self.version.model == NO_MODEL else self._score(answer, found),
            shipped=shipped_temperature(scorer, list(answer.options(None).values())),
            exact=self.version.task.scoring == "exact",
            seen=np.array([label.seen for label in found]),
            first=np.array([not lesson.awaited.isdisjoint(label.pools) for label in found]),
            most_pairs=most,
            # A model that reads the options together would score a shorter list differently.
            cascades=scorer.pointwise or most is None,
        )

    def joined(
        self, answer: Choice, lesson: Lesson, fit: fitting.ClassifierFit, joined: JoinFit, texts: Texts
    ) -> Fit:
        """`texts` are those of the labels that the fit has judged."""
        found, join = lesson.labels, joined.join
        judged = [found[row] for row in fit.rows]
        classifier = replace(
            fit.classifier,
            join=join,
            watch=passage_watch(answer, fit.classifier, found),
            repeats=_repeats(answer, judged, joined.probabilities),
        )
        said = Prediction(joined.probabilities, [classifier.method] * len(judged), fit.familiarity)
        verdicts, without_clues = verdicts_of(answer, judged, said, fit.probabilities), []
        informants = join.informants if join else []
        if join and join.columns:
            unaided = replace(said, probabilities=joined.without_columns)
            without_clues = verdicts_of(answer, judged, unaided, fit.probabilities)
            lacking = join.lacks_clues(clues_of(judged, self.version.task.clue_columns), len(judged))
            for row in np.flatnonzero(lacking):
                verdicts[row].lacks_clues = True
        for own in filter(None, (verdicts, without_clues)):
            hold_touched(answer, classifier.changes, texts, own)
        return Fit(
            Fitted(classifier.to_bytes(), self.embedder, unlearned=unlearned_keys(answer, found)),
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
            changes=lesson.changes,
        )

    def with_own_options(self, answer: Choice, found: list[Label]) -> Fit:
        found = _with_own_options(answer, [label for label in found if not label.seen])
        offered = [list(answer.options(label.options)) for label in found]
        answers = [
            keys.index(label.answer) if label.answer in keys else -1
            for label, keys in zip(found, offered, strict=True)
        ]
        widths = np.array([len(keys) for keys in offered])
        scores = self._score(answer, found)(np.arange(widths.max()) < widths[:, None])
        shipped = Temperature(scorer_of(self.version.model, self.embedder).temperature)
        fit = fitting.fit_temperature_only(scores, np.array(answers), shipped)
        said = Prediction(fit.probabilities, [fit.classifier.method] * len(found))
        verdicts = verdicts_of(answer, found, said, fit.probabilities)
        return Fit(
            Fitted(fit.classifier.to_bytes(), self.embedder),
            fit.classifier.method,
            found,
            verdicts,
            fit.losses,
        )

    def _score(self, answer: Choice, found: Sequence[Label]) -> Score:
        """Scores are stored as they come, so a fit that is cut short does not pay for them again."""
        asks, most = asks_for(answer, self.version.task.clue_columns, found), most_pairs(self.version, answer)
        # A sheet of all the labels and all the options might not fit into memory.
        known: dict[int, NDArray[np.float32]] = {}

        def score(wanted: Mask) -> NDArray[np.float32]:
            asked = np.flatnonzero(wanted.any(axis=1)).tolist()
            rows = [row for row in asked if row not in known or np.isnan(known[row][wanted[row]]).any()]
            for start in range(0, len(rows), _SAVE_EVERY_ROWS):
                announce(f"scoring labels with the cross-encoder: {start:,} of {len(rows):,}")
                some = rows[start : start + _SAVE_EVERY_ROWS]
                sheet = ScoreSheet(self.version.model, self.embedder, [asks[row] for row in some], most)
                width = sheet.values.shape[1]
                despite_outages(partial(self._stored, sheet.load))
                for place, row in enumerate(some):
                    if row in known:
                        sheet.values[place] = known[row][:width]
                sheet.score(wanted[some, :width])
                despite_outages(partial(self._stored, sheet.save))
                padding = (0, 0), (0, wanted.shape[1] - width)
                known.update(zip(some, np.pad(sheet.values, padding, constant_values=-np.inf), strict=True))
            values = np.zeros(wanted.shape, np.float32)
            for row in asked:
                values[row] = known[row]
            return values

        return score

    def _stored(self, action: Callable[[Connection], None]) -> None:
        if self.database is not None:
            with self.database.transaction() as connection:
                action(connection)


def _repeats(answer: Choice, judged: list[Label], probabilities: Floats) -> Repeats:
    columns = [columns_under(answer, label.answer) for label in judged]
    rows = [row for row, own in enumerate(columns) if own[-1] < probabilities.shape[1]]
    known = [judged[row] for row in rows]
    first_two = [[fact.answer for fact in label.requests if fact.blind][:2] for label in known]
    return fit_repeats(
        [repeat_key(label) for label in known],
        np.array([probabilities[row, columns[row]].sum() for row in rows]),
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
