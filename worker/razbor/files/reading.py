"""Read a table of any format as a stream of records."""

import stat
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from razbor.contracts.errors import InputError
from razbor.contracts.table import ColumnNames, Record, Table
from razbor.files.blame import about_file
from razbor.files.formats import format_of

_USUAL_NAMES = ColumnNames()
_SIGNATURES = {b"PK\3\4": "an xlsx workbook or a zip archive", b"\xd0\xcf\x11\xe0": "an old Excel workbook"}


def read_table(
    path: Path,
    names: ColumnNames = _USUAL_NAMES,
    *,
    sheet: str | None = None,
    labelled: bool = False,
    name: str | None = None,
) -> Table:
    """`name` is what the user calls the file, if `path` is a temporary copy of it.

    Damage that only shows further into the file raises InputError while the records are read.
    """
    name = name or str(path)
    with about_file(name):
        table = _read(path, format_of(name), names, sheet, labelled)
    return replace(table, records=_naming_file(table.records, name))


def _read(path: Path, extension: str, names: ColumnNames, sheet: str | None, labelled: bool) -> Table:
    if not stat.S_ISREG(path.stat().st_mode):
        raise InputError("This is a folder or a pipe. Give the path of a file.")
    # Imported here, so that each format pays only for its own library.
    if extension == "xlsx":
        from razbor.files.xlsx_reading import read_xlsx

        return read_xlsx(path, names, labelled=labelled, sheet=sheet)
    if extension == "parquet":
        from razbor.files.parquet_reading import read_parquet

        return read_parquet(path, names, labelled=labelled)
    from razbor.files.csv_reading import read_csv
    from razbor.files.json_reading import read_json

    with path.open("rb") as file:
        if kind := _SIGNATURES.get(file.read(4)):
            raise InputError(f"This is {kind}, not .{extension}. Save the table as .xlsx or .csv.")
    return (read_csv if extension in ("csv", "tsv") else read_json)(path, names, labelled=labelled)


def _naming_file(records: Iterable[Record], name: str) -> Iterator[Record]:
    with about_file(name):
        yield from records
