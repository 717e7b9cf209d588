"""Deciding again under a new calibration: what waits and may now be accepted, and what may have to be recalled."""

from collections import defaultdict

from sqlalchemy import Connection

from razbor.contracts.result import Reason
from razbor.labels import pools
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.database import Database
from razbor.store.ledger import jobs, pending, runs
from razbor.store.ledger.jobs import Baton
from razbor.store.reviewing import waiting

_MOST_ROWS = 20_000
_RECALL_JOBS = 1_000


def requeue(database: Database, version: Version) -> list[Baton]:
    """Queue the decisions that the version's calibration may make otherwise; a row's all at once."""
    outdated: defaultdict[int, dict[int, list[int]]] = defaultdict(dict)
    condemned = defaultdict(list)
    with database.transaction() as connection:
        for learner in version.learners:
            for job_id, positions in _outdated(connection, learner).items():
                outdated[job_id][learner.slot] = positions
            for job_id in runs.to_recall(
                connection, learner, pools.runs_among(learner.pool_thresholds), _RECALL_JOBS
            ):
                condemned[job_id].append(learner.slot)
    batons = []
    for job_id in sorted({*outdated, *condemned}):
        with database.transaction() as connection:
            jobs.by_id(connection, job_id, lock=True)
            places = [
                place for slot in condemned[job_id] for place in runs.take_accepted(connection, job_id, slot)
            ]
            for slot, positions in outdated[job_id].items():
                places += waiting.mark_checked(connection, version.learners[slot], job_id, positions)
            jobs.count_down(connection, job_id, -pending.add(connection, job_id, places))
            batons += jobs.new_baton(connection, job_id)
    return batons


def _outdated(connection: Connection, learner: Learner) -> dict[int, list[int]]:
    if learner.calibration is None:
        return {}
    # Before the first threshold a fit can accept nothing, but it can tell which rows are not urgent after all.
    # Otherwise false alarms would keep people from the random sample that a threshold needs.
    urgent = waiting.outdated(connection, learner, [Reason.URGENT], pools.OF_LANES, _MOST_ROWS)
    return urgent or waiting.outdated(connection, learner, list(Reason), learner.pool_thresholds, _MOST_ROWS)
