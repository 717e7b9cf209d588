"""The registries of `match` tasks."""

from collections.abc import Sequence

from razbor.client.definitions import Definitions, RowsLike, TaskLike, given_from
from razbor.client.session import Session
from razbor.contracts.registry import Entry, RegistryChange, RegistryQuery
from razbor.contracts.task import Task
from razbor.contracts.validation import parse, storable
from razbor.kinds.match import registry


class Registry:
    """Workers take a change up before their next claim. Rows already decided stay as they are."""

    def __init__(self, session: Session, definitions: Definitions) -> None:
        self._database = session.database
        self._definitions = definitions

    def update(self, task: TaskLike, rows: RowsLike, *, replace: bool = False) -> RegistryChange:
        """Give each id in the rows exactly its spellings there. `replace` also removes every other id."""
        given = given_from(task)
        # These rows may be meant to mend the task's own file, so a fault in that must not stop them.
        version = self._definitions.version(
            given.model_copy(update={"registry": None})
            if isinstance(given, Task) and given.registry_file
            else given
        )
        table = self._definitions.table(version.task, rows)
        change = registry.update(self._database, version, table, replace=replace)
        self._definitions.publish(given, version)
        return change

    def remove(self, task: TaskLike, ids: Sequence[str] | str) -> RegistryChange:
        keys = [storable(str(key)) for key in ([ids] if isinstance(ids, str) else ids)]
        return registry.remove(self._database, self._definitions.stored(task), keys)

    def search(self, task: TaskLike, words: str, limit: int = 10) -> list[Entry]:
        """By the beginnings of words in any column. To find a name by its sound, submit it."""
        query = parse(RegistryQuery, {"words": words, "limit": limit}, "The search")
        return registry.search(self._database, self._definitions.stored(task), query)
