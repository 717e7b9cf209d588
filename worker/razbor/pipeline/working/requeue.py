"""Deciding rows again under a new calibration: waiting ones that it may release, accepted ones that it may recall."""

from collections.abc import Sequence

from sqlalchemy import Connection

from razbor.contracts.result import Reason
from razbor.labels import pools
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.ledger import jobs, pending, runs
from razbor.store.ledger.jobs import Baton
from razbor.store.reviewing import waiting

_RELEASE_ROWS = 20_000
_RECALL_JOBS = 1_000


def release(database: Database, version: Version) -> list[Baton]:
    """Queue the rows that the version's calibration may decide otherwise."""
    with database.transaction() as connection:
        outdated = _outdated(connection, version)
        condemned = runs.to_recall(connection, version, pools.runs_among(version.releases), _RECALL_JOBS)
    batons = []
    for job_id, review_ids in outdated.items():
        with database.transaction() as connection:
            jobs.by_id(connection, job_id, lock=True)
            batons += _queue(connection, job_id, waiting.mark_current(connection, version, review_ids))
    for job_id in condemned:
        with database.transaction() as connection:
            batons += _queue(connection, job_id, runs.take_accepted(connection, job_id))
    return batons


def _outdated(connection: Connection, version: Version) -> dict[int, list[int]]:
    if version.calibration is None:
        return {}
    # Before the first threshold a fit can release nothing, but it can tell which rows are not urgent after all.
    # Otherwise false alarms would keep people from the random sample that a threshold needs.
    urgent = waiting.outdated(connection, version, [Reason.URGENT], pools.OF_LANES, _RELEASE_ROWS)
    return urgent or waiting.outdated(connection, version, list(Reason), version.releases, _RELEASE_ROWS)


def _queue(connection: Connection, job_id: int, positions: Sequence[int]) -> list[Baton]:
    jobs.count_down(connection, job_id, -pending.add(connection, job_id, positions))
    return jobs.new_baton(connection, job_id)
