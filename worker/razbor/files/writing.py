"""Write results in any format, so that the file is complete or absent."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from razbor.contracts.errors import InputError
from razbor.files.blame import about_file
from razbor.files.csv_writing import write_csv
from razbor.files.formats import check_xlsx_rows, format_of
from razbor.files.json_writing import json_line, write_json, write_jsonl
from razbor.files.layout import ExportRow, Layout

__all__ = ["check_output", "json_line", "write_results"]


def check_output(path: Path, inputs: Sequence[Path], rows: int | None = None) -> None:
    """Refuses, before any work is done, an output that could not be written after it."""
    with about_file(str(path)):
        if format_of(path.name) == "xlsx" and rows is not None:
            check_xlsx_rows(rows)
        target = _target(path)
        if target.exists() and any(source.exists() and target.samefile(source) for source in inputs):
            raise InputError("The output would replace an input. Give it another name.")
        if not target.parent.is_dir():
            raise InputError(f"There is no folder {target.parent}. Create it, or choose another.")
        TemporaryFile(dir=target.parent).close()


def write_results(path: Path, layout: Layout, rows: Iterable[ExportRow]) -> None:
    with about_file(str(path)), complete_or_absent(path) as draft:
        match format_of(path.name):
            case "jsonl":
                write_jsonl(draft, layout, rows)
            case "json":
                write_json(draft, layout, rows)
            case "csv":
                # With a point, Russian Excel reads 0.95 as text and 1.5 as the first of May.
                write_csv(draft, layout, rows, separator=";", point=",")
            case "tsv":
                write_csv(draft, layout, rows, separator="\t", point=".")
            case "xlsx":
                from razbor.files.xlsx_writing import write_xlsx

                columns = [column for column in layout.columns if column not in layout.for_machines]
                write_xlsx(draft, replace(layout, columns=columns), rows)
            case "parquet":
                from razbor.files.parquet_writing import write_parquet

                write_parquet(draft, layout, rows)


def _target(path: Path) -> Path:
    """The file to replace. A link stays a link."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError("This is a folder or a device. Give the path of a file.")
    return target


@contextmanager
def complete_or_absent(path: Path) -> Iterator[Path]:
    """Yields a draft to write, which then takes the place of `path` in one step."""
    target = _target(path)
    # A folder rather than a file: it is private, and takes the writers' scratch files away with it.
    with TemporaryDirectory(prefix=".razbor-", dir=target.parent) as folder:
        draft = Path(folder, "draft")
        yield draft
        _sync(draft)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
