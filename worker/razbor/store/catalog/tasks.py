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
    releases: dict[str, float]
    """Likewise, its thresholds for pools of waiting rows."""
    outdated: bool
    """Audits have shown drift since the calibration was fitted."""
    published: bool
    drift_at: datetime | None
    fair_since: datetime | None
    fits_wanted: int
    fits_done: int
    fit_error: str | None
    labels_fitted: int
    fair_fitted: int
    pools_fitted: dict[str, int]
    label_changes: int
    changes_fitted: int
    changes_seen: int
    stream_checked: int
    stream_run: int | None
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
               CASE WHEN NOT outdated THEN c.threshold END,
               coalesce(CASE WHEN NOT outdated THEN c.releases END, '{{}}'), outdated,
               coalesce(v.number = t.current_version, false), t.drift_at, t.fair_since,
               v.fits_wanted, v.fits_done, v.fit_error, v.labels_fitted, v.fair_fitted, v.pools_fitted,
               t.label_changes, v.changes_fitted, v.changes_seen, v.stream_checked, v.stream_run, t.purges
        FROM versions v
        JOIN tasks t ON t.id = v.task_id
        LEFT JOIN calibrations c ON c.task_id = v.task_id AND c.number = v.calibration
        CROSS JOIN LATERAL (SELECT coalesce(c.created_at <= t.drift_at, false) AS outdated) o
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
    if not (found := select(connection, "v.id = :id", id=version_id)):
        raise NotFoundError("The task has been deleted.")
    return found[0]


def versions(connection: Connection, name: str) -> list[Version]:
    return select(connection, "t.name = :name", name=name)


def published(connection: Connection, name: str) -> Version | None:
    found = select(connection, "t.name = :name AND v.number = t.current_version", name=storable(name))
    return found[0] if found else None


def current(connection: Connection, name: str) -> Version:
    """The published version: the one that the task's name means."""
    if (found := published(connection, name)) is None:
        known = ", ".join(other.task.name for other in all_current(connection)[:20]) or "none yet"
        raise NotFoundError(f"There is no task named {name!r}. Stored tasks: {known}.")
    return found


def every_version(connection: Connection) -> list[Version]:
    return select(connection, "true")


def all_current(connection: Connection) -> list[Version]:
    return select(connection, "v.number = t.current_version")


def save(connection: Connection, task: Task, model: ModelRef, digest: str) -> Version:
    """This definition's version, added if it is new. That does not publish it."""
    same = select(connection, "t.name = :name AND v.digest = :digest", name=task.name, digest=digest)
    return same[0] if same else version(connection, add_version(connection, task.name, task, model, digest))


def publish(connection: Connection, version: Version, *, only_first: bool) -> bool:
    """False if it had to be the task's first published version, and is not."""
    changed = run(
        connection,
        """UPDATE tasks SET current_version = :number
           WHERE id = :id AND (NOT :first OR coalesce(current_version, :number) = :number)""",
        number=version.number,
        id=version.task_id,
        first=only_first,
    )
    return bool(changed.rowcount)


def delete(connection: Connection, task_id: int) -> None:
    run(connection, "DELETE FROM tasks WHERE id = :id", id=task_id)


def add_version(connection: Connection, name: str, task: Task, model: ModelRef, digest: str) -> int:
    """Unless it is there already. Returns its id."""
    # The empty update locks the task, so that two savers do not pick one number.
    task_id = run(
        connection,
        """INSERT INTO tasks (name) VALUES (:name)
           ON CONFLICT (name) DO UPDATE SET current_version = tasks.current_version RETURNING id""",
        name=name,
    ).scalar_one()
    version_id: int = run(
        connection,
        """
        INSERT INTO versions (task_id, number, digest, definition, model, revision)
        SELECT :task, coalesce(max(number), 0) + 1, :digest, CAST(:definition AS json), :model, :revision
        FROM versions WHERE task_id = :task
        ON CONFLICT (task_id, digest) DO UPDATE SET model = excluded.model RETURNING id
        """,
        task=task_id,
        digest=digest,
        definition=task.model_dump_json(),
        model=model.name,
        revision=model.revision,
    ).scalar_one()
    return version_id


def mark_drift(connection: Connection, task_id: int, fair_since: datetime, *, live: bool) -> None:
    """Stop counting older labels as a fair sample. Drift in the `live` flow also voids the task's thresholds."""
    run(
        connection,
        """UPDATE tasks SET drift_at = CASE WHEN :live THEN now() ELSE drift_at END,
                            fair_since = greatest(fair_since, :since), label_changes = label_changes + 1
           WHERE id = :id""",
        live=live,
        since=fair_since,
        id=task_id,
    )
