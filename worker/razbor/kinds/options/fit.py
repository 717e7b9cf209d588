"""Fitting a calibration to labels that name options."""

from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from razbor.contracts.errors import RazborError
from razbor.contracts.model import NO_EMBEDDER, ModelRef
from razbor.deciding.inputs import Floats, Mask, OptionWords, Score
from razbor.deciding.options import fitting
from razbor.deciding.options.classifier import Classifier
from razbor.deciding.options.repeats import Repeats, fit_repeats
from razbor.deciding.options.temperature import Temperature
from razbor.deciding.urgency.passages import PassageWatch, fit_passage_watch
from razbor.kinds.choice import Choice
from razbor.kinds.judge import Fit, Lesson
from razbor.kinds.options.judge import repeat_key, shipped_temperature, verdicts_of
from razbor.kinds.options.sheet import ScoreSheet, asks_for
from razbor.kinds.options.signals import label_texts, vectors_of
from razbor.labels.fairness import Label
from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import calibrations
from razbor.store.learning.calibrations import Fitted
from razbor.store.patience import despite_outages

_SAVE_EVERY_ROWS = 100
# One number is fitted, and each of these rows costs a pass for every option.
_OWN_OPTIONS_ROWS = 3_000
_LEAST_URGENT_EXAMPLES = 5
_LEAST_CALM_LABELS = 20
_MOST_URGENT_LABELS = 2_000


def fit_options(kind: Choice, database: Database, version: Version, lesson: Lesson) -> Fit:
    shared, found, pinned = kind.task.shared_options, lesson.labels, None
    if shared:
        pinned = _pinned_embedder(database, locate.embedder_for(version.model, lesson.embedder))
        fit = _fit_shared(kind, database, version, lesson, tuple(shared.values()), pinned)
    else:
        found = _with_own_options(kind, [label for label in found if not label.seen])
        fit = _fit_own_options(kind, database, version, found)
    predictor, judged = fit.predictor, [found[row] for row in fit.rows]
    if shared:
        watch, repeats = _passage_watch(kind, predictor, found), _repeats(kind, judged, fit.probabilities)
        predictor = replace(predictor, watch=watch, repeats=repeats)
    examples = Counter(label.answer for label in found)
    unlearned = [key for key in kind.task.review.always if shared and examples[key] < _LEAST_URGENT_EXAMPLES]
    return Fit(
        Fitted(predictor.to_bytes(), pinned if predictor.needs_vectors else None, unlearned=unlearned),
        predictor.method,
        judged,
        verdicts_of(kind, judged, fit.probabilities, [predictor.method] * len(judged), fit.familiarity),
        fit.losses,
        learned_none=bool(shared) and predictor.outcomes > len(kind.options(None)),
    )


def _fit_shared(
    kind: Choice,
    database: Database,
    version: Version,
    lesson: Lesson,
    words: tuple[str, ...],
    embedder: ModelRef | None,
) -> fitting.ClassifierFit:
    keys, found = kind.outcomes(None), lesson.labels
    return fitting.fit(
        label_texts(found, embedder),
        np.array([keys.index(label.answer) for label in found]),
        np.array([label.fair for label in found]),
        OptionWords(words, vectors_of(words, embedder), kind.ordered),
        _saving(database, ScoreSheet(version.model, asks_for(kind, found))),
        shipped=shipped_temperature(version.model, words),
        exact=version.task.scoring == "exact",
        seen=np.array([label.seen for label in found]),
        first=np.array([not lesson.awaited.isdisjoint(label.pools) for label in found]),
    )


def _passage_watch(kind: Choice, predictor: Classifier, found: list[Label]) -> PassageWatch | None:
    always, shuffled = kind.task.review.always, sorted(found, key=lambda label: label.digest)
    calm = [label.text for label in shuffled if label.answer not in always]
    if not always or predictor.signals is None or len(calm) < _LEAST_CALM_LABELS:
        return None
    urgent = [label.text for label in shuffled if label.answer in always][:_MOST_URGENT_LABELS]
    words = [kind.options(None)[key] for key in always]
    return fit_passage_watch([*words, *urgent], calm, predictor.signals.space.rarity)


def _repeats(kind: Choice, judged: list[Label], probabilities: Floats) -> Repeats:
    columns = {key: column for column, key in enumerate(kind.outcomes(None)[: probabilities.shape[1]])}
    rows = [row for row, label in enumerate(judged) if label.answer in columns]
    known = [judged[row] for row in rows]
    first_two = [[fact.answer for fact in label.requests if fact.blind][:2] for label in known]
    return fit_repeats(
        [repeat_key(label) for label in known],
        probabilities[rows, [columns[label.answer] for label in known]],
        np.array([len(own) == 2 for own in first_two], bool),
        np.array([len(set(own)) == 1 for own in first_two], bool),
    )


def _with_own_options(kind: Choice, found: list[Label]) -> list[Label]:
    """The newest labels, fair ones first. Those from a version with shared options have none of their own."""
    usable = (
        label for label in reversed(found) if label.options and label.answer in kind.outcomes(label.options)
    )
    chosen = list(islice(sorted(usable, key=lambda label: not label.fair), _OWN_OPTIONS_ROWS))
    if not chosen:
        raise RazborError(
            "The task takes its options from each row, and no label has any, leaving aside those that its "
            "model was trained on. Import others."
        )
    return chosen


def _fit_own_options(
    kind: Choice, database: Database, version: Version, found: list[Label]
) -> fitting.ClassifierFit:
    sheet = ScoreSheet(version.model, asks_for(kind, found))
    offered = [list(kind.options(label.options)) for label in found]
    answers = [
        keys.index(label.answer) if label.answer in keys else -1
        for label, keys in zip(found, offered, strict=True)
    ]
    shipped = Temperature(models.load_scorer(version.model).temperature)
    return fitting.fit_temperature_only(_saving(database, sheet)(sheet.offered), np.array(answers), shipped)


def _saving(database: Database, sheet: ScoreSheet) -> Score:
    """Scores are stored as they come, so a fit that is cut short does not pay for them again."""
    with database.transaction() as connection:
        sheet.load(connection)

    def save() -> None:
        with database.transaction() as connection:
            sheet.save(connection)
        sheet.forget_saved()

    def score(wanted: Mask) -> NDArray[np.float32]:
        rows = np.flatnonzero((wanted & np.isnan(sheet.values)).any(axis=1))
        for start in range(0, len(rows), _SAVE_EVERY_ROWS):
            some = rows[start : start + _SAVE_EVERY_ROWS]
            part = np.zeros_like(wanted)
            part[some] = wanted[some]
            sheet.score(part)
            despite_outages(save)
        return sheet.values

    return score


def _pinned_embedder(database: Database, name: str) -> ModelRef | None:
    """A Hub embedder stays at the revision of its first use, so refits need no network."""
    if name == NO_EMBEDDER:
        return None
    with database.transaction() as connection:
        known = calibrations.embedder_revision(connection, name)
    if known is not None and not (pinned := ModelRef(name, known)).is_folder:
        return pinned
    return locate.resolve_embedder(name)
