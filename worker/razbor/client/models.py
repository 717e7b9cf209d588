"""Training and comparing models, in this process. Only a stored task, or stored labels, need the database."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import cycle
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from razbor.client.definitions import RowsLike, TaskLike, registry_table, table_from, task_from
from razbor.client.session import Session
from razbor.contracts.comparison import Comparison
from razbor.contracts.errors import InputError
from razbor.contracts.settings import Settings
from razbor.contracts.task import Task
from razbor.contracts.training import Recipe, Trained
from razbor.kinds import kind_of
from razbor.pipeline import labelled, spellings, tasks
from razbor.store.database import Database
from razbor.training.labelled import Labelled
from razbor.training.watcher import SILENT, Watcher

if TYPE_CHECKING:
    from razbor.store.labels import Label, NewLabel
    from razbor.training.names.spellings import Spellings


def train(
    task: TaskLike | list[TaskLike],
    *labels: RowsLike,
    output: str | PathLike[str],
    base: str | None = None,
    recipe: Recipe | None = None,
    wordings: Sequence[str] = (),
    skip_unknown: bool = False,
    settings: Settings | None = None,
    watcher: Watcher = SILENT,
) -> Trained:
    """Train a checkpoint on the labelled rows or, with none, on the stored labels. Called again, it resumes.

    For a mixture, give a list of tasks, and one set of rows for each.
    """
    settings, recipe = settings or Settings.load(), recipe or Recipe()
    with _sources(settings, watcher, skip_unknown) as sources:
        given = [sources.task(one) for one in (task if isinstance(task, list) else [task])]
        if labels and len(given) not in (1, len(labels)):
            raise InputError("Give one task for all the labelled files, or one for each, in their order.")
        built_in = kind_of(given[0]).built_in
        by_spelling = kind_of(given[0]).subject == "name" and len(given) == 1
        pairs = sources.spellings(given[0], labels) if by_spelling else []
        examples = [] if by_spelling else sources.labelled(given, labels, wordings)
    if by_spelling:
        from razbor.training.names.train import train_names

        return train_names(
            pairs, base or given[0].model or str(built_in), Path(output), recipe, settings, watcher
        )
    if base is None:
        raise InputError("Name the model to start from with --base.")
    from razbor.training.train import train as fine_tune

    return fine_tune(examples, base, Path(output), recipe, settings, watcher)


def compare(
    task: TaskLike,
    *labels: RowsLike,
    models: Sequence[str] = (),
    wordings: Sequence[str] = (),
    rows: int | None = None,
    skip_unknown: bool = False,
    settings: Settings | None = None,
    watcher: Watcher = SILENT,
) -> Comparison:
    """Judge models, by default the task's, and wordings on the same rows; on a fixed sample of `rows` if given."""
    from razbor.training.compare import compare as judge

    settings = settings or Settings.load()
    with _sources(settings, watcher, skip_unknown) as sources:
        defined = sources.task(task)
        (examples,) = sources.labelled([defined], labels, wordings)
    return judge(examples, models or [defined.model or settings.model], rows, settings, watcher)


def definition(task: TaskLike, settings: Settings) -> Task:
    with _sources(settings, SILENT, skip_unknown=False) as sources:
        return sources.task(task)


class _Sources:
    def __init__(self, settings: Settings, watcher: Watcher, skip_unknown: bool, held: ExitStack) -> None:
        self._settings, self._say, self._skip_unknown, self._held = settings, watcher.say, skip_unknown, held

    @cached_property
    def _database(self) -> Database:
        session = Session(self._settings, own_workers=False, migrate=False)
        self._held.callback(session.close)
        return session.database

    def task(self, task: TaskLike) -> Task:
        given = task_from(task)
        if isinstance(given, Task):
            return given
        version = tasks.version_of(self._database, given, self._settings.model)
        return (
            version.task
            if version.task.model is None
            else version.task.model_copy(update={"model": str(version.model)})
        )

    def labelled(
        self, given: Sequence[Task], labels: Sequence[RowsLike], wanted: Sequence[str]
    ) -> list[Labelled]:
        """A task that is given for several sets of rows is one task."""
        by_name = {task.name: task for task in given}
        if clashing := [task.name for task in given if task != by_name[task.name]]:
            raise InputError(f"Two different tasks are named {clashing[0]!r}. Rename one.")
        labelled.check_tasks(given, wanted)
        read = []
        for task in by_name.values():
            found: Sequence[Label | NewLabel]
            if labels:
                own = [
                    table_from(rows, "text", labelled=True)
                    for rows, owner in zip(labels, cycle(given))
                    if owner == task
                ]
                found, accounts = labelled.file_labels(task, own, skip_unknown=self._skip_unknown)
                for account in accounts:
                    if account.skipped:
                        self._say(
                            f"{task.name}: {account.skipped:,} rows are skipped: {'; '.join(account.faults)}"
                        )
            else:
                found = tasks.stored_labels(self._database, task.name)
            read.append(labelled.labelled(task, found, wanted))
            if unusable := len(found) - len(read[-1].examples):
                self._say(
                    f"{task.name}: {unusable:,} rows are left out, since their answer is none of the options."
                )
        return read

    def spellings(self, task: Task, labels: Sequence[RowsLike]) -> "list[Spellings]":
        found, skipped = spellings.labels_in(
            task, [table_from(rows, "name", labelled=True) for rows in labels]
        )
        if not labels:
            found = [(label, label.answer) for label in tasks.stored_labels(self._database, task.name)]
        if skipped:
            self._say(f"{task.name}: {skipped:,} rows are skipped, since they have no name that can be read.")
        if task.registry is not None and labels:
            names = spellings.names_in(task, registry_table(task.registry))
        else:
            names = (
                spellings.stored_names(self._database, task.name, found) if "_database" in vars(self) else {}
            )
        return spellings.spellings(found, names, skip_unknown=self._skip_unknown or not labels)


@contextmanager
def _sources(settings: Settings, watcher: Watcher, skip_unknown: bool) -> Iterator[_Sources]:
    """The private servers, if they were needed, are let go before the long part begins."""
    with ExitStack() as held:
        yield _Sources(settings, watcher, skip_unknown, held)
