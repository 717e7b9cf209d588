"""Storing a task's version, and publishing it. A task's name means its published version."""

import logging
from collections.abc import Sequence

from sqlalchemy import Connection

from razbor.contracts.errors import ForbiddenError, NotFoundError
from razbor.contracts.keys import EVERYTHING, Reach
from razbor.contracts.task import Task, TaskVersion
from razbor.labels.fairness import Label
from razbor.pipeline.learning.oversight import want_fit_if_due
from razbor.pipeline.learning.task_labels import labels_by_slot
from razbor.pipeline.tasks import changes, pinning
from razbor.pipeline.tasks.warnings import warnings_of
from razbor.store.catalog import registry, tasks
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database

logger = logging.getLogger(__name__)

Given = Task | TaskVersion | str
"""A definition, a stored version, or a name."""


def _name_of(task: Given) -> str:
    return task if isinstance(task, str) else task.name if isinstance(task, Task) else task.task.name


def check_reach(database: Database, task: Given, reach: Reach) -> None:
    """The refusal is the same whether or not such a task is stored."""
    if reach.covers(_name_of(task)):
        return
    if isinstance(task, Task):
        raise ForbiddenError(f"This key is only for the tasks: {', '.join(reach.tasks or ())}.")
    stored(database, task, reach)


def stored(database: Database, task: Given, reach: Reach = EVERYTHING) -> Version:
    """For what only reads: a definition stands for its name."""
    name = _name_of(task)
    with database.transaction() as connection:
        if not isinstance(task, TaskVersion) or not reach.covers(name):
            return tasks.current(connection, name, reach)
        for version in tasks.versions(connection, name):
            if version.number == task.version:
                return version
    raise NotFoundError(f"Task {name!r} has no version {task.version}.")


def version_of(
    database: Database,
    task: Given,
    default_model: str,
    offered: Sequence[str] | None = None,
    reach: Reach = EVERYTHING,
) -> Version:
    """A definition's version, stored if it is new, and not published."""
    if not isinstance(task, Task):
        return stored(database, task, reach)
    check_reach(database, task, reach)
    found = pinning.resolve(database, task, default_model, offered)
    with database.transaction() as connection:
        return pinning.save(connection, found)


def publish(connection: Connection, version: Version, *, by_admin: bool = True) -> None:
    """For a caller that has no way to say what changes, so the log does."""
    if not version.published and (done := _publish(connection, version, by_admin)).changes:
        about = {"task": version.task.name, "changes": done.changes, "acceptance": done.acceptance}
        logger.warning("task.changed", extra=about)


def apply(database: Database, version: Version, *, by_admin: bool = True) -> TaskVersion:
    """Publish the version, and say what that changes."""
    with database.transaction() as connection:
        return _publish(connection, version, by_admin)


def _publish(connection: Connection, version: Version, by_admin: bool) -> TaskVersion:
    version = tasks.version(connection, version.id)
    described = _compared(connection, version)
    if not version.published:
        if not tasks.publish(connection, version, only_first=not by_admin):
            # A rival added the task meanwhile.
            raise pinning.redefinition(version.task)
        want_fit_if_due(connection, version)
    return described.model_copy(update={"published": True})


def preview(database: Database, task: Task, default_model: str) -> TaskVersion:
    """What `apply` would say. Nothing is stored."""
    found = pinning.resolve(database, task, default_model, None)
    with database.transaction() as connection, connection.begin_nested() as trial:
        described = _compared(connection, pinning.save(connection, found))
        trial.rollback()
    return described


def reread(database: Database, version: Version) -> Version:
    with database.transaction() as connection:
        return tasks.version(connection, version.id)


def listing(database: Database, reach: Reach, name: str | None = None) -> list[TaskVersion]:
    """Each task's published version, or all versions of one task."""
    with database.transaction() as connection:
        found = tasks.all_current(connection, reach) if name is None else tasks.versions(connection, name)
        return [_described(connection, version) for version in found]


def describe(database: Database, version: Version) -> TaskVersion:
    with database.transaction() as connection:
        return _described(connection, version)


def _described(connection: Connection, version: Version) -> TaskVersion:
    entries = registry.state(connection, version.task_id)
    return TaskVersion(
        task=version.task,
        version=version.number,
        model=str(version.model),
        embedder=version.embedder and str(version.embedder),
        registry=entries.last_entry + entries.removals,
        warnings=warnings_of(connection, version),
        published=version.published,
    )


def _compared(connection: Connection, version: Version) -> TaskVersion:
    described, live = _described(connection, version), tasks.published(connection, version.task.name)
    if live is not None and live.id != version.id:
        from razbor.pipeline.tasks.cost import cost_of

        described.changes = changes.between(live, version) + changes.readers_cut_off(
            connection, live, version
        )
        described.acceptance = cost_of(connection, live, version)
    return described


def stored_labels(database: Database, name: str) -> list[list[Label]]:
    """By slot."""
    with database.transaction() as connection:
        return labels_by_slot(connection, tasks.current(connection, name))
