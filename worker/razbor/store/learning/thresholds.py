"""The thresholds that have held for a question, calibration by calibration."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from razbor.store.catalog.tasks import Learner
from razbor.store.database import run


class Thresholds(NamedTuple):
    calibration: int
    created_at: datetime
    threshold: float | None
    of_pools: dict[str, float]
    usable: bool
    """Its fitted state is still there, and was not set aside."""


def of_learner(connection: Connection, learner: Learner) -> dict[int, Thresholds]:
    """By calibration, oldest first."""
    found = run(
        connection,
        """SELECT number, created_at, threshold, pool_thresholds, state IS NOT NULL AND fault IS NULL
           FROM calibrations WHERE version_id = :version AND slot = :slot ORDER BY number""",
        version=learner.version_id,
        slot=learner.slot,
    )
    return {line.number: Thresholds(*line) for line in found}
