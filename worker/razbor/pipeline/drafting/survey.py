"""What an export's columns hold: the texts, the labels, and other values that repeat."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from razbor.contracts import limits
from razbor.contracts.errors import InputError
from razbor.contracts.table import ColumnNames, Record, Table, fold
from razbor.files.columns import column_named, listed
from razbor.files.layout import is_outcome, is_output
from razbor.kinds.intake import cell_text
from razbor.kinds.options.spellings import bare, means_blank

_LABEL_HEADER = re.compile(
    r"катег|\b(под)?тем(а|ы|атик)|рубрик|раздел|класс|метк|исполнител|ответствен|причин|\b(тип|вид)\b"
    r"|label|answer|categ|theme|topic|class|intent|reason|executor|department|\btype\b"
)
_DATE = re.compile(r"\d{1,4}[-./]\d\d[-./]\d{2,4}([ T].*)?")
_LEAST_FILLED = 0.2
_EXAMPLES = 3


@dataclass(frozen=True)
class Export:
    """A table held whole, since it is looked through many times."""

    records: list[Record]
    names: ColumnNames
    columns: list[str]

    @classmethod
    def of(cls, table: Table) -> Self:
        records = list(table.records)
        if not any(record.error is None for record in records):
            cause = f" Line {records[0].line}: {records[0].error}" if records else ""
            raise InputError(f"The file has no rows that can be read.{cause}")
        columns = dict.fromkeys([*table.columns, *(column for own in records for column in own.cells)])
        return cls(records, table.names, list(columns))

    def readable(self) -> Self:
        return replace(self, records=[record for record in self.records if record.error is None])

    def cells(self, column: str) -> list[str]:
        texts = (cell_text(own.cells.get(column)) for own in self.records)
        return ["" if means_blank(text) else text for text in texts]

    def label_columns(self, asked: Sequence[str]) -> list[str]:
        """In the file's order, so that the order of asking changes nothing."""
        found = {header: column_named(header, self.columns) for header in asked}
        for header, column in found.items():
            if column is None:
                raise InputError(f"There is no column {header!r}. The columns are: {listed(self.columns)}.")
            if column == self.names.text:
                raise InputError(f"The column {column!r} holds the texts. Name another with --text-column.")
        return [column for column in self.columns if column in found.values()]


@dataclass(frozen=True)
class Categories:
    """A column whose values repeat."""

    column: str
    values: int
    filled: float
    commonest: list[str]

    @property
    def named_like_labels(self) -> bool:
        return _LABEL_HEADER.search(fold(self.column)) is not None


def category_columns(export: Export) -> list[Categories]:
    """Those that are named like labels come first."""
    found, ours = [], is_output(export.columns)
    for column in export.columns:
        if column in export.names.parts.values() or (ours and is_outcome(column) and column != "answer"):
            continue
        counts = Counter(filter(None, export.cells(column)))
        rows, values = counts.total(), len(set(map(bare, counts)))
        commonest = [value for value, _ in counts.most_common(_EXAMPLES)]
        own = Categories(column, values, rows / len(export.records), commonest)
        repeats = own.named_like_labels or (values <= rows / 2 and not all(map(_DATE.fullmatch, counts)))
        if repeats and 2 <= values <= limits.OPTIONS and own.filled >= _LEAST_FILLED:
            found.append(own)
    return sorted(found, key=lambda own: not own.named_like_labels)
