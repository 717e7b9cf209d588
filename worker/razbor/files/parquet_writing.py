"""Results as Parquet."""

import pickle
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from razbor.files.json_writing import as_text
from razbor.files.layout import ExportRow, Layout

_GROUP_ROWS = 5_000


def write_parquet(path: Path, layout: Layout, results: Iterable[ExportRow]) -> None:
    """A column's type is known only after its last value, so rows wait in a scratch file."""
    # These keep their type in a job where no row has a value for them.
    numeric = {"confidence", "score", *layout.probability_columns} - {"probabilities"}
    kinds: dict[str, set[type]] = {name: {float} if name in numeric else set() for name in layout.header}
    kinds["calibration"].add(int)
    rows = layout.rows(results)
    groups = 0
    with TemporaryFile(dir=path.parent) as scratch:
        while group := list(zip(*islice(rows, _GROUP_ROWS), strict=True)):
            for seen, values in zip(kinds.values(), group, strict=True):
                seen.update(_kind(value) for value in values if value is not None)
            pickle.dump(group, scratch)
            groups += 1
        scratch.seek(0)
        schema = pa.schema((_storable(name), _type(seen)) for name, seen in kinds.items())
        with pq.ParquetWriter(path, schema, compression="zstd") as writer:
            for _ in range(groups):
                arrays = list(map(_array, pickle.load(scratch), schema.types))
                writer.write_table(pa.table(arrays, schema=schema))


class _LongInteger:
    """Fits 64 bits, but would be rounded in a column of floats."""


def _kind(value: Any) -> type:
    if type(value) is int and abs(value) > 2**53:
        return _LongInteger if abs(value) < 2**63 else str
    return type(value)


def _type(kinds: set[type]) -> Any:
    if kinds == {bool}:
        return pa.bool_()
    if kinds and kinds <= {int, _LongInteger}:
        return pa.int64()
    if kinds and kinds <= {int, float}:
        return pa.float64()
    return pa.string()


def _array(values: Sequence[Any], kind: Any) -> Any:
    if kind == pa.string():
        values = [None if value is None else _storable(value) for value in values]
    return pa.array(values, kind)


def _storable(value: Any) -> bytes:
    return as_text(value).encode(errors="replace")
