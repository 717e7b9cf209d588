"""Fitting a new calibration from a task's labels."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from razbor.contracts.errors import NotFoundError, RazborError, UnavailableError
from razbor.contracts.report import Summary
from razbor.kinds import kind_of
from razbor.kinds.judge import Lesson, Verdict
from razbor.kinds.task_labels import labels_for
from razbor.labels import pools
from razbor.labels.fairness import Counts, Label, Terms, labels_of
from razbor.pipeline.learning.assessment import Assessment
from razbor.pipeline.tasks.versions import reread
from razbor.pipeline.working.requeue import release
from razbor.scoring.checkpoints import locate
from razbor.store import notices
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import calibrations, fits, labels
from razbor.store.learning.calibrations import Fitted
from razbor.store.ledger import jobs, purge, runs
from razbor.store.ledger.jobs import Baton
from razbor.store.patience import despite_outages
from razbor.store.reviewing import waiting

logger = logging.getLogger(__name__)

_ATTEMPTS = 5
_WAKE_JOBS = 1_000
_SKIPPED_ROWS = 1_000


@dataclass(frozen=True)
class Outcome:
    fitted: Fitted
    summary: Summary
    releases: dict[str, float]
    changed_at: datetime | None


def refit(database: Database, version_id: int, embedder: str, only_models: Sequence[str]) -> list[Baton]:
    """Do the fit that the version is owed, unless another worker is at it. Returns the jobs to wake."""
    # The task may be deleted meanwhile.
    with suppress(NotFoundError), database.try_lock("fit", version_id) as mine:
        with database.transaction() as connection:
            version = tasks.version(connection, version_id)
            if not mine or not version.fit_owed or (only_models and version.model.name not in only_models):
                return []
            attempt = fits.count_attempt(connection, version.id)
            found = labels_for(connection, version)
        outcome: Outcome | str | None = None
        if attempt > _ATTEMPTS:
            outcome = "The fit died every time it was tried. See the worker's log, and check its memory."
        elif found:
            try:
                version, found, outcome = _fit_todays_labels(database, version, found, embedder)
            except UnavailableError:
                raise
            except RazborError as error:
                # Trying again at once would meet the same error; new labels or `learn` ask again.
                outcome = str(error)
        batons = despite_outages(lambda: _finish(database, version, found, outcome))
        return batons + release(database, reread(database, version))
    return []


def _fit_todays_labels(
    database: Database, version: Version, found: list[Label], embedder: str
) -> tuple[Version, list[Label], Outcome]:
    """Finding out which labels are fair can take a look at the checkpoint, and a first fit."""
    if (seen := locate.seen(version.model)) is not None:
        with database.transaction() as connection:
            labels.note_seen(connection, version, seen.rows)
            found = labels_for(connection, version)
    outcome = fit_labels(database, version, found, embedder)
    if outcome.changed_at is not None:
        with database.transaction() as connection:
            tasks.mark_drift(connection, version.task_id, outcome.changed_at, live=False)
            version = replace(version, fair_since=outcome.changed_at)
            found = labels_for(connection, version)
        outcome = fit_labels(database, version, found, embedder)
    return version, found, outcome


def _finish(
    database: Database, version: Version, found: Sequence[Label], outcome: Outcome | str | None
) -> list[Baton]:
    with database.transaction() as connection:
        now = tasks.version(connection, version.id)
        if isinstance(outcome, Outcome) and not _keeps_older(connection, now, outcome.summary):
            number = calibrations.add(connection, version, outcome.fitted, outcome.summary, outcome.releases)
            logger.info("task.calibrated", extra={"task": version.task.name, "calibration": number})
        fits.finish(connection, version, Counts.of(found), outcome if isinstance(outcome, str) else None)
        notices.send(connection)
        return jobs.batons_for_version(connection, version.id, _WAKE_JOBS)


def _keeps_older(connection: Connection, version: Version, new: Summary) -> bool:
    """A stored threshold that rests on answers given under a suggestion stays, watched by audits, until blind
    answers can replace it.
    """
    old = calibrations.active(connection, version)
    if old is None or old.guarded or version.threshold is None or purge.tainted(connection, version.task_id):
        return False
    return new.threshold is None and new.fair_labels < old.fair_labels and not _awaited(connection, version)


def _awaited(connection: Connection, version: Version) -> set[str]:
    """The pools that wait for a threshold of their own."""
    return {
        *waiting.by_pool(connection, version, pools.HELD),
        *map(pools.of_run, runs.unfinished(connection, version)),
    }


def fit_labels(database: Database, version: Version, found: list[Label], embedder: str) -> Outcome:
    kind, policy = kind_of(version.task), version.task.review
    with database.transaction() as connection:
        awaited = _awaited(connection, version)
        rejected = waiting.by_pool(connection, version, pools.REJECTED)
    fit = kind.fit(database, version, Lesson(found, embedder, frozenset(awaited)))
    assessment = Assessment.of(kind, fit)
    summary = Summary(
        method=fit.method,
        labels=len(found),
        fair_labels=sum(label.fair for label in found),
        learned_none=fit.learned_none,
        unlearned=fit.fitted.unlearned,
        guarded=True,
    )
    releases, changed_at = {}, None
    if (target := policy.target) is not None:
        skipped, verdicts = _judged_skipped(database, version, found, fit.fitted)
        strict, summary.skipped = assessment.with_unanswered(skipped, verdicts), len(skipped)
        tested = strict.threshold(target)
        summary.offered_error, summary.labels_needed = tested.offered_error, tested.labels_needed
        open_pools = awaited | rejected.keys()
        if tested.value is not None:
            summary.threshold = tested.value
            summary.least_familiarity = assessment.least_familiarity(tested.value)
            summary.unreliable = assessment.unreliable(tested.value, target)
            changed_at = assessment.changed_at(tested.value, target)
            open_pools |= pools.OF_LANES
        releases = strict.releases(open_pools, target)
    summary.quality = assessment.quality(policy, summary)
    return Outcome(fit.fitted, summary, releases, changed_at)


def _judged_skipped(
    database: Database, version: Version, found: Sequence[Label], fitted: Fitted
) -> tuple[list[Label], list[Verdict]]:
    with database.transaction() as connection:
        facts = waiting.skipped(connection, version, _SKIPPED_ROWS)
    answered, terms = {label.digest for label in found}, Terms(fair_since=version.fair_since)
    if not (skipped := [label for label in labels_of(facts, terms) if label.digest not in answered]):
        return [], []
    judge = kind_of(version.task).judge(database, version, fitted)
    judge.load()
    with database.transaction() as connection:
        batch = judge.batch(connection, skipped, transient=False)
    return skipped, batch.verdicts(len(skipped))
