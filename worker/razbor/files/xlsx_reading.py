"""Excel workbooks. Every cell is read as text."""

import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from razbor.contracts import limits
from razbor.contracts.errors import InputError, LimitError
from razbor.contracts.table import ColumnNames, Table, fold
from razbor.files import decoding, grid
from razbor.files.columns import check_width, listed
from razbor.files.formats import XLSX_ROWS

# Sheets of real data shrink 5 to 50 times in a zip.
_MAX_RATIO = 200
_SMALL_BYTES = 32 * 2**20
_CELL_PARTS = re.compile(r"(worksheets/[^/]*|sharedStrings)\.xml$", re.IGNORECASE)
_NEXT_ITEM = re.compile(rb"[<:](row|si|mergeCell|hyperlink|cfRule|dataValidation)\b")
_ZERO_PADDED = re.compile("00+")
_PERCENT = re.compile(r"0(?:\.(0+))?%")

# What openpyxl says of styles and extensions that it would drop on saving; we never save.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


def read_xlsx(path: Path, names: ColumnNames, *, labelled: bool, sheet: str | None) -> Table:
    return grid.table_from(_file_rows(path, names, labelled, sheet), names, labelled=labelled, ragged=True)


def _file_rows(path: Path, names: ColumnNames, labelled: bool, sheet: str | None) -> Iterator[grid.Row]:
    with path.open("rb") as file, _damage_reported():
        with ZipFile(file) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()), path.stat().st_size)
            _check_row_sizes(archive)
        with closing(load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book:
            sheets = book.worksheets
            yield from _rows(_only_table(sheets, names, labelled) if sheet is None else _named(sheets, sheet))


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    # openpyxl has no error of its own for a damaged workbook: it fails wherever the damage is met.
    except (
        BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        SyntaxError,
        LookupError,
        ValueError,
        TypeError,
        RuntimeError,
    ) as error:
        raise InputError(
            "The file is not an xlsx workbook, is damaged, or has a password. "
            "Open it in Excel and save it as .xlsx with no password."
        ) from error


def _check_size(unpacked: int, packed: int) -> None:
    # zipfile never reads past a member's declared size, so declaring less does not get round this.
    limit = min(limits.DECOMPRESSED_BYTES, max(_SMALL_BYTES, _MAX_RATIO * packed))
    if unpacked > limit:
        raise LimitError(
            f"The workbook unpacks to {unpacked // 2**20:,} MiB, and the limit for a file of its size is "
            f"{limit // 2**20:,} MiB. Save the sheet as CSV."
        )


def _check_row_sizes(archive: ZipFile) -> None:
    """openpyxl holds a row whole, at a hundred times its size, before we could measure it."""
    block_bytes = 2 * limits.ROW_BYTES
    for name in filter(_CELL_PARTS.search, archive.namelist()):
        with archive.open(name) as part:
            while len(block := part.read(block_bytes)) == block_bytes:
                if not _NEXT_ITEM.search(block):
                    raise LimitError(f"A row is larger than {limits.ROW_BYTES // 2**20} MiB. Shorten it.")


def _named(sheets: list[Any], title: str) -> Any:
    for sheet in sorted(sheets, key=lambda sheet: sheet.title != title):
        if fold(sheet.title) == fold(title):
            return sheet
    titles = listed(sheet.title for sheet in sheets)
    raise InputError(f"There is no sheet {title!r}. The sheets are: {titles}. Name one with --sheet.")


def _only_table(sheets: list[Any], names: ColumnNames, labelled: bool) -> Any:
    """The one visible sheet with a text column; failing that, the likeliest, whose columns get listed."""
    headers = {
        sheet: grid.find_header(grid.head_of(_rows(sheet)), names, labelled=labelled)
        for sheet in sheets
        if sheet.sheet_state == "visible"
    }
    tables = [sheet.title for sheet, header in headers.items() if header.has_text]
    if len(tables) > 1:
        raise InputError(f"Several sheets have a text column: {listed(tables)}. Name one with --sheet.")
    return max(headers, key=lambda sheet: headers[sheet][:2])


def _rows(sheet: Any) -> Iterator[grid.Row]:
    # Some programs declare a wrong size, and openpyxl would stop there without a word.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > XLSX_ROWS:
            raise LimitError(f"The sheet has more rows than Excel's {XLSX_ROWS:,}. Export it as CSV.")
        cells = ["" if cell.value is None else _shown(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        check_width(len(cells))
        too_long = sum(map(len, cells)) > limits.ROW_BYTES
        fault = decoding.TOO_LONG if too_long else decoding.fault("".join(cells))
        yield number, [] if fault else cells, fault


def _shown(cell: Any) -> str:
    match cell.value:
        case str(text):
            return unescape(text)
        case bool(flag):
            return "TRUE" if flag else "FALSE"
        case int(number) | float(number):
            return _number(number, cell.number_format)
        case datetime() as moment:
            return moment.isoformat(" ", "seconds").removesuffix(" 00:00:00")
        case timedelta() as span:
            minutes, seconds = divmod(round(span.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case date() | time() as moment:
            return moment.isoformat()
    return str(cell.value)


def _number(number: float, style: str) -> str:
    if percent := _PERCENT.fullmatch(style):
        return f"{number:.{len(percent[1] or '')}%}"
    if isinstance(number, float) and not (number.is_integer() and abs(number) < 1e15):
        # Excel keeps 15 digits. A longer id has lost the rest, and should not look as if it had them.
        return f"{number:.15g}"
    return str(int(number)).zfill(len(style) if _ZERO_PADDED.fullmatch(style) else 0)
