"""Each file is read in a process of its own, which is killed past a cap on memory or processor time."""

import json
import os
import resource
import subprocess
import sys
from collections.abc import Iterable
from itertools import chain, repeat
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from razbor.contracts import limits

MIB = 2**20
PROGRAM = """
import collections, json, pathlib, sys
from razbor.contracts.errors import InputError
from razbor.files.reading import read_table
from razbor.files.task_file import read_task_file
path = pathlib.Path(sys.argv[1])
try:
    if path.suffix == ".yaml":
        read_task_file(path)
    else:
        print(json.dumps(collections.Counter(r.error or "good" for r in read_table(path).records)))
except InputError as error:
    print(json.dumps({"refused": str(error)}))
"""


def read_capped(path: Path, memory: int = 96 * MIB) -> dict:
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, path],
        preexec_fn=cap,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"},
        capture_output=True,
        text=True,
    )
    path.unlink()
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def save(path: Path, *parts: Iterable[str]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(chain(*parts))
    return path


def sheet_of(path: Path, *parts: Iterable[bytes]) -> Path:
    with xlsxwriter.Workbook(path.with_suffix(".zip")) as book:
        book.add_worksheet()
    with ZipFile(path.with_suffix(".zip")) as empty, ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name in empty.namelist():
            start, is_sheet, end = empty.read(name).partition(b"<sheetData/>")
            with archive.open(name, "w") as part:
                rows = chain([b"<sheetData>"], *parts, [b"</sheetData>"]) if is_sheet else []
                part.writelines(chain([start], rows, [end]))
    return path


@pytest.mark.parametrize(
    ("name", "start", "row", "end"),
    [
        ("in.csv", "id,text\n", "1,{}\n", "2,end"),
        ("in.jsonl", "", '{{"text": "{}"}}\n', '{"text": "end"}'),
        ("in.json", "[", '{{"text": "{}"}},', '{"text": "end"}]'),
    ],
)
def test_a_file_larger_than_memory_is_read(tmp_path, name, start, row, end):
    path = save(tmp_path / name, [start], repeat(row.format("я" * 5_000), 12_000), [end])
    assert read_capped(path) == {"good": 12_001}


@pytest.mark.parametrize(
    ("name", "start", "end"),
    [("in.csv", "id,text\n1,a\n2,", "\n3,b"), ("in.jsonl", '{"text": "a"}\n{"text": "', '"}\n{"text": "b"}')],
)
def test_a_row_larger_than_memory_costs_only_itself(tmp_path, name, start, end):
    counts = read_capped(save(tmp_path / name, [start], repeat("x" * MIB, 120), [end]))
    assert counts == {"good": 2, "The row is larger than 4 MiB. Shorten it.": 1}


def test_an_unclosed_quote_does_not_hold_the_rest_of_the_file_in_memory(tmp_path):
    path = save(tmp_path / "in.csv", ['id,text\n1,"open\n'], repeat(f"2,{'я' * 5_000}\n", 12_000))
    assert sorted(read_capped(path).values()) == [1, 12_000]


@pytest.mark.parametrize(("depth", "good"), [(limits.NESTING, 2), (limits.NESTING + 1, 1), (100_000, 1)])
def test_nesting_is_allowed_up_to_the_limit(tmp_path, depth, good):
    nested = "[" * (depth - 1) + "]" * (depth - 1)
    path = save(tmp_path / "in.jsonl", [f'{{"text": "a"}}\n{{"text": "b", "x": {nested}}}'])
    assert read_capped(path)["good"] == good


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
PAST_A_LIMIT = {
    "wide.csv": ("text" + ",x" * 100_000, "1,000 columns"),
    "quotes.csv": ("id,text\n" + 'a","b\n' * 200_000, "broken throughout"),
    "keys.jsonl": ("".join(f'{{"text": "a", "k{n}": 1}}\n' for n in range(2_000)), "1,000 columns"),
    "deep.json": ('[{"text": ' + "[" * 100_000, "nested"),
    "long.json": ('[{"text": "' + "x" * 8 * MIB + '"}]', "larger than 4 MiB"),
    "aliases.yaml": (ALIASES, "50,000 values"),
    "repeats.yaml": (f"a: &a {'x' * 100_000}\nb: [{'*a,' * 5_000}]", "too large"),
    "deep.yaml": ("a: " + "[" * 100_000, "nested"),
    "large.yaml": ("a: " + "x" * 5 * MIB, "4 MiB"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_text_file_past_a_limit_is_refused(tmp_path, name):
    content, message = PAST_A_LIMIT[name]
    assert message in read_capped(save(tmp_path / name, [content]))["refused"]


HEADER = b'<row r="1"><c r="A1" t="inlineStr"><is><t>text</t></is></c></row>'


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([b"<row/>" * MIB] * 20, "unpacks to 120 MiB"),
        ([b"<row>", b"<c/>" * 6 * MIB, b"</row>"], "larger than 4 MiB"),
        ([b'<row r="9"><c r="XFD9"><v>1</v></c></row>'], "1,000 columns"),
        ([b'<row r="4000000000"><c><v>1</v></c></row>'], "more rows than"),
    ],
)
def test_a_small_workbook_that_unfolds_into_a_huge_one_is_refused(tmp_path, rows, message):
    assert message in read_capped(sheet_of(tmp_path / "in.xlsx", [HEADER], rows), 256 * MIB)["refused"]


def test_a_small_parquet_file_that_repeats_a_huge_value_is_refused(tmp_path):
    texts = pa.DictionaryArray.from_arrays([0] * 100_000, ["x" * 8 * MIB])
    pq.write_table(pa.table({"text": texts}), tmp_path / "in.parquet", store_schema=False)
    assert "unpacks to more than 2 GiB" in read_capped(tmp_path / "in.parquet", 768 * MIB)["refused"]


def test_a_parquet_row_past_the_limit_costs_only_itself(tmp_path):
    pq.write_table(pa.table({"text": ["a", "x" * 5 * MIB, "b"]}), tmp_path / "in.parquet")
    assert read_capped(tmp_path / "in.parquet", 768 * MIB)["good"] == 2


def test_a_parquet_file_that_is_one_huge_row_is_refused_before_it_is_unpacked(tmp_path):
    pq.write_table(pa.table({"text": ["x" * 80 * MIB]}), tmp_path / "in.parquet", compression="zstd")
    assert "larger than 4 MiB" in read_capped(tmp_path / "in.parquet", 256 * MIB)["refused"]
