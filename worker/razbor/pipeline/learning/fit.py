"""Fitting a new calibration from a task's labels: a part for each question that has any."""

import logging
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import Connection

from razbor.contracts.errors import NotFoundError, RazborError, UnavailableError
from razbor.contracts.model import NO_MODEL
from razbor.contracts.report import Rate, Summary
from razbor.kinds.catalog import predictor_of
from razbor.kinds.judge import Fit, Lesson, Verdict
from razbor.kinds.stages import announce, listening
from razbor.labels import pools
from razbor.labels.fairness import Counts, Label, Terms, labels_of
from razbor.pipeline.learning.acceptance import at_rate, unchecked
from razbor.pipeline.learning.lessons import awaited_pools, lesson_of
from razbor.pipeline.learning.progress import StageWriter
from razbor.pipeline.learning.quality import quality_of
from razbor.pipeline.learning.rates import rates_of, share_of
from razbor.pipeline.learning.task_labels import labels_by_slot
from razbor.pipeline.tasks.versions import reread
from razbor.pipeline.working.decide import mark_watched
from razbor.pipeline.working.requeue import requeue
from razbor.scoring.checkpoints import locate
from razbor.store import notices
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.database import Database
from razbor.store.learning import calibrations, fits, labels
from razbor.store.learning.calibrations import Part
from razbor.store.ledger import jobs, purge
from razbor.store.ledger.jobs import Baton
from razbor.store.patience import despite_outages
from razbor.store.reviewing import waiting

logger = logging.getLogger(__name__)

_ATTEMPTS = 5
_WAKE_JOBS = 1_000
_SKIPPED_ROWS = 1_000

BySlot = Sequence[list[Label]]


@dataclass(frozen=True)
class NewCalibration:
    """Both are by slot."""

    parts: dict[int, Part]
    changed_at: dict[int, datetime]
    """When the error of a question's dated history rose for good."""


def refit(database: Database, version_id: int, embedder: str, only_models: Sequence[str]) -> list[Baton]:
    """Do the fit that the version is owed, unless another worker is at it. Returns the jobs to wake."""
    # The task may be deleted meanwhile.
    with suppress(NotFoundError), database.try_lock("fit", version_id) as mine:
        with database.transaction() as connection:
            version = tasks.version(connection, version_id)
            if not mine or not version.fit_owed or (only_models and version.model.name not in only_models):
                return []
            attempt = fits.count_attempt(connection, version.id)
            found = labels_by_slot(connection, version)
        parts: dict[int, Part] = {}
        fault = None
        if attempt > _ATTEMPTS:
            fault = "The fit died every time it was tried. See the worker's log, and check its memory."
        elif any(found):
            try:
                with listening(StageWriter(database, version.id)):
                    found, parts = _fit_todays_labels(database, version, found, embedder)
            except UnavailableError:
                raise
            except RazborError as error:
                # Trying again at once would meet the same error; new labels or `learn` ask again.
                fault = str(error)
        batons = despite_outages(lambda: _finish(database, version, found, parts, fault))
        return batons + requeue(database, reread(database, version))
    return []


def _fit_todays_labels(
    database: Database, version: Version, found: list[list[Label]], embedder: str
) -> tuple[list[list[Label]], dict[int, Part]]:
    """Finding out which labels are fair can take a look at the checkpoint, and a first fit."""
    if seen := seen_by_model(version):
        with database.transaction() as connection:
            labels.note_seen(connection, version, seen)
            found = labels_by_slot(connection, version)
    new = fit_labels(database, version, found, embedder)
    if new.changed_at:
        with database.transaction() as connection:
            for slot, moment in new.changed_at.items():
                tasks.mark_drift(connection, version.learners[slot].question_id, moment, live=False)
            version = tasks.version(connection, version.id)
            found = labels_by_slot(connection, version)
        new = fit_labels(database, version, found, embedder)
    return found, new.parts


def seen_by_model(version: Version) -> Collection[UUID]:
    """The texts that its checkpoint was trained on."""
    if version.model not in (NO_MODEL, predictor_of(version.task).built_in):
        announce(f"downloading the model {version.model.name}, unless it is here")
    seen = locate.seen(version.model)
    announce("preparing the labels")
    return () if seen is None else seen.rows


def _finish(
    database: Database, version: Version, found: BySlot, parts: Mapping[int, Part], fault: str | None
) -> list[Baton]:
    with database.transaction() as connection:
        now = tasks.version(connection, version.id)
        kept = (
            _keeps_older(connection, now, now.learners[slot], part.summary) for slot, part in parts.items()
        )
        if parts and not any(kept):
            number = calibrations.add(connection, version, parts)
            if version.task.embedder is None:
                tasks.pin_embedder(
                    connection, version.id, next(iter(parts.values())).fitted.embedder or NO_MODEL
                )
            logger.info("task.calibrated", extra={"task": version.task.name, "calibration": number})
        fits.finish(connection, version, list(map(Counts.of, found)), fault)
        notices.send(connection)
        return jobs.batons_for_version(connection, version.id, _WAKE_JOBS)


