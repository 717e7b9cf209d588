"""Which versions are owed a fit."""

from sqlalchemy import Connection

from razbor.store import tasks
from razbor.store.database import run
from razbor.store.tables import UNDECIDED
from razbor.store.tasks import Version

_IN_USE = f"""(v.number = t.current_version
    OR EXISTS (SELECT FROM jobs WHERE version_id = v.id AND remaining > 0)
    OR EXISTS (SELECT FROM reviews WHERE version_id = v.id AND closed_at IS NULL
                                         AND ({UNDECIDED})))"""


def in_use(connection: Connection) -> list[Version]:
    """Current versions, and older ones with rows that a new calibration could still decide."""
    return tasks.select(connection, _IN_USE)


def note_labels(connection: Connection, task_id: int) -> None:
    """Have the sweep look at the task's versions."""
    run(
        connection,
        """UPDATE versions SET labels_changed = true WHERE id = ANY(ARRAY(
               SELECT id FROM versions WHERE task_id = :task AND NOT labels_changed ORDER BY id
               FOR NO KEY UPDATE))""",
        task=task_id,
    )


def take_noted(connection: Connection) -> list[int]:
    """Versions in use whose labels changed since the last look, unless they are being fitted."""
    taken = run(
        connection,
        f"""
        UPDATE versions SET labels_changed = false WHERE id = ANY(ARRAY(
            SELECT v.id FROM versions v JOIN tasks t ON t.id = v.task_id
            WHERE labels_changed AND fits_done = fits_wanted AND {_IN_USE} FOR NO KEY UPDATE OF v SKIP LOCKED))
        RETURNING id
        """,
    )
    return list(taken.scalars())


def want(connection: Connection, version_id: int) -> None:
    run(
        connection,
        "UPDATE versions SET fits_wanted = fits_wanted + 1, fit_attempts = 0, fit_error = NULL WHERE id = :id",
        id=version_id,
    )


def count_attempt(connection: Connection, version_id: int) -> int:
    sql = "UPDATE versions SET fit_attempts = fit_attempts + 1 WHERE id = :id RETURNING fit_attempts"
    return int(run(connection, sql, id=version_id).scalar_one())


def finish(
    connection: Connection, version: Version, counts: tuple[int, int], error: str | None = None
) -> None:
    """Settle the fits that were wanted when `version` was read."""
    run(
        connection,
        """UPDATE versions SET fits_done = greatest(fits_done, :done), fit_attempts = 0, fit_error = :error,
                               labels_fitted = :labels, fair_fitted = :fair
           WHERE id = :id""",
        done=version.fits_wanted,
        error=error,
        labels=counts[0],
        fair=counts[1],
        id=version.id,
    )
