"""The file of doubtful labels: written for a person to edit, and known again when it comes back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, get_args

from razbor.contracts.doubts import Doubt, Doubts, Why
from razbor.contracts.errors import InputError
from razbor.contracts.table import Table, fold
from razbor.files.blame import about_file
from razbor.files.formats import format_of
from razbor.files.layout import ExportRow, Layout
from razbor.files.writing import complete_or_absent, write_results

REF = "razbor_ref"
# Fits a cell of Excel's, even if each takes two of its characters. A line finds its label by `REF`.
_SHOWN_CHARACTERS = 16_000


@dataclass(frozen=True)
class _PlainLayout(Layout):
    """The columns alone, with no results beside them."""

    @property
    def reserved(self) -> frozenset[str]:
        return frozenset()

    @property
    def header(self) -> list[str]:
        return list(self.columns)

    def parts(self, results: Iterable[ExportRow]) -> Iterator[tuple[list[Any], list[Any], list[Any]]]:
        for cells, _ in results:
            first, second, *rest = map(cells.get, self.columns)
            yield [first], [second], rest


def write_doubts(path: Path, doubts: Doubts) -> None:
    unused = {name for name in ("reads", "question") if not any(getattr(own, name) for own in doubts.lines)}
    columns = [name for name in Doubt.model_fields if name not in unused]
    with about_file(str(path)):
        extension = format_of(path.name)
    lines = [own.model_dump(exclude=unused) for own in doubts.lines]
    if extension in ("csv", "tsv", "xlsx"):
        lines = [{name: _cut(cell) for name, cell in line.items()} for line in lines]
    if extension not in ("xlsx", "parquet"):
        write_results(path, _PlainLayout(columns), ((line, {}) for line in lines))
        return
    with about_file(str(path)), complete_or_absent(path) as draft:
        if extension == "xlsx":
            from razbor.files.doubts_workbook import write_workbook

            write_workbook(draft, columns, lines, doubts)
        else:
            _write_parquet(draft, columns, lines)


def _cut(cell: object) -> object:
    return f"{cell[:_SHOWN_CHARACTERS]}…" if isinstance(cell, str) and len(cell) > _SHOWN_CHARACTERS else cell


def _write_parquet(path: Path, columns: list[str], lines: list[dict[str, Any]]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema((name, pa.float64() if name == "confidence" else pa.string()) for name in columns)
    pq.write_table(pa.Table.from_pylist(lines, schema), path, compression="zstd")


def recognised(table: Table) -> tuple[Table, bool]:
    """The table, still to be read from its start, and whether it is such a file."""
    records = iter(table.records)
    first = list(islice(records, 1))
    names = {fold(str(name)) for name in chain(table.columns, *(record.cells for record in first))}
    if fold(REF) not in names and any(record.cells.get("why") in get_args(Why) for record in first):
        raise InputError(
            f"This is a file from `razbor doubts` without its column {REF!r}, by which a line finds its label. "
            "Write the file again, and keep that column."
        )
    return replace(table, records=chain(first, records)), fold(REF) in names
