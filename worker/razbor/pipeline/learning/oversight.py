"""What new answers call for: a recall, a stop to accepting, or a refit."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection

from razbor.contracts.model import NO_EMBEDDER
from razbor.contracts.result import Reason
from razbor.deciding.promise.schedule import answers_for_next_test, refit_due
from razbor.kinds import kind_of
from razbor.kinds.task_labels import count_labels
from razbor.labels import pools
from razbor.pipeline.status.advice import Held
from razbor.scoring.checkpoints import locate
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Version
from razbor.store.learning import calibrations, fits, labels
from razbor.store.ledger import runs
from razbor.store.reviewing import audits, waiting

logger = logging.getLogger(__name__)


def look_at_labels(connection: Connection, version_id: int, *, in_use: bool) -> None:
    version = tasks.version(connection, version_id)
    if version.fit_owed or version.changes_seen == version.label_changes:
        return
    if not _condemn_bad_runs(connection, version) and in_use:
        want_fit_if_due(connection, version)
    fits.note_look(connection, version)


def _condemn_bad_runs(connection: Connection, version: Version) -> bool:
    """True if the audits show any."""
    if (target := version.task.review.target) is None:
        return False
    found = audits.of_version(connection, version, kind_of(version.task).agrees)
    if not any(found.wrong):
        return False
    import numpy as np

    from razbor.deciding.promise.drift import bad_jobs, drift_start

    wrong, fresh = np.array(found.wrong), np.array(found.fresh)
    touched = []
    if (start := drift_start(wrong, target)) is not None:
        logger.warning("task.drifted", extra={"task": version.task.name, "audits": len(wrong)})
        # The change came some time after the last good audit.
        since, last_good_job = found.submitted_at[start], found.jobs[max(start - 1, 0)]
        for other in tasks.versions(connection, version.task.name):
            if other.task.review.target is not None and other.task.review.audit_share:
                runs.condemn(connection, runs.since(connection, other, since, last_good_job))
        tasks.mark_drift(connection, version.task_id, since, live=True)
        touched = fits.in_use(connection, version.task_id)
    elif bad := bad_jobs(np.array(found.jobs)[fresh], wrong[fresh], target):
        logger.warning("job.condemned", extra={"task": version.task.name, "jobs": bad})
        for job_id in bad:
            runs.condemn(connection, [job_id])
        labels.note_changes(connection, version.task_id)
        touched = [version]
    for own in touched:
        fits.want(connection, own.id)
    return bool(touched)


def want_fit_if_due(connection: Connection, version: Version) -> None:
    if not version.fit_owed and _fit_is_due(connection, version):
        fits.want(connection, version.id)


def _fit_is_due(connection: Connection, version: Version) -> bool:
    if not version.fits_wanted and (version.number > 1 or version.labels_fitted):
        return count_labels(connection, version).labels > 0
    if version.outdated and not version.fit_error:
        return True
    target, then = version.task.review.target, (version.labels_fitted, version.fair_fitted)
    early = target is not None and version.threshold is None
    new = version.label_changes - version.changes_fitted
    untested = untested_pools(connection, version) if new else {}
    # Counting reads every fact, so first see whether there can be enough new ones.
    if not untested and not refit_due(*then, then[0] + new, then[1] + new, early=early):
        return False
    counts = count_labels(connection, version)
    return refit_due(*then, counts.labels, counts.fair, early=early) or any(
        missing_answers(version, pool, counts.pools) <= 0 for pool in untested
    )


def untested_pools(
    connection: Connection, version: Version, job_id: int | None = None
) -> dict[str, tuple[str, int]]:
    """The pools whose rows wait for enough answers of their own, with their reason and number."""
    reasons = pools.HELD if version.threshold is None else (*pools.HELD, Reason.UNCALIBRATED)
    found = waiting.by_pool(connection, version, reasons, job_id)
    return {pool: rows for pool, rows in found.items() if pool not in version.releases}


def missing_answers(version: Version, pool: str, answers: dict[str, int]) -> int:
    """Until the pool's next test."""
    needed = answers_for_next_test(version.pools_fitted.get(pool, 0), version.task.review.target or 1)
    return needed - answers.get(pool, 0)


def held_rows(connection: Connection, versions: Sequence[Version], job_id: int | None = None) -> Held:
    rows: Counter[str] = Counter()
    needed = 0
    for version in versions:
        for pool, (reason, count) in untested_pools(connection, version, job_id).items():
            rows[reason] += count
            missing = missing_answers(version, pool, count_labels(connection, version).pools)
            needed += min(max(missing, 0), count)
    return Held(rows, needed if rows else None)


def want_fit_if_embedder_changed(connection: Connection, version: Version, setting: str) -> None:
    """Only for a caller whose setting the fit will use. The old calibration decides meanwhile, if it can."""
    calibration = calibrations.active(connection, version)
    if version.fit_owed or calibration is None or calibration.method in ("temperature", "imported"):
        return
    name = locate.embedder_for(version.model, setting)
    folder = str(Path(name).expanduser().resolve())
    names = {None} if name == NO_EMBEDDER else {name.partition("@")[0], folder}
    if version.task.shared_options and calibrations.embedder_of(connection, version) not in names:
        logger.debug("task.embedder_changed", extra={"task": version.task.name})
        fits.want(connection, version.id)
