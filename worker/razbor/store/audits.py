"""What audits say about the rows that a threshold lets through."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from razbor.store.database import run
from razbor.store.tasks import Version

_LATEST = 5_000
_SINCE_DRIFT = """r.version_id = :version AND r.reason = 'audit'
                  AND r.created_at > coalesce(CAST(:drift AS timestamptz), '-infinity')"""


@dataclass(frozen=True)
class Audits:
    """Answered audits that had cleared the threshold, oldest first, and how many audits still wait."""

    seen_at: list[datetime]
    wrong: list[bool]
    waiting: int


def of_version(connection: Connection, version: Version, agrees: Callable[[str, str], bool]) -> Audits:
    parameters = {"version": version.id, "drift": version.drift_at, "limit": _LATEST}
    answered = run(
        connection,
        f"""
        SELECT j.created_at, s.choice, s.answer
        FROM (SELECT * FROM reviews r WHERE {_SINCE_DRIFT} AND cleared AND closed_at IS NOT NULL
              ORDER BY closed_at DESC LIMIT :limit) r
        JOIN results s USING (job_id, position) JOIN jobs j ON j.id = r.job_id
        WHERE s.status = 'reviewed' ORDER BY j.created_at, r.closed_at
        """,
        **parameters,
    ).all()
    waiting = run(
        connection,
        f"SELECT count(*) FROM (SELECT FROM reviews r WHERE {_SINCE_DRIFT} AND closed_at IS NULL LIMIT :limit) r",
        **parameters,
    ).scalar_one()
    wrong = [not agrees(row.choice, row.answer) for row in answered]
    return Audits([row.created_at for row in answered], wrong, waiting)
