"""Fitting a new calibration from a task's labels."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from razbor.contracts.errors import RazborError, UnavailableError
from razbor.contracts.model import NO_EMBEDDER, ModelRef
from razbor.contracts.report import Summary
from razbor.deciding import fitting
from razbor.deciding.inputs import Mask, Options, Score
from razbor.deciding.temperature import Temperature
from razbor.deciding.threshold import Threshold
from razbor.kinds import kind_of
from razbor.kinds.choice import Choice
from razbor.pipeline.decide import shipped_temperature
from razbor.pipeline.evidence import Evidence
from razbor.pipeline.patience import despite_outages
from razbor.pipeline.release import release
from razbor.pipeline.score_sheet import ScoreSheet, asks_for
from razbor.pipeline.signals import texts_of, vectors_of
from razbor.pipeline.tasks import alike, label_keys, reread
from razbor.scoring import locate, models
from razbor.store import calibrations, fits, jobs, labels, notices, tasks
from razbor.store.calibrations import Fitted
from razbor.store.database import Database
from razbor.store.jobs import Baton
from razbor.store.labels import Label
from razbor.store.tasks import Version

logger = logging.getLogger(__name__)

_ATTEMPTS = 5
_SAVE_EVERY_ROWS = 100
# One number is fitted, and each of these rows costs a pass for every option.
_OWN_OPTIONS_ROWS = 3_000
_LEAST_URGENT_EXAMPLES = 5
_WAKE_JOBS = 1_000


def refit(database: Database, version_id: int, embedder: str, only_models: Sequence[str]) -> list[Baton]:
    """Do the fit that the version is owed, unless another worker is at it. Returns the jobs to wake."""
    with fits.exclusive(database, version_id) as mine:
        with database.transaction() as connection:
            version = tasks.version(connection, version_id)
            if not mine or not version.fit_owed or (only_models and version.model.name not in only_models):
                return []
            attempt = fits.count_attempt(connection, version.id)
            found = labels.distinct(
                connection, version.task_id, label_keys(version), alike(connection, version)
            )
        outcome: tuple[Fitted, Summary] | str | None = None
        if attempt > _ATTEMPTS:
            outcome = "The fit died every time it was tried. See the worker's log, and check its memory."
        elif found:
            try:
                found = mark_seen(database, version, found)
                outcome = fit_labels(database, version, found, embedder)
            except UnavailableError:
                raise
            except RazborError as error:
                # Trying again at once would meet the same error; new labels or `learn` ask again.
                outcome = str(error)
        batons = despite_outages(lambda: _finish(database, version, found, outcome))
    return batons + release(database, reread(database, version))


def mark_seen(database: Database, version: Version, found: list[Label]) -> list[Label]:
    """A checkpoint is over-confident on the labels that it was trained on, so they test no threshold."""
    seen = locate.seen(version.model)
    if seen is None:
        return found
    with database.transaction() as connection:
        labels.note_seen(connection, version, seen.rows)
    return [
        replace(label, seen=True, fair=False, rejected_by=None) if label.digest in seen.rows else label
        for label in found
    ]


def _finish(
    database: Database, version: Version, found: Sequence[Label], outcome: tuple[Fitted, Summary] | str | None
) -> list[Baton]:
    with database.transaction() as connection:
        if isinstance(outcome, tuple):
            fitted, summary = outcome
            number = calibrations.add(connection, version, fitted, summary.threshold, summary.model_dump())
            logger.info("task.calibrated", extra={"task": version.task.name, "calibration": number})
        counts = len(found), sum(label.fair for label in found)
        fits.finish(connection, version, counts, outcome if isinstance(outcome, str) else None)
        notices.send(connection)
        return jobs.batons_for_version(connection, version.id, _WAKE_JOBS)


def fit_labels(
    database: Database, version: Version, found: list[Label], embedder: str
) -> tuple[Fitted, Summary]:
    kind, policy = kind_of(version.task), version.task.review
    shared = version.task.shared_options
    pinned = None
    if shared:
        pinned = _pinned_embedder(database, locate.embedder_for(version.model, embedder))
        fit = _fit_shared(database, version, found, tuple(shared.values()), pinned)
    else:
        found = _with_own_options(kind, [label for label in found if not label.seen])
        fit = _fit_own_options(database, version, found)
    evidence = Evidence.of(kind, [found[row] for row in fit.rows], fit.probabilities)
    threshold = Threshold(None) if policy.target is None else evidence.threshold(policy.target)
    examples = Counter(label.answer for label in found)
    summary = Summary(
        method=fit.predictor.method,
        labels=len(found),
        fair_labels=sum(label.fair for label in found),
        learned_none=bool(shared) and fit.predictor.outcomes > len(kind.options(None)),
        unlearned=[key for key in policy.always if shared and examples[key] < _LEAST_URGENT_EXAMPLES],
        threshold=threshold.value,
        offered_error=threshold.offered_error,
        labels_needed=threshold.labels_needed,
        quality=evidence.quality(policy, threshold.value, fit.losses),
    )
    releases = {} if policy.target is None else evidence.releases(policy.target)
    return Fitted(
        fit.predictor.to_bytes(), pinned if fit.predictor.needs_vectors else None, releases
    ), summary


def _fit_shared(
    database: Database,
    version: Version,
    found: list[Label],
    words: tuple[str, ...],
    embedder: ModelRef | None,
) -> fitting.Fit:
    kind = kind_of(version.task)
    keys = kind.outcomes(None)
    return fitting.fit(
        texts_of(found, embedder),
        np.array([keys.index(label.answer) for label in found]),
        np.array([label.fair for label in found]),
        Options(words, vectors_of(words, embedder), kind.ordered),
        _saving(database, ScoreSheet(version.model, asks_for(kind, found))),
        shipped=shipped_temperature(version.model, words),
        exact=version.task.scoring == "exact",
        seen=np.array([label.seen for label in found]),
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


def _fit_own_options(database: Database, version: Version, found: list[Label]) -> fitting.Fit:
    kind = kind_of(version.task)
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
