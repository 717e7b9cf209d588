"""What audits say about the rows that a threshold lets through."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from razbor.store.catalog.tasks import Learner
from razbor.store.database import run

_LATEST = 5_000
_SINCE_DRIFT = """version_id = :version AND slot = :slot AND reason = 'audit'
                  AND asked_at > coalesce(CAST(:drift AS timestamptz), '-infinity')"""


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


def of_learner(connection: Connection, learner: Learner, agrees: Callable[[str, str], bool]) -> Audits:
    parameters = {
        "version": learner.version_id,
        "slot": learner.slot,
        "drift": learner.drift_at,
        "limit": _LATEST,
    }
    answered = run(
        connection,
        f"""
        SELECT j.id, j.created_at, d.choice, d.answer, d.asked_at > coalesce(u.condemned_at, '-infinity') AS fresh
        FROM (SELECT job_id, slot, coalesce(branch, choice) AS choice, answer, asked_at, answered_at FROM decisions
              WHERE {_SINCE_DRIFT} AND cleared AND NOT suggested AND state = 'reviewed'
              ORDER BY answered_at DESC LIMIT :limit) d
        LEFT JOIN runs u USING (job_id, slot) JOIN jobs j ON j.id = d.job_id ORDER BY j.created_at, d.answered_at
        """,
        **parameters,
    ).all()
    waiting = run(
        connection,
        f"""SELECT count(*), min(asked_at)
            FROM (SELECT asked_at FROM decisions WHERE {_SINCE_DRIFT} AND state = 'review' LIMIT :limit) d""",
        **parameters,
    ).one()
    wrong = [not agrees(row.choice, row.answer) for row in answered]
    job_ids, submitted_at, fresh = ([row[column] for row in answered] for column in (0, 1, 4))
    return Audits(job_ids, submitted_at, wrong, fresh, *waiting)