def _keeps_older(connection: Connection, version: Version, learner: Learner, new: Summary) -> bool:
    """A stored threshold that rests on answers given under a suggestion stays, watched by audits, until blind
    answers can replace it.
    """
    old = calibrations.active(connection, learner)
    if old is None or old.guarded or learner.threshold is None or purge.tainted(connection, version.task_id):
        return False
    return (
        new.threshold is None
        and new.fair_labels < old.fair_labels
        and not awaited_pools(connection, version, learner)
    )


def fit_labels(database: Database, version: Version, found: BySlot, embedder: str) -> NewCalibration:
    with database.transaction() as connection:
        lessons = {
            learner.slot: lesson_of(connection, version, learner, own)
            for learner, own in zip(version.learners, found, strict=True)
            if own
        }
    made, new = predictor_of(version.task).fit(database, version, lessons, embedder), NewCalibration({}, {})
    announce("testing thresholds")
    skipped = _judged_skipped(database, version, found, made, embedder)
    for slot, fit in made.items():
        new.parts[slot], changed_at = _assessed(
            database, version, version.learners[slot], lessons[slot], fit, skipped.get(slot, ([], []))
        )
        if changed_at is not None:
            new.changed_at[slot] = changed_at
    rates = rates_of(version.learners, made, skipped)
    for slot, part in new.parts.items():
        if (name := version.learners[slot].name) is None:
            part.summary.rates = rates
        else:
            part.summary.rates = [Rate(max_error=own.max_error, **dict(own.questions[name])) for own in rates]
            part.summary.form_rates = rates
    return new


def _assessed(
    database: Database,
    version: Version,
    learner: Learner,
    lesson: Lesson,
    fit: Fit,
    skipped: tuple[list[Label], list[Verdict]],
) -> tuple[Part, datetime | None]:
    policy = learner.question.review
    for own in ((fit.labels, fit.verdicts), skipped):
        mark_watched(version, [learner], own[0], [own[1]])
    summary = Summary(
        method=fit.method,
        labels=len(lesson.labels),
        fair_labels=sum(label.fair for label in lesson.labels),
        learned_none=fit.learned_none,
        unlearned=fit.fitted.unlearned,
        informed_by=[version.learners[slot].name or "" for slot in fit.informants],
        reads=[version.task.reads[column] for column in fit.columns],
        guarded=True,
    )
    pool_thresholds, changed_at = {}, None
    if (target := policy.target) is None:
        found = unchecked(learner.question, fit)
    else:
        found = at_rate(learner.question, fit, target, skipped)
        summary.skipped, summary.levels = len(skipped[0]), found.levels
        summary.offered_error, summary.labels_needed = found.tested.offered_error, found.tested.labels_needed
        if summary.offered_error is not None:
            summary.offered_share = share_of(at_rate(learner.question, fit, summary.offered_error, skipped))
        summary.threshold, summary.threshold_without_clues = found.tested.value, found.threshold_without_clues
        summary.least_familiarity, summary.unreliable = found.least_familiarity, found.unreliable
        with database.transaction() as connection:
            open_pools = {*lesson.awaited, *waiting.by_pool(connection, learner, pools.REJECTED)}
        if summary.threshold is not None:
            changed_at = found.assessment.changed_at(summary.threshold, target)
            summary.least_usual_familiarity = found.assessment.least_familiarity(0)
            open_pools |= pools.OF_LANES
        tested = {pool: found.strict.pool_threshold(pool, target) for pool in open_pools}
        pool_thresholds = {pool: value for pool, value in tested.items() if value is not None}
    summary.quality = quality_of(found)
    return Part(fit.fitted, summary, pool_thresholds, fit.related, fit.links), changed_at


def _judged_skipped(
    database: Database, version: Version, found: BySlot, made: Mapping[int, Fit], embedder: str
) -> dict[int, tuple[list[Label], list[Verdict]]]:
    """By slot, the blind reviews that people have skipped, as the new fit sees them."""
    skipped = {}
    for learner in (version.learners[slot] for slot in made if version.learners[slot].question.review.target):
        with database.transaction() as connection:
            facts = waiting.skipped(connection, learner, _SKIPPED_ROWS)
        answered = {label.key for label in found[learner.slot]}
        terms = Terms(fair_since=learner.fair_since, clue_columns=version.task.clue_columns)
        if own := [label for label in labels_of(facts, terms) if label.key not in answered]:
            skipped[learner.slot] = own
    if not skipped:
        return {}
    fitted = {slot: fit.fitted for slot, fit in made.items()}
    judge, judged = predictor_of(version.task).judge(database, version, fitted, embedder), {}
    judge.load()
    for slot, own in skipped.items():
        with database.transaction() as connection:
            batch = judge.batch(connection, own, dict, cache=True)
        judged[slot] = own, batch.verdicts(len(own))[slot]
    return judged
