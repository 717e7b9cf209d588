"""Filling, changing and searching the registry of a `match` task."""

from collections.abc import Iterator, Sequence

from anyascii import anyascii

from razbor.contracts.errors import InputError, NotFoundError
from razbor.contracts.options import NONE_WORDS
from razbor.contracts.registry import Entry, RegistryChange, RegistryQuery
from razbor.contracts.table import Record, Table
from razbor.contracts.task import MatchTask
from razbor.contracts.validation import as_text
from razbor.kinds import intake
from razbor.kinds.match.answers import RegistryId
from razbor.kinds.match.reader import NameReader
from razbor.scoring.names.words import words_of
from razbor.store.catalog import registry
from razbor.store.catalog.registry import NewEntry
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database

_READER = NameReader()
_FAULTS_SHOWN = 10
_SEARCHED_CHARACTERS = 500


def update(
    database: Database, version: Version, table: Table, *, replace: bool = False, digest: str | None = None
) -> RegistryChange:
    """All or nothing: with one of two namesakes left out, the other would be matched with confidence."""
    _check_type(version)
    entries = read_entries(table)
    with database.transaction() as connection:
        registry.lock(connection, version.task_id)
        added, changed, removed = registry.merge(
            connection, version.task_id, entries, replace=replace, digest=digest
        )
        total = registry.size(connection, version.task_id)
    return RegistryChange(added=added, changed=changed, removed=removed, total=total)


def has_file(database: Database, version: Version, digest: str) -> bool:
    with database.transaction() as connection:
        return registry.file_digest(connection, version.task_id) == digest


def remove(database: Database, version: Version, keys: Sequence[str]) -> RegistryChange:
    _check_type(version)
    with database.transaction() as connection:
        registry.lock(connection, version.task_id)
        if unknown := RegistryId().unknown(connection, version.task_id, keys):
            raise NotFoundError(f"The registry has no id {min(unknown)!r}, so nothing was removed.")
        removed = registry.remove(connection, version.task_id, keys)
        return RegistryChange(removed=removed, total=registry.size(connection, version.task_id))


def search(database: Database, version: Version, query: RegistryQuery) -> list[Entry]:
    _check_type(version)
    beginnings = [(word, *_latin(word)) for word in words_of(query.words)]
    if not beginnings:
        return []
    with database.transaction() as connection:
        keys = registry.search(connection, version.task_id, beginnings, query.limit)
        return registry.entries(connection, version.task_id, keys)


def read_entries(table: Table) -> Iterator[NewEntry]:
    faults, rows = [], 0
    for record in table.records:
        rows += 1
        try:
            yield _entry(table, record)
        except InputError as error:
            faults.append(f"\n  line {record.line}: {error}")
            if len(faults) == _FAULTS_SHOWN:
                break
    if faults:
        raise InputError(f"The registry was not changed. Correct these rows:{''.join(faults)}")
    if not rows:
        raise InputError("The registry was not changed: there are no rows to put into it.")


def _entry(table: Table, record: Record) -> NewEntry:
    row = intake.checked(_READER, record, table.names)
    if row.id is None:
        raise InputError("no id: each row needs one, in the column `id` or the one given as the id column")
    if row.id.casefold() in NONE_WORDS:
        raise InputError(
            f"the id `{row.id}` is taken: it is the answer for a name that is not in the registry"
        )
    used = (table.names.id or "id", *_READER.text_columns(record.cells, table.names))
    others = {column: cell for column, cell in record.cells.items() if column not in used}
    texts = [text for cell in others.values() if isinstance(text := as_text(cell), str)]
    words = words_of(" ".join([row.text, row.id, *texts])[:_SEARCHED_CHARACTERS])
    words += [latin for word in words if not word.isascii() for latin in _latin(word)]
    cells = intake.cells_json(Record(record.line, others))
    return NewEntry(row.id, " ".join(row.text.split()), cells, " ".join(words))


def _latin(word: str) -> list[str]:
    """So that a search typed in one script has a chance in another."""
    plain = "".join(filter(str.isalnum, anyascii(word))).lower()
    return [plain] if plain else []


def _check_type(version: Version) -> None:
    if not isinstance(version.task, MatchTask):
        raise InputError(
            f"Task {version.task.name!r} has no registry: its type is {version.task.type}, not match."
        )
