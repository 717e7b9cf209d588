"""Fitting a new calibration from a task's labels."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from razbor.contracts.errors import RazborError, UnavailableError
from razbor.contracts.report import Summary
from razbor.deciding.threshold import Threshold
from razbor.kinds import kind_of
from razbor.pipeline.evidence import Evidence
from razbor.pipeline.release import release
from razbor.pipeline.tasks import distinct_labels, reread
from razbor.scoring import locate
from razbor.store import calibrations, fits, jobs, labels, notices, tasks
from razbor.store.calibrations import Fitted
from razbor.store.database import Database
from razbor.store.jobs import Baton
from razbor.store.labels import Label
from razbor.store.patience import despite_outages
from razbor.store.tasks import Version

logger = logging.getLogger(__name__)

_ATTEMPTS = 5
_WAKE_JOBS = 1_000


def refit(database: Database, version_id: int, embedder: str, only_models: Sequence[str]) -> list[Baton]:
    """Do the fit that the version is owed, unless another worker is at it. Returns the jobs to wake."""
    with database.try_lock("fit", version_id) as mine:
        with database.transaction() as connection:
            version = tasks.version(connection, version_id)
            if not mine or not version.fit_owed or (only_models and version.model.name not in only_models):
                return []
            attempt = fits.count_attempt(connection, version.id)
            found = distinct_labels(connection, version)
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
    fit = kind.fit(database, version, found, embedder)
    evidence = Evidence.of(kind, fit)
    threshold = Threshold(None) if policy.target is None else evidence.threshold(policy.target)
    summary = Summary(
        method=fit.method,
        labels=len(found),
        fair_labels=sum(label.fair for label in found),
        learned_none=fit.learned_none,
        unlearned=fit.fitted.unlearned,
        threshold=threshold.value,
        offered_error=threshold.offered_error,
        labels_needed=threshold.labels_needed,
        quality=evidence.quality(policy, threshold.value),
    )
    releases = {} if policy.target is None else evidence.releases(policy.target)
    return replace(fit.fitted, releases=releases), summary
