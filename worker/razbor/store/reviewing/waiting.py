"""Reviews that wait in a pool, and that a later calibration may spare a person."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from razbor.labels.facts import Fact, fact_about
from razbor.store.catalog.tasks import Version
from razbor.store.database import run
from razbor.store.reviewing.reviews import FREE
from razbor.store.tables import UNDECIDED


def lock_undecided(connection: Connection, job_id: int, positions: Sequence[int]) -> set[int]:
    """Those of the rows that wait in a pool, and that nobody is looking at."""
    found = run(
        connection,
        f"""SELECT position FROM reviews
            WHERE job_id = :job AND position = ANY(CAST(:positions AS int[])) AND {FREE}
              AND ({UNDECIDED})
            FOR UPDATE""",
        job=job_id,
        positions=positions,
    )
    return set(found.scalars())


def outdated(
    connection: Connection, version: Version, reasons: Collection[str], pools: Collection[str], limit: int
) -> dict[int, list[int]]:
    """By job, the ids of such free reviews that the version's calibration has not looked at."""
    found = run(
        connection,
        f"""
        SELECT job_id, array_agg(id) AS ids FROM (
            SELECT job_id, id FROM reviews
            WHERE version_id = :version AND reason = ANY(CAST(:reasons AS text[]))
              AND pool = ANY(CAST(:pools AS text[])) AND (calibration < :calibration OR calibration > :calibration)
              AND {FREE} AND {UNDECIDED} LIMIT :limit) r
        GROUP BY job_id ORDER BY job_id
        """,
        version=version.id,
        calibration=version.calibration,
        reasons=list(reasons),
        pools=list(pools),
        limit=limit,
    )
    return {row.job_id: row.ids for row in found}


def by_pool(
    connection: Connection, version: Version, reasons: Collection[str], job_id: int | None = None
) -> dict[str, tuple[str, int]]:
    """By pool, a reason and the number of the version's rows that wait for those reasons; or one job's."""
    of_job = "" if job_id is None else "AND job_id = :job"
    found = run(
        connection,
        f"""SELECT pool, max(reason), count(*) FROM reviews
            WHERE version_id = :version AND reason = ANY(CAST(:reasons AS text[])) {of_job}
              AND closed_at IS NULL AND {UNDECIDED} GROUP BY pool""",
        version=version.id,
        reasons=list(reasons),
        job=job_id,
    )
    return {pool: (reason, count) for pool, reason, count in found}


def skipped(connection: Connection, version: Version, limit: int) -> list[Fact]:
    """Rows drawn at random that people have passed over, as facts that lack their answer."""
    found = run(
        connection,
        """SELECT r.*, w.text, w.question, w.options, w.reading, j.created_at AS dated, j.lane, j.run
           FROM reviews r JOIN rows w USING (job_id, position) JOIN jobs j ON j.id = r.job_id
           WHERE r.version_id = :version AND closed_at IS NULL AND skipped_by <> '{}'
             AND chance IS DISTINCT FROM 0 AND NOT suggested AND reason <> 'urgent'
           ORDER BY r.id DESC LIMIT :limit""",
        version=version.id,
        limit=limit,
    )
    about = ("dated", "version_id", "job_id", "position", "reason", "pool", "lane", "run")
    return [
        fact_about(row, "", "review", blind=True, chance=row.chance)._replace(
            **{name: getattr(row, name) for name in about}
        )
        for row in found
    ]


def mark_current(connection: Connection, version: Version, review_ids: list[int]) -> list[int]:
    """Note that these reviews' rows are being decided again, and return their positions."""
    marked = run(
        connection,
        f"""UPDATE reviews SET calibration = :calibration
            WHERE id = ANY(CAST(:ids AS bigint[])) AND {FREE} AND calibration <> :calibration RETURNING position""",
        ids=review_ids,
        calibration=version.calibration,
    )
    return list(marked.scalars())
