"""Taking rows out of the review queue once a threshold vouches for them."""

from razbor.store import calibrations, jobs, pending, reviews
from razbor.store.database import Database
from razbor.store.jobs import Baton
from razbor.store.tasks import Version

_RELEASE_ROWS = 20_000


def release(database: Database, version: Version) -> list[Baton]:
    """Queue the waiting rows that the version's calibration may decide otherwise."""
    if version.calibration is None:
        return []
    with database.transaction() as connection:
        outdated = reviews.outdated(
            connection, version, calibrations.releasable(connection, version), _RELEASE_ROWS
        )
    batons = []
    for job_id, review_ids in outdated.items():
        with database.transaction() as connection:
            jobs.by_id(connection, job_id, lock=True)
            positions = reviews.mark_current(connection, version, review_ids)
            jobs.count_down(connection, job_id, -pending.add(connection, job_id, positions))
            batons += jobs.new_baton(connection, job_id)
    return batons
