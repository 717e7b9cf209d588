"""A process's own index of a registry, kept in step with Postgres by taking up only what has changed."""

from functools import lru_cache

import numpy as np

from razbor.contracts.errors import ModelError
from razbor.contracts.model import ModelRef
from razbor.scoring import models
from razbor.scoring.names.index import NameIndex
from razbor.store.catalog import registry
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database

_PAGE_ENTRIES = 50_000


class _Mirror:
    def __init__(self, task_id: int, model: ModelRef) -> None:
        self.index = NameIndex(models.load_names(model))
        self._task_id = task_id
        self._numbers = np.zeros(0, np.int64)
        self._last_entry = self._removals = 0

    def catch_up(self, database: Database) -> None:
        """The state is read first, so whatever changes meanwhile is taken up next time."""
        with database.transaction() as connection:
            state = registry.state(connection, self._task_id)
            stale = state.removals != self._removals and len(self._numbers)
            kept = np.isin(self._numbers, registry.numbers(connection, self._task_id)) if stale else None
        if kept is not None:
            self.index.keep(kept)
            self._numbers = self._numbers[kept]
        self._removals = state.removals
        while self._last_entry < state.last_entry:
            with database.transaction() as connection:
                page = registry.page(connection, self._task_id, self._last_entry, _PAGE_ENTRIES)
            if not page:
                self._last_entry = state.last_entry
                break
            numbers, keys, names = zip(*page, strict=True)
            self.index.add(keys, names)
            self._numbers, self._last_entry = np.append(self._numbers, numbers), numbers[-1]


@lru_cache(maxsize=32)
def _mirror(database: Database, task_id: int, model: ModelRef) -> _Mirror:
    return _Mirror(task_id, model)


def current_index(database: Database, version: Version) -> NameIndex:
    mirror = _mirror(database, version.task_id, version.model)
    mirror.catch_up(database)
    if not len(mirror.index):
        raise ModelError(
            f"The registry of task {version.task.name!r} is empty. Name its file as `registry` in the task, "
            "or fill it with `razbor registry update`."
        )
    return mirror.index
