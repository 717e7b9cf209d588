"""The table formats, which go by extension."""

from pathlib import PurePath
from typing import Literal, get_args

from razbor.contracts.errors import InputError, LimitError

Format = Literal["csv", "tsv", "jsonl", "json", "xlsx", "parquet"]
FORMATS: tuple[Format, ...] = get_args(Format)
XLSX_ROWS = 2**20


def format_of(name: str) -> str:
    extension = PurePath(name).suffix.lower().removeprefix(".")
    if extension not in FORMATS:
        known = ", ".join(f".{known}" for known in FORMATS)
        raise InputError(f"The extension does not name a known format. Use one of: {known}.")
    return extension


def check_xlsx_rows(rows: int) -> None:
    if rows >= XLSX_ROWS:
        raise LimitError(f"A sheet holds {XLSX_ROWS - 1:,} rows below its header. Export to .csv or .jsonl.")
