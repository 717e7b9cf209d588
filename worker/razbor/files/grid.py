"""From a grid of text cells to a table: find the header, name the columns, skip what is empty."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from razbor.contracts.errors import InputError
from razbor.contracts.table import ColumnNames, Record, Table
from razbor.files.columns import candidates, check_width, find_columns, main_part

HEAD_ROWS = 30

# The line a row starts on, its cells, and why it could not be read.
Row = tuple[int, list[str], str | None]


class Header(NamedTuple):
    """A row that may be the header. The likelier of two compares as greater."""

    has_text: bool
    parts: int
    earliness: int
    cells: list[str]


def head_of(rows: Iterable[Row]) -> list[Row]:
    """The first rows that hold anything. The header is among them."""
    return list(islice((row for row in rows if row[2] or any(map(str.strip, row[1]))), HEAD_ROWS))


def find_header(head: Sequence[Row], names: ColumnNames, *, labelled: bool) -> Header:
    """The first row that names the most parts. If none names any, the first that looks unlike a title."""
    headers = [Header(False, -2, 0, [])]
    for line, cells, error in head:
        if not error:
            found = candidates(cells, names, labelled=labelled)
            lone_cell = sum(bool(cell.strip()) for cell in cells) == 1
            parts = sum(map(bool, found.values())) or -lone_cell
            headers.append(Header(bool(found[main_part(names)]), parts, -line, cells))
    return max(headers)


def table_from(rows: Iterator[Row], names: ColumnNames, *, labelled: bool, ragged: bool) -> Table:
    """`ragged` says that rows may differ in length, as on a sheet; in CSV that is a broken line."""
    head = head_of(rows)
    if not head:
        raise InputError("The file is empty. It needs a header, and a row for each text.")
    header = find_header(head, names, labelled=labelled)
    if not header.has_text and head[0][2]:
        raise InputError(f"Line {head[0][0]} cannot be read as the header. {head[0][2]}")
    check_width(len(header.cells))
    found = find_columns(header.cells, names, labelled=labelled)
    below = [row for row in head if row[0] > -header.earliness]
    keys = _keys(header.cells)
    filled = {i for _, cells, _ in below for i, cell in enumerate(cells) if cell.strip()}
    unused = [key for i, key in enumerate(keys) if not header.cells[i].strip() and i not in filled]
    needed = 0 if ragged else 1 + max(keys.index(name) for name in found.parts.values())
    records = _records(chain(below, rows), header.cells, unused, needed, ragged=ragged)
    return Table(records, found, [key for key in keys if key not in unused])


def _keys(header: Sequence[str]) -> list[str]:
    """A distinct name for every column, also for those with no header or a repeated one."""
    keys: dict[str, None] = {}
    written = set(header)
    for number, cell in enumerate(header, 1):
        key = cell if cell.strip() else f"column_{number}"
        while key in keys or (key != cell and key in written):
            key = f"{key}_{number}"
        keys[key] = None
    return list(keys)


def _records(
    rows: Iterable[Row], header: list[str], unused: list[str], needed: int, *, ragged: bool
) -> Iterator[Record]:
    keys = _keys(header)
    width = len(keys)
    for line, values, error in rows:
        # Exports that were joined, or laid out for printing, repeat their header.
        if not error and (not any(map(str.strip, values)) or (values == header and width > 1)):
            continue
        beyond = len(values) > width and any(map(str.strip, values[width:]))
        if not error and not ragged and (beyond or len(values) < needed):
            error = (
                f"The row has {len(values)} cells and the header has {width}. "
                "Put quotes around a text that holds the separator or a line break."
            )
        if len(values) < width:
            values = values + [""] * (width - len(values))
        cells = dict(zip(keys, values, strict=False))
        for key in unused:
            if not cells[key].strip():
                del cells[key]
        if beyond and ragged:
            extra = zip(_keys(header + [""] * (len(values) - width))[width:], values[width:], strict=True)
            cells.update((key, value) for key, value in extra if value.strip())
        yield Record(line, cells, error)
