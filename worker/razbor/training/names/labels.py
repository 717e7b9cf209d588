"""A `match` task's labels as pairs of spellings, which is what its encoder trains on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from razbor.contracts.errors import InputError
from razbor.contracts.options import NONE
from razbor.contracts.row import Context
from razbor.contracts.table import Table
from razbor.kinds import intake
from razbor.kinds.match.answers import RegistryId
from razbor.kinds.match.reader import NameReader
from razbor.kinds.match.registry import read_entries
from razbor.labels.facts import text_digest
from razbor.scoring.names.words import words_of
from razbor.store.catalog import registry, tasks
from razbor.store.database import Database
from razbor.training.names.spellings import Spellings

NameLabels = Sequence[tuple[Context, str]]
_SHOWN = 10


def labels_in(tables: Iterable[Table]) -> tuple[NameLabels, int]:
    """Every row counts, since one name may have several right spellings. Also returns how many could not be read."""
    reader, found, skipped = NameReader(), [], 0
    for table in tables:
        for record in table.records:
            try:
                row, given = (
                    intake.checked(reader, record, table.names),
                    intake.given_label(record.cells, table.names),
                )
            except InputError:
                skipped += 1
                continue
            if answer := RegistryId().parse(given or "", None):
                found.append((row, answer))
    return found, skipped


def names_in(table: Table) -> dict[str, list[str]]:
    names = defaultdict(list)
    for entry in read_entries(table):
        names[entry.key].append(entry.name)
    return names


def stored_names(database: Database, name: str, labels: NameLabels) -> dict[str, list[str]]:
    with database.transaction() as connection:
        task_id = tasks.current(connection, name).task_id
        return {
            own.id: own.names for own in registry.entries(connection, task_id, [key for _, key in labels])
        }


def spellings(
    labels: NameLabels, names: Mapping[str, Sequence[str]], *, skip_unknown: bool
) -> list[Spellings]:
    """A label is an id among `names`, or else itself the other spelling. One word with a digit must be an id."""
    pairs, unknown = [], []
    for row, answer in labels:
        if answer in names:
            pairs += [Spellings(text_digest(row), row.text, name) for name in names[answer]]
        elif " " not in answer and any(map(str.isdigit, answer)):
            unknown.append(answer)
        elif answer != NONE and words_of(answer):
            pairs.append(Spellings(text_digest(row), row.text, answer))
    if unknown and not skip_unknown:
        raise InputError(
            f"{len(unknown):,} labels are neither a name nor an id in the registry: {', '.join(unknown[:_SHOWN])}. "
            "Correct them, or leave them out with --skip-unknown."
        )
    return pairs
