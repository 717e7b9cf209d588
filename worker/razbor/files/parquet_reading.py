"""Parquet. A record's line is its row number."""

import base64
import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, time
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from razbor.contracts import limits
from razbor.contracts.errors import InputError, LimitError
from razbor.contracts.nesting import TOO_DEEP, too_deep
from razbor.contracts.table import ColumnNames, Record, Table
from razbor.files import decoding
from razbor.files.columns import find_columns

_BATCH_ROWS = 1_024
_BATCH_BYTES = 64 * 2**20


def read_parquet(path: Path, names: ColumnNames, *, labelled: bool) -> Table:
    with _opened(path) as file:
        columns = file.schema_arrow.names
        found = find_columns(columns, names, labelled=labelled)
        if len(set(columns)) < len(columns):
            raise InputError("Several columns have the same name. Rename them.")
        groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
        chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
        # Runs of equal values take no room in the file, but eight bytes each in memory.
        sizes = [max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks]
        _check_size(sum(sizes))
        if any(group.total_byte_size > _BATCH_BYTES + group.num_rows * limits.ROW_BYTES for group in groups):
            raise LimitError(f"Rows are larger than {limits.ROW_BYTES // 2**20} MiB. Shorten them.")
        largest = max((group.total_byte_size for group in groups), default=0)
    # One stored value can be repeated in every row, so each row may be as large as its whole group.
    batch_rows = max(1, min(_BATCH_ROWS, _BATCH_BYTES // (largest + 1)))
    return Table(_records(path, batch_rows), found, columns)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The file is not Parquet, or is damaged ({error}). Export it again.") from error


def _check_size(unpacked: int) -> None:
    if unpacked > limits.DECOMPRESSED_BYTES:
        raise LimitError(f"The file unpacks to more than {limits.DECOMPRESSED_BYTES // 2**30} GiB. Split it.")


def _records(path: Path, batch_rows: int) -> Iterator[Record]:
    line = unpacked = 0
    with _opened(path) as file:
        schema = pa.schema(map(_in_microseconds, file.schema_arrow))
        as_stored = schema == file.schema_arrow
        for batch in file.iter_batches(batch_rows, use_threads=False):
            unpacked += _size(batch)
            _check_size(unpacked)
            for cells, error in _rows(batch if as_stored else batch.cast(schema, safe=False)):
                line += 1
                yield Record(line, cells, error)


def _in_microseconds(field: Any) -> Any:
    """pandas stores nanoseconds, which Python's datetime cannot hold."""
    return field.with_type(pa.timestamp("us", field.type.tz)) if pa.types.is_timestamp(field.type) else field


def _rows(batch: Any) -> Iterator[tuple[dict[str, Any], str | None]]:
    """Halves a batch until what is too large or cannot be converted is one row."""
    error = decoding.TOO_LONG
    if _size(batch) <= limits.ROW_BYTES:
        try:
            rows = [_json_value(row) for row in batch.to_pylist()]
        except (ValueError, OverflowError):
            error = "The row has text that is not UTF-8, or a date out of range. Correct it."
        else:
            yield from (({}, TOO_DEEP) if too_deep(row) else (row, None) for row in rows)
            return
    if len(batch) == 1:
        yield {}, error
    else:
        yield from _rows(batch.slice(0, len(batch) // 2))
        yield from _rows(batch.slice(len(batch) // 2))


def _size(batch: Any) -> int:
    return sum(
        (column.dictionary_decode() if pa.types.is_dictionary(column.type) else column).nbytes
        for column in batch.columns
    )


def _json_value(value: Any) -> Any:
    match value:
        case None | str() | bool():
            return value
        case int():
            return value if value < 2**63 else str(value)
        case float():
            return value if math.isfinite(value) else None
        case dict():
            return {key: _json_value(item) for key, item in value.items()}
        case list() | tuple():
            return [_json_value(item) for item in value]
        case date() | time():
            return value.isoformat()
        case bytes():
            # Older writers store text as plain bytes.
            try:
                return value.decode()
            except UnicodeDecodeError:
                return base64.b64encode(value).decode()
    return str(value)
