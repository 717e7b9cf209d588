"""What a fit is given of each question, beside its labels."""

from sqlalchemy import Connection

from razbor.contracts.result import Reason
from razbor.kinds.judge import Lesson
from razbor.labels import pools
from razbor.labels.fairness import Label
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.ledger import runs
from razbor.store.reviewing import waiting


def lesson_of(connection: Connection, version: Version, learner: Learner, found: list[Label]) -> Lesson:
    return Lesson(found, awaited_pools(connection, version, learner))


def awaited_pools(connection: Connection, version: Version, learner: Learner) -> frozenset[str]:
    """The pools that wait for a threshold of their own."""
    in_runs = map(pools.of_run, runs.unfinished(connection, version, learner))
    untested = waiting.by_pool(connection, learner, (*pools.UNTESTED, Reason.UNCALIBRATED))
    return frozenset({*untested, *in_runs}) - pools.OF_LANES
