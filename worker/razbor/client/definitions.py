"""A task, from any of the forms in which a caller can give one."""

import hashlib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from razbor.contracts.task import Task
from razbor.contracts.validation import parse

TaskLike = Task | Mapping[str, Any] | PathLike[str] | str
"""A definition, the path of a task file as a `Path`, or the name of a stored task."""


def task_from(task: TaskLike) -> Task | str:
    if isinstance(task, Task | str):
        return task
    if isinstance(task, Mapping):
        return _named(task, "quick", "The task")
    from razbor.files.task_file import read_task_file

    path = Path(task)
    given = read_task_file(path)
    model = given.get("model")
    # A folder named in a task file is looked for beside that file.
    if isinstance(model, str) and (path.parent / model).is_dir():
        given["model"] = str((path.parent / model).absolute())
    return _named(given, path.stem, f"The task in {path}")


def _named(given: Mapping[str, Any], stem: str, what: str) -> Task:
    """Labels belong to a name, so two questions that have none must not come to share one."""
    task = parse(Task, {"name": stem, **given}, what)
    if "name" in given:
        return task
    asked = ascii((task.type, sorted(task.options or ()), task.question))
    return task.model_copy(update={"name": f"{stem[:100]}-{hashlib.sha256(asked.encode()).hexdigest()[:8]}"})
