"""Results as CSV for Russian Excel, or as TSV for programs."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from razbor.files.formulas import guard
from razbor.files.json_writing import as_text
from razbor.files.layout import ExportRow, Layout


def write_csv(
    path: Path, layout: Layout, results: Iterable[ExportRow], *, separator: str, point: str
) -> None:
    """Lines are joined here, not by `csv.writer`, which takes most of the time on long rows of numbers."""

    def cell(value: Any) -> str:
        if value is None:
            return ""
        if isinstance(value, float):
            return repr(value).replace(".", point)
        text = guard(as_text(value))
        if '"' in text or separator in text or "," in text or "\n" in text or "\r" in text:
            return '"' + text.replace('"', '""') + '"'
        return text

    def numbers(values: list[float | None]) -> str:
        text = orjson.dumps(values)[1:-1].decode()
        return text.replace("null", "").replace(",", separator).replace(".", point)

    in_numbers = layout.probability_columns != ["probabilities"]
    # Without a byte-order mark Excel takes the file for Windows-1251.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        file.write(separator.join(map(cell, layout.header)) + "\r\n")
        for before, probabilities, after in layout.parts(results):
            middle = numbers(probabilities) if in_numbers else cell(probabilities[0])
            file.write(separator.join([*map(cell, before), middle, *map(cell, after)]) + "\r\n")
