"""The installation's figures for monitoring. They come from Postgres, so every server gives the same."""

from razbor.contracts.metrics import Metrics
from razbor.pipeline.status import overview
from razbor.store.catalog import tasks
from razbor.store.database import Database
from razbor.store.ledger import feed, metrics
from razbor.store.service import workers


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
