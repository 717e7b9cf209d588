"""CSV and TSV, with any of the usual separators."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from razbor.contracts import limits
from razbor.contracts.errors import InputError
from razbor.contracts.table import ColumnNames, Table
from razbor.files import decoding, grid
from razbor.files.formulas import unguard
from razbor.files.layout import AFTER_PROBABILITIES

# A file of one column has no separator, and nothing makes its author quote a comma.
_NO_SEPARATOR = "\udffe"
_SEPARATORS = ",;\t|"
_HEAD_LINES = 1_000
_BAD_QUOTE = 'A quote is not closed, or stands alone inside a quoted cell. Close it, or double it ("").'

csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_BYTES + 1))


def read_csv(path: Path, names: ColumnNames, *, labelled: bool) -> Table:
    head = _head_lines(path)
    guesses = [
        (grid.find_header(grid.head_of(_rows(head, separator)), names, labelled=labelled), separator)
        for separator in _SEPARATORS
    ]
    header, separator = max(guesses, key=lambda guess: (*guess[0][:3], len(guess[0].cells)))
    width = len(header.cells)
    # In `id, text, label` the space belongs to the separator.
    spaced = width > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
    rows = _rows(_lines(path), separator if width > 1 else _NO_SEPARATOR, width, spaced=spaced)
    if tuple(header.cells[-len(AFTER_PROBABILITIES) :]) == AFTER_PROBABILITIES:
        # Only in our own export is a leading apostrophe known to be no part of the text.
        rows = ((line, [unguard(cell) for cell in cells], error) for line, cells, error in rows)
    return grid.table_from(rows, names, labelled=labelled, ragged=False)


def _lines(path: Path) -> Iterator[str]:
    with decoding.open_text(path, newline="") as file:
        yield from decoding.lines(file)


def _head_lines(path: Path) -> list[str]:
    head, size = [], 0
    for line in islice(_lines(path), _HEAD_LINES):
        head.append(line)
        size += len(line)
        if size > limits.ROW_BYTES:
            break
    return head


class _Feed:
    """Lines for the parser. It keeps those of the current row, so that they can be read again."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self._again: deque[str] = deque()
        self._allowance = 4 * limits.ROW_BYTES
        self._size = 0
        self.row: list[str] = []

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        if not self.row:
            self._size = 0
        elif self._size > limits.ROW_BYTES:
            raise csv.Error
        if self._again:
            line = self._again.popleft()
        else:
            line = next(self._lines)
            self._allowance += 4 * len(line)
        self._size += len(line)
        self.row.append(line)
        return line

    def keep_first_line(self, number: int) -> None:
        # Without an allowance, a file in which every line opens a quote would take quadratic time.
        self._allowance -= self._size
        if self._allowance < 0:
            raise InputError(f"Quotes are broken throughout, near line {number}. Export the file again.")
        self._again.extendleft(reversed(self.row[1:]))
        del self.row[1:]


def _rows(
    lines: Iterable[str], separator: str, width: int = limits.COLUMNS, *, spaced: bool = False
) -> Iterator[grid.Row]:
    feed = _Feed(lines)
    parser = csv.reader(feed, delimiter=separator, skipinitialspace=spaced, strict=True)
    number = 1
    while True:
        error = None
        try:
            cells = next(parser, None)
            if cells is None:
                return
            # An open quote can run on until a stray one closes it, which shows as too many cells.
            broken = len(feed.row) > 1 and any(cells[width:])
        except csv.Error:
            cells, broken = [], True
        if broken:
            feed.keep_first_line(number)
            # Programs that never quote write `"Ромашка" не убирает двор` just so, and mean it.
            cells = feed.row[0].rstrip("\r\n").split(separator)
            error = (
                _BAD_QUOTE if any(cell.startswith('"') and cell.count('"') % 2 for cell in cells) else None
            )
        if fault := decoding.fault("".join(feed.row)):
            cells, error = [], fault
        yield number, cells, error
        number += len(feed.row)
        feed.row.clear()
