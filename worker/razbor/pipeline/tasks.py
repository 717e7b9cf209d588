"""Storing a task: pinning its model, and telling a new version from a known one."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection

from razbor.contracts.errors import ConflictError, ForbiddenError
from razbor.contracts.model import ModelRef
from razbor.contracts.task import Task, TaskVersion
from razbor.kinds import kind_of
from razbor.kinds.kind import Kind
from razbor.store import labels, registry, tasks
from razbor.store.database import Database
from razbor.store.labels import Label
from razbor.store.tasks import Version


def version_of(
    database: Database, task: Task | str, default_model: str, offered: Sequence[str] | None = None
) -> Version:
    """A stored task's current version, or the version of this definition, which becomes the current one.

    A caller with `offered` models is no admin: it may add a task on one of them, and change none.
    """
    if isinstance(task, str):
        with database.transaction() as connection:
            return tasks.current(connection, task)
    with database.transaction() as connection:
        earlier = tasks.versions(connection, task.name)
        if offered is not None and earlier:
            return _unchanged(tasks.current(connection, task.name), task, offered)
    kind = kind_of(task)
    if earlier and kind_of(earlier[0].task).subject != kind.subject:
        raise ConflictError(
            f"The task {task.name!r} is stored with the type {earlier[0].task.type}, and its labels would mean "
            f"nothing under {task.type}. Choose another name."
        )
    if task.model is None and kind.built_in is not None:
        model = kind.built_in
    else:
        wanted = task.model or default_model
        check_offered(wanted, offered)
        model = _pinned(kind, wanted, earlier)
        task = task.model_copy(update={"model": model.name if model.is_folder else wanted})
    # Fields at their defaults are left out, so that a field added later does not change the digest.
    definition = task.model_dump_json(exclude={"model"}, exclude_defaults=True)
    digest = hashlib.sha256(f"{definition}{model}".encode()).hexdigest()
    with database.transaction() as connection:
        saved = tasks.save(connection, task, model, digest)
        if offered is not None and saved.number > 1:
            # A rival added the task meanwhile.
            raise _redefinition(task)
        return saved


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


def listing(database: Database) -> list[TaskVersion]:
    with database.transaction() as connection:
        return [_described(connection, version) for version in tasks.all_current(connection)]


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
    )


def _lost_labels(connection: Connection, version: Version) -> list[str]:
    """In a plain list an option's words are its key, so rewording it would quietly cut it off from its labels."""
    keys = _label_keys(version)
    lost = {} if keys is None else labels.left_out(connection, version.task_id, keys)
    if not lost:
        return []
    listed = ", ".join(f"{answer!r} ({count:,})" for answer, count in lost.items())
    return [
        f"Some labels are not used, since their answer is no option any more: {listed}. If an option was only "
        f"reworded, keep its key and give the new words after it: `{next(iter(lost))}: new words`."
    ]


def alike(connection: Connection, version: Version) -> list[int]:
    """The ids of the versions under which a labeller answered the same question with the same keys."""
    asked, versions = kind_of(version.task).asked(), tasks.versions(connection, version.task.name)
    return [other.id for other in versions if kind_of(other.task).asked() == asked]


def _label_keys(version: Version) -> list[str] | None:
    """The answers that a label may have under this version; None if each row has its own."""
    return kind_of(version.task).outcomes(None) if version.task.shared_options else None


def count_labels(connection: Connection, version: Version) -> tuple[int, int]:
    """The distinct labels that the version can learn from, and how many of them may set its threshold."""
    return labels.count(connection, version, _label_keys(version), alike(connection, version))


def distinct_labels(connection: Connection, version: Version) -> list[Label]:
    return labels.distinct(connection, version.task_id, _label_keys(version), alike(connection, version))


def stored_labels(database: Database, name: str) -> list[Label]:
    with database.transaction() as connection:
        return distinct_labels(connection, tasks.current(connection, name))
