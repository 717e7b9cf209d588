"""Results as JSON Lines or a JSON array."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import orjson

from razbor.files.layout import BRANCH, FORM_FIELDS, OUTCOME_FIELDS, ExportRow, Layout, input_names


def write_jsonl(path: Path, layout: Layout, results: Iterable[ExportRow]) -> None:
    with path.open("wb") as file:
        file.writelines(row + b"\n" for row in _objects(layout, results))


def write_json(path: Path, layout: Layout, results: Iterable[ExportRow]) -> None:
    with path.open("wb") as file:
        file.write(b"[")
        file.writelines((b",\n" if i else b"\n") + row for i, row in enumerate(_objects(layout, results)))
        file.write(b"\n]\n")


def json_line(cells: Mapping[str, Any], outcome: Mapping[str, Any]) -> bytes:
    """One row of JSON Lines, with its line end."""
    reserved = FORM_FIELDS if "questions" in outcome else OUTCOME_FIELDS
    if BRANCH in outcome:
        reserved |= {BRANCH}
    if not reserved.isdisjoint(cells):
        cells = dict(zip(input_names(cells, reserved).values(), cells.values(), strict=True))
    return _encoded({**cells, **outcome}) + b"\n"


def as_text(value: Any) -> str:
    """A value for a cell that can hold only text."""
    return value if isinstance(value, str) else _encoded(value).decode()


def _objects(layout: Layout, results: Iterable[ExportRow]) -> Iterator[bytes]:
    reserved = layout.reserved
    names = input_names(layout.columns, reserved)
    for cells, outcome in results:
        if not reserved.isdisjoint(cells):
            cells = {names[column]: value for column, value in cells.items()}
        yield _encoded({**cells, **outcome})


def _encoded(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        # orjson refuses lone surrogates and integers past 64 bits, both of which JSON can hold.
        return json.dumps(value, separators=(",", ":")).encode()
