"""Reading a name, which a table may spread over several columns."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from razbor.contracts import limits
from razbor.contracts.errors import InputError
from razbor.contracts.row import Row
from razbor.contracts.table import ColumnNames, fold
from razbor.files.columns import NAME_PARTS
from razbor.kinds.reader import RowReader
from razbor.scoring.names.words import words_of


class NameReader(RowReader):
    def text_columns(self, cells: Mapping[str, Any], names: ColumnNames) -> tuple[str, ...]:
        usual = (
            ("name",) if "name" in cells and names.text not in cells else super().text_columns(cells, names)
        )
        return name_columns(tuple(cells), next(iter(usual), None))

    def parse(self, row: Row) -> None:
        if len(row.text) > limits.NAME_CHARACTERS or len(words := words_of(row.text)) > limits.NAME_WORDS:
            raise InputError(
                f"name: longer than the limit of {limits.NAME_CHARACTERS} characters or {limits.NAME_WORDS} words"
            )
        if not words:
            raise InputError("name: empty")


@lru_cache(maxsize=64)
def name_columns(columns: tuple[str, ...], found: str | None) -> tuple[str, ...]:
    """Surname, given name and patronymic, if a surname has a column and `found` is no more than one of them."""
    parts = [[column for column in columns if fold(str(column)) in headers] for headers in NAME_PARTS]
    joined = tuple(column for part in parts for column in part)
    if parts[0] and found in (None, *joined):
        return joined
    return () if found is None else (found,)
