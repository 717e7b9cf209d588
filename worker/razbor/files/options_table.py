"""A question's options from a table: key, words, and perhaps parent and was."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from razbor.contracts import limits
from razbor.contracts.errors import InputError, LimitError
from razbor.contracts.table import ColumnNames, fold
from razbor.contracts.validation import as_text
from razbor.files.blame import about_file
from razbor.files.columns import listed
from razbor.files.formulas import guard, unguard
from razbor.files.reading import read_table

_PARENT = {"parent", "parent key", "parent id", "родитель", "код родителя", "ключ родителя"}
_WAS = {"was", "было", "прежний ключ", "прежний код"}


def read_options(path: Path) -> dict[str, dict[str, Any]]:
    """As a task file would have them."""
    table, options, lines = read_table(path, ColumnNames(subject="option")), {}, dict[str, int]()
    for record in table.records:
        with about_file(str(path)):
            if record.error is not None:
                raise InputError(f"Line {record.line}: {record.error}")
            cells = {column: _text(cell) for column, cell in record.cells.items()}
            words = cells.get(table.names.text or "words", "")
            if not (key := cells.get(table.names.id or "key", words if table.names.id is None else "")):
                raise InputError(f"Line {record.line} has no key. Give it one, or remove the line.")
            if (first := lines.setdefault(key, record.line)) != record.line:
                raise InputError(f"The key {key[:80]!r} is on lines {first} and {record.line}. Keep one.")
            if len(lines) > limits.OPTIONS:
                raise LimitError(f"There are more options than the limit of {limits.OPTIONS:,}.")
            options[key] = {"words": words, "parent": _cell(cells, _PARENT), "was": _cell(cells, _WAS)}
    between = re.compile(f"[{''.join(_separators(list(options)))}]")
    return {
        key: node | {"was": [former for former in between.split(node["was"]) if former.strip()]}
        for key, node in options.items()
    }


def options_csv(options: Mapping[str, Mapping[str, str]]) -> str:
    """For Russian Excel, like results."""
    text = io.StringIO()
    rows = ((key, node.get("words", key), node.get("parent", "")) for key, node in options.items())
    csv.writer(text, delimiter=";").writerows(
        [("key", "words", "parent"), *(map(guard, row) for row in rows)]
    )
    return f"\ufeff{text.getvalue()}"


def _text(cell: object) -> str:
    if isinstance(cell, list):
        return "|".join(map(_text, cell))
    # A column of numbers with empty cells comes from table libraries as floats.
    whole = int(cell) if isinstance(cell, float) and cell.is_integer() else cell
    return "" if cell is None or cell != cell else unguard(str(as_text(whole)).strip())


def _cell(cells: dict[str, str], headers: set[str]) -> str:
    columns = [column for column in cells if fold(column) in headers]
    if len(columns) > 1:
        raise InputError(f"The columns {listed(columns)} mean the same. Keep one.")
    return cells[columns[0]] if columns else ""


def _separators(keys: Sequence[str]) -> list[str]:
    """Of the keys in one `was` cell. A mark that today's keys hold may be part of an old one too."""
    return ["|", "\n", *(mark for mark in ",;" if not any(mark in key for key in keys))]
