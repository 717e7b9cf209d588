"""The periodic look at the ledger that makes up for anything Redis lost. Safe to run anywhere, at once."""

import logging
from datetime import timedelta

import numpy as np
from sqlalchemy import Connection

from razbor.contracts.job import Lane
from razbor.deciding.drift import drift_start
from razbor.deciding.schedule import refit_due
from razbor.kinds import kind_of
from razbor.pipeline.release import release
from razbor.pipeline.tasks import count_labels
from razbor.store import audits, fits, jobs, labels, purge, rejections, tasks
from razbor.store.database import Database
from razbor.store.jobs import Baton
from razbor.store.tasks import Version

logger = logging.getLogger(__name__)

_QUIET = timedelta(seconds=4)
_MOST_MESSAGES = 1_000
_TRANSIENT_AGE = timedelta(minutes=15)
_LOST_MESSAGE_AGE = timedelta(days=1)


def stalled(database: Database, lane: Lane, messages_waiting: int) -> list[Baton]:
    """New messages for jobs that stand still, and only as many as are missing.

    A job may just be waiting its turn, and every spare message would give it one more.
    """
    with database.transaction() as connection:
        missing = jobs.count_due(connection, lane) - messages_waiting
        return jobs.batons_for_stalled(connection, lane, _QUIET, min(max(missing, 0), _MOST_MESSAGES))


def tend(database: Database) -> tuple[list[Baton], list[int]]:
    """Act on new labels and thresholds. Returns the jobs to wake, and the versions that are owed a fit."""
    with database.transaction() as connection:
        jobs.erase_abandoned(connection, _TRANSIENT_AGE)
        rejections.forget_lost(connection, _LOST_MESSAGE_AGE)
        purge.retire(connection)
        for version_id in fits.take_noted(connection):
            _look_at_labels(connection, tasks.version(connection, version_id))
        versions = fits.in_use(connection)
    batons = [baton for version in versions for baton in release(database, version)]
    return batons, [version.id for version in versions if version.fit_owed]


def _look_at_labels(connection: Connection, version: Version) -> None:
    target = version.task.review.target
    if target is not None and version.threshold is not None:
        found = audits.of_version(connection, version, kind_of(version.task).agrees)
        start = drift_start(np.array(found.wrong, dtype=bool), target)
        if start is not None:
            logger.warning("task.drifted", extra={"task": version.task.name, "audits": len(found.wrong)})
            tasks.mark_drift(connection, version.task_id, found.seen_at[start])
            for other in fits.in_use(connection):
                if other.task_id == version.task_id:
                    fits.want(connection, other.id)
            return
    elif target is not None:
        labels.sample_urgent(connection, version.id)
    early = target is not None and version.threshold is None
    if refit_due(version.labels_fitted, version.fair_fitted, *count_labels(connection, version), early=early):
        fits.want(connection, version.id)
