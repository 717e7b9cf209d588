"""From the records that a producer sent to checked rows."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_json

from razbor.contracts import limits
from razbor.contracts.errors import InputError, LimitError
from razbor.contracts.nesting import too_deep
from razbor.contracts.result import Answer
from razbor.contracts.row import Clues, Parsed, Row
from razbor.contracts.table import ColumnNames, Record, Table
from razbor.contracts.validation import as_text, explain, storable
from razbor.kinds.reader import RowReader

Rows = Table | Iterable[Mapping[str, Any] | str]


class Checked(NamedTuple):
    id: str | None
    text: str
    question: str | None = None
    options: dict[str, str] | None = None
    parsed: Parsed | None = None
    clues: Clues | None = None


def table_of(rows: Rows) -> Table:
    """Rows given in memory: texts, or mappings with the usual field names."""
    if isinstance(rows, Table):
        return rows
    if isinstance(rows, str | bytes | Mapping):
        raise InputError("Rows are a list of texts or of mappings. Put a single row in a list.")
    return Table((_record(number, row) for number, row in enumerate(rows, start=1)), ColumnNames())


def _record(number: int, row: object) -> Record:
    return Record(number, row if isinstance(row, Mapping) else {"text": row})


def text_of(reader: RowReader, cells: Mapping[str, Any], names: ColumnNames) -> Any:
    columns = reader.text_columns(cells, names)
    if len(columns) == 1:
        return cells[columns[0]]
    return " ".join(text for column in columns if isinstance(text := as_text(cells[column]), str))


def id_of(cells: Mapping[str, Any], names: ColumnNames) -> Any:
    return cells.get(names.id or "id")


def checked(reader: RowReader, record: Record, names: ColumnNames) -> Checked:
    """Raises InputError with the cause alone; the caller adds the line."""
    if record.error is not None:
        raise InputError(record.error)
    cells = record.cells
    fields = {"id": id_of(cells, names), "text": text_of(reader, cells, names)}
    for field in reader.own_fields:
        fields[field] = cells.get(getattr(names, field) or field)
    try:
        row = Row.model_validate(fields)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    return Checked(row.id, row.text, row.question, row.options, reader.parse(row), reader.clues(cells))


def label_column(columns: Collection[str], names: ColumnNames) -> str:
    return names.label or ("label" if "label" in columns else "answer")


def given_label(cells: Mapping[str, Any], names: ColumnNames) -> Answer | None:
    """Of a task with one question."""
    column = label_column(cells, names)
    given, listed = cells.get(column), cells.get(names.options or "options")
    # Ru-Jev's lines give the answer as an index into their options.
    if column == "answer" and type(given) is int and isinstance(listed, list):
        if not 0 <= given < len(listed):
            raise InputError(f"the answer {given} is not an index into its {len(listed)} options")
        given = listed[given]
    return as_label(given)


def as_label(given: object) -> Answer | None:
    """None if the cell is empty."""
    if given != given:  # A table library's NaN.
        return None
    if isinstance(given, dict):
        return {str(as_text(name)): value for name, value in given.items()}
    given = as_text(given)
    if given is not None and not isinstance(given, str):
        raise InputError("the label is not a text")
    return (given or "").strip() or None


def cell_text(cell: object) -> str:
    """Empty if the cell is. A list is written as a spreadsheet would have it."""
    if isinstance(cell, list):
        return "; ".join(filter(None, map(cell_text, cell)))
    return "" if cell is None or cell != cell else str(as_text(cell)).strip()


def cells_json(record: Record) -> str:
    """The record as it will be stored and given back."""
    try:
        encoded = to_json(record.cells, inf_nan_mode="null", fallback=str).decode()
    except PydanticSerializationError:
        encoded = _repaired(record)
    if len(encoded) > limits.ROW_BYTES:
        raise LimitError(f"Row {record.line} is larger than the limit of {limits.ROW_BYTES:,} bytes.")
    may_be_deep = not record.shallow and encoded.count("{") + encoded.count("[") > limits.NESTING
    if may_be_deep and too_deep(record.cells):
        raise _nesting_error(record)
    return encoded


def _repaired(record: Record) -> str:
    """Lone surrogates are the one thing in a cell that has no JSON in UTF-8."""
    if too_deep(record.cells):
        raise _nesting_error(record)
    cells = json.loads(storable(json.dumps(dict(record.cells), ensure_ascii=False, default=str)))
    return to_json(cells, inf_nan_mode="null").decode()


def _nesting_error(record: Record) -> LimitError:
    return LimitError(f"Row {record.line} is nested deeper than the limit of {limits.NESTING} levels.")
