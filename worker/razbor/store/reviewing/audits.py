"""What audits say about the rows that a threshold lets through."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from razbor.store.catalog.tasks import Version
from razbor.store.database import run

_LATEST = 5_000
_SINCE_DRIFT = """r.version_id = :version AND r.reason = 'audit'
                  AND r.created_at > coalesce(CAST(:drift AS timestamptz), '-infinity')"""


@dataclass(frozen=True)
class Audits:
    """Answered audits that had cleared the threshold, oldest first, and how many audits still wait."""

    jobs: list[int]
    submitted_at: list[datetime]
    wrong: list[bool]
    fresh: list[bool]
    """Drawn after any recall of its job."""
    waiting: int
    oldest_waiting: datetime | None


def of_version(connection: Connection, version: Version, agrees: Callable[[str, str], bool]) -> Audits:
    parameters = {"version": version.id, "drift": version.drift_at, "limit": _LATEST}
    answered = run(
        connection,
        f"""
        SELECT j.id, j.created_at, s.choice, s.answer, r.created_at > coalesce(j.condemned_at, '-infinity') AS fresh
        FROM (SELECT * FROM reviews r WHERE {_SINCE_DRIFT} AND cleared AND NOT suggested AND closed_at IS NOT NULL
              ORDER BY closed_at DESC LIMIT :limit) r
        JOIN results s USING (job_id, position) JOIN jobs j ON j.id = r.job_id
        WHERE s.status = 'reviewed' ORDER BY j.created_at, r.closed_at
        """,
        **parameters,
    ).all()
    waiting = run(
        connection,
        f"""SELECT count(*), min(created_at)
            FROM (SELECT created_at FROM reviews r WHERE {_SINCE_DRIFT} AND closed_at IS NULL LIMIT :limit) r""",
        **parameters,
    ).one()
    wrong = [not agrees(row.choice, row.answer) for row in answered]
    job_ids, submitted_at, fresh = ([row[column] for row in answered] for column in (0, 1, 4))
    return Audits(job_ids, submitted_at, wrong, fresh, *waiting)
