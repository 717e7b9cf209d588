"""From the records that a producer sent to checked rows."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_json

from razbor.contracts import limits
from razbor.contracts.errors import InputError, LimitError
from razbor.contracts.row import Row
from razbor.contracts.table import ColumnNames, Record, Table
from razbor.contracts.validation import explain, storable
from razbor.files.nesting import too_deep

Rows = Table | Iterable[Mapping[str, Any] | str]

_TEXT_NAMES = ("text", "context", "input")


def table_of(rows: Rows) -> Table:
    """Rows given in memory: texts, or mappings with the usual field names."""
    if isinstance(rows, Table):
        return rows
    if isinstance(rows, str | bytes | Mapping):
        raise InputError("Rows are a list of texts or of mappings. Put a single row in a list.")
    return Table((_record(number, row) for number, row in enumerate(rows, start=1)), ColumnNames())


def _record(number: int, row: object) -> Record:
    return Record(number, row if isinstance(row, Mapping) else {"text": row})


def text_of(cells: Mapping[str, Any], names: ColumnNames) -> Any:
    if names.text is not None and names.text in cells:
        return cells[names.text]
    return next((cells[name] for name in _TEXT_NAMES if name in cells), None)


def id_of(cells: Mapping[str, Any], names: ColumnNames) -> Any:
    return cells.get(names.id or "id")


def row_of(record: Record, names: ColumnNames, own_fields: Iterable[str]) -> Row:
    """Raises InputError with the cause alone; the caller adds the line."""
    if record.error is not None:
        raise InputError(record.error)
    fields = {"id": id_of(record.cells, names), "text": text_of(record.cells, names)}
    for field in own_fields:
        fields[field] = record.cells.get(getattr(names, field) or field)
    try:
        return Row.model_validate(fields)
    except ValidationError as error:
        raise InputError(explain(error)) from None


def cells_json(record: Record) -> str:
    """The record as it will be stored and given back."""
    try:
        encoded = to_json(record.cells, inf_nan_mode="null", fallback=str).decode()
    except PydanticSerializationError:
        encoded = _repaired(record)
    # A file's reader has checked these already; rows from a program have not been.
    if len(encoded) > limits.ROW_BYTES:
        raise LimitError(f"Row {record.line} is larger than the limit of {limits.ROW_BYTES:,} bytes.")
    if encoded.count("{") + encoded.count("[") > limits.NESTING and too_deep(record.cells):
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
