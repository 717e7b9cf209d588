"""Tasks and labels for training and comparing: from files, or from the store, which is opened only if needed."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import cycle
from typing import TYPE_CHECKING

from razbor.client.definitions import RowsLike, TaskLike, registry_table, table_from, task_from
from razbor.client.session import Session
from razbor.contracts.errors import InputError
from razbor.contracts.settings import Settings
from razbor.contracts.task import Task
from razbor.labels.fairness import Label
from razbor.pipeline.learning import examples
from razbor.pipeline.tasks import versions as tasks
from razbor.store.database import Database
from razbor.training.labelled import Labelled
from razbor.training.names import labels as spellings
from razbor.training.watcher import Watcher

if TYPE_CHECKING:
    from razbor.training.names.spellings import Spellings


class Sources:
    def __init__(self, settings: Settings, watcher: Watcher, skip_unknown: bool, held: ExitStack) -> None:
        self._settings, self._say, self._skip_unknown, self._held = settings, watcher.say, skip_unknown, held
        self._stored: set[str] = set()

    @cached_property
    def _database(self) -> Database:
        session = Session(self._settings, own_workers=False, migrate=False)
        self._held.callback(session.close)
        return session.database

    def task(self, task: TaskLike) -> Task:
        given = task_from(task)
        if isinstance(given, Task):
            return given
        self._stored.add(given)
        version = tasks.stored(self._database, given)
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
        examples.check_tasks(given, wanted)
        read = []
        for task in by_name.values():
            own = [rows for rows, owner in zip(labels, cycle(given)) if owner == task]
            for name, found in zip(task.asked, self._labels(task, own, stored=not labels), strict=True):
                read.append(examples.labelled(task, name, found, wanted))
                if unusable := len(found) - len(read[-1].examples):
                    self._say(
                        f"{read[-1].task}: {unusable:,} rows are left out, since their answer is none of the options."
                    )
        return read

    def _labels(self, task: Task, labels: Sequence[RowsLike], *, stored: bool) -> list[list[Label]]:
        if stored:
            return tasks.stored_labels(self._database, task.name)
        tables = [table_from(rows, task.column_names, labelled=True) for rows in labels]
        found, accounts = examples.file_labels(task, tables, skip_unknown=self._skip_unknown)
        for account in accounts:
            if account.skipped:
                self._say(f"{task.name}: {account.skipped:,} rows are skipped: {'; '.join(account.faults)}")
        return found

    def spellings(self, task: Task, labels: Sequence[RowsLike]) -> "list[Spellings]":
        if not labels:
            stored = [(label, label.answer) for label in tasks.stored_labels(self._database, task.name)[0]]
            known = spellings.stored_names(self._database, task.name, stored)
            return spellings.spellings(
                [label for label in stored if label[1] in known], known, skip_unknown=True
            )
        found, skipped = spellings.labels_in([table_from(rows, "name", labelled=True) for rows in labels])
        if skipped:
            self._say(f"{task.name}: {skipped:,} rows are skipped, since they have no name that can be read.")
        names: dict[str, list[str]] = {}
        if task.registry_file is not None:
            names = spellings.names_in(registry_table(task.registry_file))
        elif task.name in self._stored:
            names = spellings.stored_names(self._database, task.name, found)
        return spellings.spellings(found, names, skip_unknown=self._skip_unknown)


@contextmanager
def open_sources(settings: Settings, watcher: Watcher, skip_unknown: bool) -> Iterator[Sources]:
    """The private servers, if they were needed, are let go before the long part begins."""
    with ExitStack() as held:
        yield Sources(settings, watcher, skip_unknown, held)
