"""Doubtful labels as a workbook to work in: wrapped texts, a filter, and a list to pick answers from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from razbor.contracts.doubts import Doubts
from razbor.files.formats import check_xlsx_rows
from razbor.files.xlsx_writing import write_text

_WIDTHS = {"text": 70, "reads": 24, "label": 32, "suggested": 32, "why": 16, "answers": 32}
_USUAL_WIDTH = 13
_TO_EDIT = ("label", "keep")


def write_workbook(
    path: Path, columns: Sequence[str], lines: Sequence[Mapping[str, Any]], doubts: Doubts
) -> None:
    check_xlsx_rows(len(lines))
    book = Workbook(path, {"tmpdir": path.parent, "use_zip64": True})
    sheet = _add_sheet(book, "doubts", columns, lines)
    if doubts.pairs:
        # Alone in a cell, an option's words could be taken for the header of a second table of texts.
        pairs = [
            {
                "pair": f"{own.question or ''}: {own.first} ↔ {own.second}".removeprefix(": "),
                "labels": own.labels,
                "mixed": own.mixed,
            }
            for own in doubts.pairs
        ]
        _add_sheet(book, "confused options", list(pairs[0]), pairs).set_column(0, 0, 100)
    # A form's lines have different lists, and sorting would part them from their lines.
    if lines and len(doubts.options) == 1:
        (options,) = doubts.options.values()
        _add_sheet(book, "options", ["option"], [{"option": own} for own in options]).hide()
        choice = {"validate": "list", "source": f"=options!$A$2:$A${len(options) + 1}", "show_error": False}
        sheet.data_validation(1, columns.index("label"), len(lines), columns.index("label"), choice)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None


def _add_sheet(book: Any, title: str, columns: Sequence[str], lines: Sequence[Mapping[str, Any]]) -> Any:
    sheet = book.add_worksheet(title)
    sheet.write_row(0, 0, columns, book.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(lines), len(columns) - 1)
    for place, name in enumerate(columns):
        look = {"valign": "top", "text_wrap": name in _WIDTHS} | (
            {"bg_color": "#FFF9E5"} if name in _TO_EDIT else {}
        )
        # The Text format keeps a cell from becoming a number or a formula when somebody edits it.
        text = book.add_format(look | {"num_format": "@"})
        number = book.add_format(look | {"num_format": "0%" if name == "confidence" else "0"})
        sheet.set_column(place, place, _WIDTHS.get(name, _USUAL_WIDTH))
        for row, line in enumerate(lines, start=1):
            if isinstance(cell := line[name], int | float):
                sheet.write_number(row, place, cell, number)
            elif cell:
                write_text(sheet, row, place, cell, text)
            else:
                sheet.write_blank(row, place, None, text)
    return sheet
