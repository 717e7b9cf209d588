"""The periodic look at the ledger that makes up for anything Redis lost. Safe to run anywhere, at once."""

from contextlib import suppress
from datetime import timedelta

from razbor.contracts.errors import NotFoundError
from razbor.contracts.job import Lane
from razbor.pipeline.learning import oversight
from razbor.pipeline.working.requeue import requeue
from razbor.store.database import Database
from razbor.store.learning import fits
from razbor.store.ledger import jobs, purge, rejections
from razbor.store.ledger.jobs import Baton

_QUIET = timedelta(seconds=4)
_MOST_MESSAGES = 1_000
_ABANDONED_CALL_AGE = timedelta(minutes=15)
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
        jobs.erase_abandoned(connection, _ABANDONED_CALL_AGE)
        rejections.forget_lost(connection, _LOST_MESSAGE_AGE)
        purge.retire(connection)
        changed = fits.with_unseen_changes(connection)
        used = {version.id for version in fits.in_use(connection)} if changed else set()
    for version in changed:
        # The task may be deleted meanwhile.
        with suppress(NotFoundError), database.transaction() as connection:
            fits.lock_look(connection, version.task_id)
            oversight.look_at_labels(connection, version.id, in_use=version.id in used)
    with database.transaction() as connection:
        versions = fits.in_use(connection)
    batons = [baton for version in versions for baton in requeue(database, version)]
    return batons, [version.id for version in versions if version.fit_owed]
