"""A question's options as a table: key, words, and perhaps parent and was."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from razbor.contracts import limits
from razbor.contracts.errors import InputError, LimitError
from razbor.contracts.question import ChoiceQuestion
from razbor.contracts.table import ColumnNames, Table, fold
from razbor.contracts.validation import as_text, parse
from razbor.files.blame import about_file
from razbor.files.columns import listed
from razbor.files.formulas import guard, unguard
from razbor.files.reading import read_table

# A header that went unnoticed would make a flat list of a tree, so any mention of a parent counts.
_PARENT = re.compile(r".*(parent|родител|вышестоящ).*|pid")
_OF_KEY = re.compile(r".*(id|key|code|\bид|код|ключ).*")
_WAS = re.compile(r"was|было|(прежн|стар)(ий|ие|ый|ые) (ключ|код)[иы]?")
# What databases write at the top of a tree.
_NO_PARENT = {"0", "-1", "-", "—", "null", "none", "\\n"}


def read_options(path: Path) -> dict[str, Any]:
    """As a task file would have them. They are checked here, so that an error names this file."""
    table = read_table(path, ColumnNames(subject="option"))
    rows = _rows(table, path)
    with about_file(str(path)):
        options = _options(rows, table.names)
        return parse(ChoiceQuestion, {"options": options}, "The table").options or {}


def options_csv(options: Mapping[str, Mapping[str, str]]) -> str:
    """For Russian Excel, like results."""
    text = io.StringIO()
    rows = ((key, node.get("words", key), node.get("parent", "")) for key, node in options.items())
    csv.writer(text, delimiter=";").writerows(
        [("key", "words", "parent"), *(map(guard, row) for row in rows)]
    )
    return f"\ufeff{text.getvalue()}"


def _rows(table: Table, path: Path) -> list[tuple[int, dict[str, str]]]:
    rows: list[tuple[int, dict[str, str]]] = []
    for record in table.records:
        if record.error is not None:
            raise InputError(f"{path}: Line {record.line}: {record.error}")
        if len(rows) == limits.OPTIONS:
            raise LimitError(f"{path}: There are more options than the limit of {limits.OPTIONS:,}.")
        rows.append((record.line, {column: _text(cell) for column, cell in record.cells.items()}))
    return rows


def _options(rows: list[tuple[int, dict[str, str]]], names: ColumnNames) -> dict[str, dict[str, Any]]:
    columns = dict.fromkeys(column for _, cells in rows for column in cells)
    parent, was = _column(columns, _PARENT), _column(columns, _WAS)
    lines: dict[str, int] = {}
    for line, cells in rows:
        if not (key := cells.get(names.id or names.text or "", "")):
            raise InputError(f"Line {line} has no key. Give it one, or remove the line.")
        if key in lines:
            advice = "Keep one" if names.id else "If both are meant, add a `key` column that tells them apart"
            raise InputError(f"The key {key[:80]!r} is on lines {lines[key]} and {line}. {advice}.")
        lines[key] = line
    by_key = {key: cells for key, (_, cells) in zip(lines, rows, strict=True)}
    parents, between = _parents(by_key, parent), _between_keys(by_key)
    return {
        key: {
            "words": cells.get(names.text or ""),
            "parent": parents[key],
            "was": [former for former in between.split(cells.get(was, "")) if former.strip()],
        }
        for key, cells in by_key.items()
    }


def _parents(rows: Mapping[str, Mapping[str, str]], column: str) -> dict[str, str]:
    """In a database's table they are named by `id`, even where a code is the key."""
    by_id = {own[name]: key for key, own in rows.items() for name in own if fold(name) == "id" and own[name]}
    known = {key: key for key in rows} | (by_id if re.search(r"id\b|\bид\b", fold(column)) else {})
    written = {key: cells.get(column, "") for key, cells in rows.items()}
    return {key: known.get(own, "" if own.lower() in _NO_PARENT else own) for key, own in written.items()}


def _text(cell: object) -> str:
    if isinstance(cell, list):
        return "|".join(map(_text, cell))
    # A column of numbers with empty cells comes from table libraries as floats.
    whole = int(cell) if isinstance(cell, float) and cell.is_integer() else cell
    return "" if cell is None or cell != cell else unguard(str(as_text(whole)).strip())


def _column(columns: Collection[str], header: re.Pattern[str]) -> str:
    """Empty if there is none. Beside a parent's key, its name is only for people."""
    found = [column for column in columns if header.fullmatch(fold(column))]
    found = [column for column in found if _OF_KEY.fullmatch(fold(column))] or found
    if len(found) > 1:
        raise InputError(f"The columns {listed(found)} mean the same. Keep one.")
    return next(iter(found), "")


def _between_keys(keys: Collection[str]) -> re.Pattern[str]:
    """In one `was` cell. A mark that today's keys hold may be part of an old one too."""
    marks = "".join(mark for mark in ",;" if not any(mark in key for key in keys))
    return re.compile(f"[|\n{marks}]")
