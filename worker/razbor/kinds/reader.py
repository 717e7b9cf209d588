"""What a task reads of a row's cells."""

from collections.abc import Collection, Mapping
from typing import Any

from razbor.contracts.errors import InputError
from razbor.contracts.row import Clues, Parsed, Row
from razbor.contracts.table import ColumnNames


class RowReader:
    own_fields: tuple[str, ...] = ()
    """The fields of a `Row`, beside its id and its text, that the task reads."""

    def text_columns(self, cells: Mapping[str, Any], names: ColumnNames) -> tuple[str, ...]:
        """The cells that make a row's text. A program's rows have no header to have been looked through."""
        for column in (names.text, "text", "context", "input"):
            if column is not None and column in cells:
                return (column,)
        return ()

    def parse(self, row: Row) -> Parsed | None:
        """Check a row, and return what must be stored of it beside its text, question and options."""
        if not row.text:
            raise InputError("text: empty")
        return None

    def check_columns(self, columns: Collection[str]) -> None:
        """Refuse a table that lacks a column which the task `reads`."""

    def clues(self, cells: Mapping[str, Any]) -> Clues | None:
        return None

    def trains_only(self, cells: Mapping[str, Any]) -> bool:
        """Whether a labelled row says of itself that it is no sample of the flow."""
        return False

    def for_people(self, cells: dict[str, Any]) -> dict[str, Any]:
        """A row's cells without those that only a machine can read."""
        return cells
