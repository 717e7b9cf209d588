"""Results as an Excel workbook."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from razbor.contracts.errors import LimitError
from razbor.files.formats import check_xlsx_rows
from razbor.files.json_writing import as_text
from razbor.files.layout import ExportRow, Layout

_CELL_CHARACTERS = 32_767
_EXACT_NUMBERS = 10**15


def write_xlsx(path: Path, layout: Layout, results: Iterable[ExportRow]) -> None:
    """Scratch files go into the folder of `path`, which the caller removes."""
    book = Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True})
    sheet = book.add_worksheet("results")
    # The Text format keeps a cell from becoming a number or a formula when somebody edits it.
    text_style = book.add_format({"num_format": "@"})
    header = layout.header
    sheet.freeze_panes(1, 0)
    with sheet.row_data_fh:
        for row, values in enumerate(chain([header], layout.rows(results))):
            check_xlsx_rows(row)
            for column, value in enumerate(values):
                if isinstance(value, bool):
                    sheet.write_boolean(row, column, value)
                elif isinstance(value, int | float) and abs(value) < _EXACT_NUMBERS:
                    sheet.write_number(row, column, value)
                elif value is not None:
                    write_text(sheet, row, column, _fitting(value, row, header[column]), text_style)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


def _fitting(value: Any, row: int, column: str) -> str:
    # Excel counts in UTF-16, where an emoji is two characters.
    encoded = as_text(value).encode("utf-16-le", errors="replace")
    if len(encoded) > 2 * _CELL_CHARACTERS:
        raise LimitError(
            f"Row {row} has more in {column!r} than the {_CELL_CHARACTERS:,} characters of an Excel cell. "
            "Export to .csv or .jsonl."
        )
    return encoded.decode("utf-16-le")


def write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup and copy it into the sheet unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)
