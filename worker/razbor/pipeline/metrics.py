"""The installation's figures for monitoring. They come from Postgres, so every server gives the same."""

from razbor.contracts.metrics import Metrics
from razbor.pipeline import overview
from razbor.store import feed, metrics, tasks, workers
from razbor.store.database import Database


def measure(database: Database) -> Metrics:
    with database.transaction() as connection:
        versions = tasks.all_current(connection)
    statuses = [overview.report(database, version.id).task for version in versions]
    with database.transaction() as connection:
        return Metrics(
            events=feed.last_number(connection),
            pace=metrics.pace(connection),
            backlogs=metrics.backlogs(connection),
            tasks=statuses,
            workers=workers.alive(connection),
        )
