"""Deciding rows again under a new calibration: waiting ones that it may release, accepted ones that it may recall."""

from collections.abc import Sequence

from sqlalchemy import Connection

from razbor.store import jobs, pending, reviews, runs
from razbor.store.database import Database
from razbor.store.jobs import Baton
from razbor.store.tasks import Version

_RELEASE_ROWS = 20_000
_RECALL_JOBS = 1_000


def release(database: Database, version: Version) -> list[Baton]:
    """Queue the rows that the version's calibration may decide otherwise."""
    with database.transaction() as connection:
        outdated = {} if version.calibration is None else reviews.outdated(connection, version, _RELEASE_ROWS)
        condemned = runs.to_recall(connection, version, _RECALL_JOBS)
    batons = []
    for job_id, review_ids in outdated.items():
        with database.transaction() as connection:
            jobs.by_id(connection, job_id, lock=True)
            batons += _queue(connection, job_id, reviews.mark_current(connection, version, review_ids))
    for job_id in condemned:
        with database.transaction() as connection:
            batons += _queue(connection, job_id, runs.take_accepted(connection, job_id))
    return batons


def _queue(connection: Connection, job_id: int, positions: Sequence[int]) -> list[Baton]:
    jobs.count_down(connection, job_id, -pending.add(connection, job_id, positions))
    return jobs.new_baton(connection, job_id)
