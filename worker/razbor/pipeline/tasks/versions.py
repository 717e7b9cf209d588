"""Storing a task's version, and publishing it. A task's name means its published version."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from razbor.contracts.errors import ConflictError, ForbiddenError, NotFoundError
from razbor.contracts.model import ModelRef
from razbor.contracts.task import Task, TaskVersion
from razbor.kinds import kind_of
from razbor.kinds.kind import Kind
from razbor.kinds.task_labels import count_labels, keys_of, labels_for
from razbor.labels.fairness import Label
from razbor.pipeline.learning.oversight import want_fit_if_due
from razbor.pipeline.tasks import changes
from razbor.store.catalog import registry, tasks
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import labels

logger = logging.getLogger(__name__)

Given = Task | TaskVersion | str
"""A definition, a stored version, or a name."""


@dataclass(frozen=True)
class _Pinned:
    task: Task
    model: ModelRef
    digest: str


def stored(database: Database, task: Given) -> Version:
    """For what only reads: a definition stands for its name."""
    with database.transaction() as connection:
        if not isinstance(task, TaskVersion):
            return tasks.current(connection, task if isinstance(task, str) else task.name)
        for version in tasks.versions(connection, task.task.name):
            if version.number == task.version:
                return version
    raise NotFoundError(f"Task {task.task.name!r} has no version {task.version}.")


def version_of(
    database: Database, task: Given, default_model: str, offered: Sequence[str] | None = None
) -> Version:
    """A definition's version, stored if it is new, and not published.

    A caller with `offered` models is no admin: it may add a task on one of them, and change none.
    """
    if not isinstance(task, Task):
        return stored(database, task)
    if isinstance(found := _resolve(database, task, default_model, offered), Version):
        return found
    with database.transaction() as connection:
        return tasks.save(connection, found.task, found.model, found.digest)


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
            raise _redefinition(version.task)
        want_fit_if_due(connection, version)
    return described.model_copy(update={"published": True})


def preview(database: Database, task: Task, default_model: str) -> TaskVersion:
    """What `apply` would say. Nothing is stored."""
    found = _resolve(database, task, default_model, None)
    with database.transaction() as connection, connection.begin_nested() as trial:
        version = (
            found
            if isinstance(found, Version)
            else tasks.save(connection, found.task, found.model, found.digest)
        )
        described = _compared(connection, version)
        trial.rollback()
    return described


def _resolve(
    database: Database, task: Task, default_model: str, offered: Sequence[str] | None
) -> Version | _Pinned:
    kind = kind_of(task)
    with database.transaction() as connection:
        earlier = tasks.versions(connection, task.name)
        if (live := next((version for version in earlier if version.published), None)) is not None:
            if offered is not None:
                return _unchanged(live, task, offered)
            _check_successor(connection, live, kind)
    if task.model is None and kind.built_in is not None:
        model = kind.built_in
    else:
        wanted = task.model or default_model
        check_offered(wanted, offered)
        model = _pinned(kind, wanted, earlier)
        task = task.model_copy(update={"model": model.name if model.is_folder else wanted})
    # Fields at their defaults are left out, so that a field added later does not change the digest.
    definition = task.model_dump_json(exclude={"model"}, exclude_defaults=True)
    return _Pinned(task, model, hashlib.sha256(f"{definition}{model}".encode()).hexdigest())


def _check_successor(connection: Connection, live: Version, kind: Kind) -> None:
    if kind_of(live.task).subject != kind.subject:
        raise ConflictError(
            f"The task {live.task.name!r} is stored with the type {live.task.type}, and its labels would mean "
            f"nothing under {kind.task.type}. Choose another name."
        )
    if live.task.options != kind.task.options and count_labels(connection, live).labels:
        kind_of(live.task).check_successor(kind.task)


def check_offered(model: str, offered: Sequence[str] | None) -> None:
    """By its name alone, so that the answer tells nothing of this machine's folders."""
    if offered is not None and model not in offered:
        raise ForbiddenError(
            f"Only an admin may name the model {model!r}. Leave it out, or name one of: {', '.join(offered)}."
        )


def _unchanged(current: Version, task: Task, offered: Sequence[str]) -> Version:
    """A definition that names no model agrees with whichever one the task has."""
    names = {None, current.task.model, str(current.model)}
    names |= {model for model in offered if str(Path(model).expanduser().resolve()) == current.model.name}
    as_stored = task.model_copy(update={"model": current.task.model, "wordings": {}, "registry": None})
    if task.model not in names or as_stored != current.task:
        raise _redefinition(task)
    # Mappings are equal in any order, and a scale is not.
    if list(task.options or ()) != list(current.task.options or ()):
        raise _redefinition(task)
    return current


def _redefinition(task: Task) -> ForbiddenError:
    return ForbiddenError(
        f"The task {task.name!r} is stored with another definition, and only an admin may change it. "
        "Send its name alone, or choose another name."
    )


def _pinned(kind: Kind, model: str, earlier: list[Version]) -> ModelRef:
    """A task keeps the Hub revision that it first resolved. A folder is looked at each time."""
    if not Path(model).is_absolute():
        for version in reversed(earlier):
            if version.task.model == model:
                return version.model
    return kind.pin(model)


def reread(database: Database, version: Version) -> Version:
    with database.transaction() as connection:
        return tasks.version(connection, version.id)


def listing(database: Database, name: str | None = None) -> list[TaskVersion]:
    """Each task's published version, or all versions of one task."""
    with database.transaction() as connection:
        found = tasks.all_current(connection) if name is None else tasks.versions(connection, name)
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
        registry=entries.last_entry + entries.removals,
        warnings=kind_of(version.task).warnings() + _lost_labels(connection, version),
        published=version.published,
    )


def _compared(connection: Connection, version: Version) -> TaskVersion:
    described, live = _described(connection, version), tasks.published(connection, version.task.name)
    if live is not None and live.id != version.id:
        described.changes = changes.between(live, version)
        described.acceptance = changes.acceptance(connection, live, version)
    return described


def _lost_labels(connection: Connection, version: Version) -> list[str]:
    """In a plain list an option's words are its key, so rewording it would quietly cut it off from its labels."""
    keys = keys_of(version)
    lost = {} if keys is None else labels.left_out(connection, version.task_id, keys)
    if not lost:
        return []
    listed = ", ".join(f"{answer!r} ({count:,})" for answer, count in lost.items())
    return [
        f"Some labels are not used, since their answer is no option any more: {listed}. If an option was only "
        f"reworded, keep its key and give the new words after it: `{next(iter(lost))}: new words`."
    ]


def stored_labels(database: Database, name: str) -> list[Label]:
    with database.transaction() as connection:
        return labels_for(connection, tasks.current(connection, name))
