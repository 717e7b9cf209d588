"""Tasks and their versions."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from sqlalchemy import Connection

from razbor.contracts.errors import NotFoundError
from razbor.contracts.model import ModelRef
from razbor.contracts.task import Task
from razbor.contracts.validation import storable
from razbor.store.database import run


@dataclass(frozen=True)
class Version:
    id: int
    task_id: int
    number: int
    task: Task
    model: ModelRef
    calibration: int | None
    threshold: float | None
    """The calibration's threshold, unless audits have shown drift since it was fitted."""
    drift_at: datetime | None
    fits_wanted: int
    fits_done: int
    fit_error: str | None
    labels_fitted: int
    fair_fitted: int
    purges: int

    @property
    def fit_owed(self) -> bool:
        return self.fits_done < self.fits_wanted


_task_from = lru_cache(maxsize=256)(Task.model_validate_json)


def select(connection: Connection, condition: str, **parameters: object) -> list[Version]:
    """Versions `v` of tasks `t` that meet an SQL condition. For use within `store`."""
    found = run(
        connection,
        f"""
        SELECT v.id, v.task_id, v.number, v.definition::text, v.model, v.revision, v.calibration,
               CASE WHEN t.drift_at IS NULL OR c.created_at > t.drift_at THEN c.threshold END, t.drift_at,
               v.fits_wanted, v.fits_done, v.fit_error, v.labels_fitted, v.fair_fitted, t.purges
        FROM versions v
        JOIN tasks t ON t.id = v.task_id
        LEFT JOIN calibrations c ON c.task_id = v.task_id AND c.number = v.calibration
        WHERE {condition}
        ORDER BY t.name, v.number
        """,
        **parameters,
    )
    return [
        Version(version_id, task_id, number, _task_from(definition), ModelRef(model, revision), *state)
        for version_id, task_id, number, definition, model, revision, *state in found
    ]


def version(connection: Connection, version_id: int) -> Version:
    return select(connection, "v.id = :id", id=version_id)[0]


def versions(connection: Connection, name: str) -> list[Version]:
    return select(connection, "t.name = :name", name=name)


def current(connection: Connection, name: str) -> Version:
    found = select(connection, "t.name = :name AND v.number = t.current_version", name=storable(name))
    if not found:
        known = ", ".join(other.task.name for other in all_current(connection)[:20]) or "none yet"
        raise NotFoundError(f"There is no task named {name!r}. Stored tasks: {known}.")
    return found[0]


def every_version(connection: Connection) -> list[Version]:
    return select(connection, "true")


def all_current(connection: Connection) -> list[Version]:
    return select(connection, "v.number = t.current_version")


def save(connection: Connection, task: Task, model: ModelRef, digest: str) -> Version:
    """Make this definition the task's current version, adding it if it is new."""
    same = select(
        connection,
        "t.name = :name AND v.digest = :digest AND v.number = t.current_version",
        name=task.name,
        digest=digest,
    )
    if same:
        return same[0]
    task_id, version_id, number = add_version(connection, task.name, task, model, digest)
    run(connection, "UPDATE tasks SET current_version = :number WHERE id = :id", number=number, id=task_id)
    return version(connection, version_id)


def add_version(
    connection: Connection, name: str, task: Task, model: ModelRef, digest: str
) -> tuple[int, int, int]:
    """Unless it is there already. Returns the task's id, and the version's id and number."""
    # The empty update locks the task, so that two savers do not pick one number.
    task_id = run(
        connection,
        """INSERT INTO tasks (name) VALUES (:name)
           ON CONFLICT (name) DO UPDATE SET current_version = tasks.current_version RETURNING id""",
        name=name,
    ).scalar_one()
    saved = run(
        connection,
        """
        INSERT INTO versions (task_id, number, digest, definition, model, revision, fits_wanted)
        SELECT :task, coalesce(max(number), 0) + 1, :digest, CAST(:definition AS json), :model, :revision,
               EXISTS (SELECT FROM labels WHERE task_id = :task)::int
        FROM versions WHERE task_id = :task
        ON CONFLICT (task_id, digest) DO UPDATE SET labels_changed = true
        RETURNING id, number
        """,
        task=task_id,
        digest=digest,
        definition=task.model_dump_json(),
        model=model.name,
        revision=model.revision,
    ).one()
    return task_id, saved.id, saved.number


def mark_drift(connection: Connection, task_id: int, fair_since: datetime) -> None:
    """Void the task's thresholds, and stop counting older labels as a fair sample."""
    run(
        connection,
        "UPDATE tasks SET drift_at = now(), fair_since = greatest(fair_since, :since) WHERE id = :id",
        since=fair_since,
        id=task_id,
    )
