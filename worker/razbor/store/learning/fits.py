"""Which versions are owed a fit."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from razbor.labels.fairness import Counts
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Version
from razbor.store.database import dumps, run
from razbor.store.tables import UNDECIDED

IN_USE = f"""(v.number = t.current_version OR v.fits_done < v.fits_wanted
    OR EXISTS (SELECT FROM jobs WHERE version_id = v.id AND remaining > 0)
    OR EXISTS (SELECT FROM runs JOIN jobs ON jobs.id = job_id WHERE version_id = v.id AND recall_due)
    OR EXISTS (SELECT FROM decisions WHERE version_id = v.id AND {UNDECIDED}))"""


class Running(NamedTuple):
    version_id: int
    task: str
    stage: str | None


def in_use(connection: Connection, task_id: int | None = None) -> list[Version]:
    """Published versions, and others with rows that a new calibration could still decide."""
    return tasks.select(connection, f"t.id = coalesce(:task, t.id) AND {IN_USE}", task=task_id)


def with_unseen_changes(connection: Connection) -> list[Version]:
    """Versions whose task's labels changed since the sweep looked. Any may have had an audit answered."""
    return tasks.select(connection, "v.changes_seen <> t.label_changes AND v.fits_done = v.fits_wanted")


def lock_look(connection: Connection, task_id: int) -> None:
    """Sweeps take turns at a task, or each would act on the same answers."""
    run(connection, "SELECT pg_advisory_xact_lock(hashtext('razbor.look'), CAST(:id AS int))", id=task_id)


def note_look(connection: Connection, version: Version) -> None:
    sql = "UPDATE versions SET changes_seen = :changes WHERE id = :id"
    run(connection, sql, changes=version.label_changes, id=version.id)


def want(connection: Connection, version_id: int) -> None:
    run(
        connection,
        "UPDATE versions SET fits_wanted = fits_wanted + 1, fit_attempts = 0, fit_error = NULL WHERE id = :id",
        id=version_id,
    )


def count_attempt(connection: Connection, version_id: int) -> int:
    sql = """UPDATE versions SET fit_attempts = fit_attempts + 1, fit_stage = NULL
             WHERE id = :id RETURNING fit_attempts"""
    return int(run(connection, sql, id=version_id).scalar_one())


def note_stage(connection: Connection, version_id: int, stage: str) -> None:
    """It waits for nobody's lock."""
    sql = """UPDATE versions SET fit_stage = :stage
             WHERE id = (SELECT id FROM versions WHERE id = :id FOR NO KEY UPDATE SKIP LOCKED)"""
    run(connection, sql, stage=stage, id=version_id)


def running(connection: Connection) -> list[Running]:
    """By the fits' locks, since a worker that died leaves its last stage behind."""
    found = run(
        connection,
        """SELECT v.id, t.name, v.fit_stage FROM versions v JOIN tasks t ON t.id = v.task_id
           WHERE v.fits_done < v.fits_wanted AND v.id IN (
               SELECT CAST(objid AS bigint) FROM pg_locks
               WHERE locktype = 'advisory' AND classid = CAST(hashtext('razbor.fit') AS oid) AND granted
                 AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))""",
    )
    return [Running(*own) for own in found]


def finish(connection: Connection, version: Version, counts: Sequence[Counts], error: str | None) -> None:
    """Settle the fits that were wanted when `version` was read. `counts` are by slot."""
    run(
        connection,
        """UPDATE versions SET fits_done = greatest(fits_done, :done), fit_attempts = 0, fit_error = :error,
                               changes_fitted = :changes, fit_stage = NULL
           WHERE id = :id""",
        done=version.fits_wanted,
        error=error,
        changes=version.label_changes,
        id=version.id,
    )
    for slot, own in enumerate(counts):
        run(
            connection,
            """UPDATE learners SET labels_fitted = :labels, fair_fitted = :fair, pools_fitted = CAST(:pools AS json)
               WHERE version_id = :id AND slot = :slot""",
            labels=own.labels,
            fair=own.fair,
            pools=dumps(own.pools),
            id=version.id,
            slot=slot,
        )
