"""A task, from any of the forms in which a caller can give one."""

import hashlib
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from razbor.contracts.errors import InputError
from razbor.contracts.keys import EVERYTHING, Reach
from razbor.contracts.model import NONE_NAME
from razbor.contracts.registry import RegistryFile
from razbor.contracts.table import ColumnNames, Subject, Table
from razbor.contracts.task import Task, TaskVersion
from razbor.contracts.validation import parse
from razbor.files.blame import about_file
from razbor.kinds import intake
from razbor.kinds.match import registry
from razbor.pipeline.tasks import versions as tasks
from razbor.pipeline.tasks.versions import Given
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database

TaskLike = Task | Mapping[str, Any] | PathLike[str] | str | TaskVersion
"""A definition, the path of a task file as a `Path`, the name of a stored task, or one of its versions."""
RowsLike = intake.Rows | PathLike[str]


class Definitions:
    def __init__(self, database: Database, default_model: str, reach: Reach = EVERYTHING) -> None:
        self._database, self._default_model, self._reach = database, default_model, reach

    def version(self, task: TaskLike, offered: Sequence[str] | None = None) -> Version:
        """Store a definition, with the entries of its registry file if that has changed; or look up a name.

        It publishes nothing.
        """
        given = given_from(task)
        own = given.registry_file if isinstance(given, Task) else None
        digest = "" if own is None else f"{file_digest(own.file)} {own.model_dump_json(exclude={'file'})}"
        version = tasks.version_of(self._database, given, self._default_model, offered, self._reach)
        if own is not None and not registry.has_file(self._database, version, digest):
            registry.update(self._database, version, registry_table(own), digest=digest)
        return version

    def stored(self, task: TaskLike) -> Version:
        """For what only reads: a definition stands for its name, and nothing is stored."""
        return tasks.stored(self._database, given_from(task), self._reach)

    def publish(self, task: TaskLike, version: Version) -> None:
        """Call it once the work with a definition has succeeded. A name or a version publishes nothing."""
        if not isinstance(task, str | TaskVersion):
            with self._database.transaction() as connection:
                tasks.publish(connection, version)

    def column_names(self, task: Given) -> ColumnNames:
        """What a reader of the task's files looks for. It stores nothing."""
        return (task if isinstance(task, Task) else self.stored(task).task).column_names

    def table(self, task: Given, rows: RowsLike, *, labelled: bool = False) -> Table:
        # Only a file needs the names, and a single row must not pay for the look-up.
        names = self.column_names(task) if isinstance(rows, PathLike) else ColumnNames()
        return table_from(rows, names, labelled=labelled)


def table_from(rows: RowsLike, usual: ColumnNames | Subject, *, labelled: bool = False) -> Table:
    if not isinstance(rows, PathLike):
        return intake.table_of(rows)
    from razbor.files.reading import read_table

    return read_table(Path(rows), ColumnNames.of(usual), labelled=labelled)


def registry_table(own: RegistryFile) -> Table:
    from razbor.files.reading import read_table

    return read_table(own.file, ColumnNames(own.id_column, own.text_column, subject="name"), sheet=own.sheet)


def file_digest(file: Path) -> str:
    with about_file(str(file)), file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def given_from(task: TaskLike) -> Given:
    return task if isinstance(task, TaskVersion) else task_from(task)


def task_from(task: TaskLike) -> Task | str:
    if isinstance(task, Task | str):
        return task
    if isinstance(task, TaskVersion):
        return task.task
    if isinstance(task, Mapping):
        return _named(task, "quick", "The task")
    from razbor.files.task_file import read_task_file

    path = Path(task)
    given = read_task_file(path)
    for setting in ("model", "embedder"):
        # A folder named in a task file is looked for beside that file.
        if (
            isinstance(name := given.get(setting), str)
            and name != NONE_NAME
            and (path.parent / name).is_dir()
        ):
            given[setting] = str((path.parent / name).absolute())
    questions = given.get("questions")
    for question in questions.values() if isinstance(questions, dict) else [given]:
        if isinstance(question, dict) and _names_a_table(table := question.get("options")):
            from razbor.files.options_table import read_options

            question["options"] = read_options(path.parent / Path(str(table)).expanduser())
    defined = _named(given, path.stem, f"The task in {path}")
    if (own := defined.registry_file) is None:
        return defined
    beside = {"file": path.parent.absolute() / own.file.expanduser()}
    return defined.model_copy(update={"registry": own.model_copy(update=beside)})


def _names_a_table(options: object) -> bool:
    return isinstance(options, str) and Path(options).suffix[1:2].isalpha()


def _named(given: Mapping[str, Any], stem: str, what: str) -> Task:
    """Labels belong to a name, so two questions that have none must not come to share one."""
    task = parse(Task, {"name": stem, **given}, what)
    if "name" in given:
        return task
    if task.subject == "name":
        raise InputError(f"{what} needs a `name`: its registry and its labels are stored under it.")
    own = task.definition()
    parts = own.get("options") or own.get("fields") or own.get("questions") or ()
    asked = ascii((task.type, sorted(parts), own.get("question")))
    return task.model_copy(update={"name": f"{stem[:100]}-{hashlib.sha256(asked.encode()).hexdigest()[:8]}"})
