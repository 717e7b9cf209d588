"""The installation's figures for monitoring. They come from Postgres, so every server gives the same."""

from razbor.contracts.keys import Reach
from razbor.contracts.metrics import Metrics
from razbor.pipeline.status import overview
from razbor.store.catalog import tasks
from razbor.store.database import Database
from razbor.store.ledger import feed, metrics
from razbor.store.service import workers


def measure(database: Database, reach: Reach) -> Metrics:
    with database.transaction() as connection:
        versions = tasks.all_current(connection, reach)
    statuses = [overview.report(database, version.id).task for version in versions]
    with database.transaction() as connection:
        return Metrics(
            events=feed.last_number(connection) if reach.has_every_row else None,
            pace=metrics.pace(connection) if reach.has_every_row else {},
            # A row that waits for a worker is on no route yet.
            backlogs={} if reach.routes else metrics.backlogs(connection, reach),
            tasks=statuses,
            workers=workers.alive(connection),
        )
