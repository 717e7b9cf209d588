"""Decisions that wait in a pool, and that a later calibration may spare a person."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from razbor.labels.facts import Fact, fact_about
from razbor.store.catalog.tasks import Learner
from razbor.store.database import run
from razbor.store.ledger.places import OF_ROWS, Place, of_rows
from razbor.store.reviewing.reviews import FREE
from razbor.store.tables import UNDECIDED

_WAITING = (
    f"version_id = :version AND slot = :slot AND reason = ANY(CAST(:reasons AS text[])) AND {UNDECIDED}"
)


def outdated(
    connection: Connection, learner: Learner, reasons: Collection[str], pools: Collection[str], limit: int
) -> dict[int, list[int]]:
    """By job, the positions of those in nobody's hands that the calibration has not looked at."""
    if not pools:
        return {}
    found = run(
        connection,
        f"""
        SELECT job_id, array_agg(position) FROM (
            SELECT job_id, position FROM decisions d
            WHERE {_WAITING} AND pool = ANY(CAST(:pools AS text[]))
              AND (checked_by < :calibration OR checked_by > :calibration)
              AND (SELECT {FREE} FROM reviews WHERE job_id = d.job_id AND position = d.position) LIMIT :limit) d
        GROUP BY job_id
        """,
        version=learner.version_id,
        slot=learner.slot,
        calibration=learner.calibration,
        reasons=list(reasons),
        pools=list(pools),
        limit=limit,
    )
    return dict(found.all())


def by_pool(
    connection: Connection, learner: Learner, reasons: Collection[str], job_id: int | None = None
) -> dict[str, tuple[str, int]]:
    """By pool, a reason and the number of the learner's decisions that wait for those reasons; or one job's."""
    of_job = "" if job_id is None else "AND job_id = :job"
    found = run(
        connection,
        f"SELECT pool, max(reason), count(*) FROM decisions WHERE {_WAITING} {of_job} GROUP BY pool",
        version=learner.version_id,
        slot=learner.slot,
        reasons=list(reasons),
        job=job_id,
    )
    return {pool: (reason, count) for pool, reason, count in found}


def by_choice(connection: Connection, question_id: int) -> dict[str, int]:
    """How many of the question's decisions wait for people, under any version."""
    found = run(
        connection,
        """SELECT choice, count(*) FROM reviews r JOIN learners l USING (version_id)
           JOIN decisions d USING (job_id, position, slot)
           WHERE closed_at IS NULL AND question_id = :question AND state = 'review' GROUP BY choice""",
        question=question_id,
    )
    return dict(found.all())


def skipped(connection: Connection, learner: Learner, limit: int) -> list[Fact]:
    """Rows drawn at random that people have passed over, as facts that lack their answer."""
    found = run(
        connection,
        """SELECT d.version_id, job_id, position, d.reason, d.pool, d.chance, j.created_at AS dated, j.lane, u.run,
                  w.text, w.question, w.options, w.parsed, w.clues
           FROM reviews r JOIN decisions d USING (job_id, position) JOIN rows w USING (job_id, position)
           LEFT JOIN runs u USING (job_id, slot) JOIN jobs j ON j.id = job_id
           WHERE r.version_id = :version AND closed_at IS NULL AND skipped_by <> '{}' AND slot = :slot
             AND state = 'review' AND chance IS DISTINCT FROM 0 AND NOT suggested AND reason <> 'urgent'
           ORDER BY r.id DESC LIMIT :limit""",
        version=learner.version_id,
        slot=learner.slot,
        limit=limit,
    )
    about = ("dated", "version_id", "job_id", "position", "reason", "pool", "lane", "run")
    return [
        fact_about(row, "", "review", blind=True, chance=row.chance)._replace(
            **{name: getattr(row, name) for name in about}
        )
        for row in found
    ]


def mark_checked(
    connection: Connection, learner: Learner, job_id: int, positions: Sequence[int]
) -> list[Place]:
    """Note that these decisions are being made again, and return those that nobody has taken meanwhile."""
    marked = run(
        connection,
        f"""UPDATE decisions SET checked_by = :calibration
            WHERE job_id = :job AND slot = :slot AND checked_by <> :calibration AND state = 'review'
              AND position = ANY(ARRAY(SELECT position FROM reviews WHERE {OF_ROWS} AND {FREE} FOR UPDATE SKIP LOCKED))
            RETURNING position, slot""",
        slot=learner.slot,
        calibration=learner.calibration,
        **of_rows(job_id, positions),
    )
    return [Place(*place) for place in marked]
