import csv
import json
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from razbor.contracts.errors import InputError, LimitError
from razbor.files.formats import FORMATS
from razbor.files.layout import Layout
from razbor.files.reading import read_table
from razbor.files.writing import check_output, json_line, write_results

KEYS = ["no", "007"]
OUTCOME = {
    "status": "accepted",
    "choice": "007",
    "confidence": 0.75,
    "probabilities": {"no": 0.25, "007": 0.75},
    "score": None,
    "reason": None,
    "answer": "007",
    "model": "tiny",
    "calibration": 3,
    "path": None,
}
FAILED = dict.fromkeys(OUTCOME) | {"status": "failed", "reason": "empty text"}
FORMULAS = ["=1+1", "+7 дней", "-1+2", "@SUM(A1)", " =1", "\t=1", "{=A1}", "<r><t>&</r>"]

TEXTS = st.lists(
    st.sampled_from([*"\"',;\t\r\n =-+@|\\\0яЁ😀", "007", "null", "<r>", "</r>", "_x000D_"])
    | st.characters(codec="utf-8"),
    max_size=12,
).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.floats(-1e300, 1e300) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


def write(path: Path, *rows: dict, keys=KEYS) -> Path:
    write_results(path, Layout(list(rows[0]), keys), [(cells, OUTCOME) for cells in rows])
    return path


def read(path: Path) -> list:
    return [record.error or record.cells for record in read_table(path).records]


@pytest.mark.parametrize("extension", FORMATS)
@seed(7)
@settings(max_examples=60, deadline=None, database=None)
@given(
    rows=st.lists(st.fixed_dictionaries({"id": TEXTS, "text": TEXTS, "дом": TEXTS}), min_size=1, max_size=8)
)
def test_any_text_comes_back_whole(extension, rows):
    with TemporaryDirectory() as folder:
        back = read(write(Path(folder, f"out.{extension}"), *rows))
    assert [{key: cells[key] for key in rows[0]} for cells in back] == rows


@pytest.mark.parametrize("extension", ["json", "jsonl"])
@seed(7)
@settings(max_examples=60, deadline=None, database=None)
@given(rows=st.lists(st.fixed_dictionaries({"text": TEXTS, "extra": VALUES}), min_size=1, max_size=4))
def test_any_json_value_comes_back_whole(extension, rows):
    with TemporaryDirectory() as folder:
        assert read(write(Path(folder, f"out.{extension}"), *rows)) == [cells | OUTCOME for cells in rows]


def test_csv_has_the_mark_separator_and_decimal_comma_of_russian_excel(tmp_path):
    write_results(
        tmp_path / "out.csv", Layout(["text"], KEYS), [({"text": "яма; 1.5"}, OUTCOME), ({}, FAILED)]
    )
    assert (tmp_path / "out.csv").read_bytes().decode().split("\r\n") == [
        "\ufefftext;status;choice;confidence;p:no;p:007;score;reason;answer;model;calibration;path",
        '"яма; 1.5";accepted;007;0,75;0,25;0,75;;;007;tiny;3;',
        ";failed;;;;;;empty text;;;;",
        "",
    ]


@pytest.mark.parametrize(("extension", "separator"), [("csv", ";"), ("tsv", "\t")])
def test_no_csv_cell_or_header_starts_a_formula(tmp_path, extension, separator):
    path = write(tmp_path / f"out.{extension}", {text: text for text in FORMULAS} | {"text": "-5"})
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == ["-5"]
    assert all(read(path)[0][text] == text for text in FORMULAS)


def test_xlsx_holds_formulas_and_long_ids_as_text_and_probabilities_as_numbers(tmp_path):
    texts = [*FORMULAS, "007", "http://localhost/"]
    path = write(tmp_path / "out.xlsx", {text: text for text in texts} | {"id": 12345678901234567890})
    header, row = openpyxl.load_workbook(path).active.iter_rows()
    assert {cell.data_type for cell in [*header, *row[: len(texts) + 1]]} == {"s"}
    values = {name.value: cell.value for name, cell in zip(header, row, strict=True)}
    assert values.items() >= {(text, text) for text in texts} | {
        ("id", "12345678901234567890"),
        ("p:no", 0.25),
    }


def test_xlsx_refuses_a_cell_that_excel_would_cut(tmp_path):
    assert len(read(write(tmp_path / "fits.xlsx", {"text": "я" * 32_767}))[0]["text"]) == 32_767
    with pytest.raises(LimitError, match=r"Row 1 .* 'text'"):
        write(tmp_path / "out.xlsx", {"text": "я" * 32_768})
    assert [path.name for path in tmp_path.iterdir()] == ["fits.xlsx"]


def test_parquet_columns_take_the_type_that_fits_all_their_values(tmp_path):
    rows = [{"n": 1, "x": 1, "mixed": 1, "flag": True}] * 6_000 + [{"n": 2**62, "x": 0.5, "mixed": ["а"]}]
    back = pq.read_table(write(tmp_path / "out.parquet", *rows), columns=list(rows[0])).to_pylist()
    assert back[0] == {"n": 1, "x": 1.0, "mixed": "1", "flag": True}
    assert back[-1] == {"n": 2**62, "x": 0.5, "mixed": '["а"]', "flag": None}


@pytest.mark.parametrize("extension", FORMATS)
def test_input_columns_named_like_ours_are_kept(tmp_path, extension):
    [cells] = read(write(tmp_path / f"out.{extension}", {"text": "т", "status": "а", "input_status": "б"}))
    assert list(cells.items())[1:4] == [
        ("input_input_status", "а"),
        ("input_status", "б"),
        ("status", "accepted"),
    ]


@pytest.mark.parametrize("extension", ["csv", "xlsx", "parquet"])
def test_options_that_differ_by_row_share_one_json_cell(tmp_path, extension):
    [cells] = read(write(tmp_path / f"out.{extension}", {"text": "яма"}, keys=[]))
    assert json.loads(cells["probabilities"]) == OUTCOME["probabilities"]


@pytest.mark.parametrize("extension", FORMATS)
def test_a_lone_surrogate_or_no_rows_do_not_stop_an_export(tmp_path, extension):
    assert len(read(write(tmp_path / f"out.{extension}", {"text": "я\ud800", "\ud800": ""}))) == 1
    write_results(tmp_path / f"empty.{extension}", Layout(["text"], KEYS), [])
    assert (tmp_path / f"empty.{extension}").exists()


def test_a_json_line_is_the_cells_and_then_the_outcome():
    line = json_line({"text": "яма", "answer": 1}, OUTCOME)
    assert line.endswith(b"}\n")
    assert list(json.loads(line).items()) == [("text", "яма"), ("input_answer", 1), *OUTCOME.items()]


@pytest.mark.parametrize("extension", FORMATS)
def test_an_interrupted_export_leaves_the_old_file_and_nothing_else(tmp_path, extension):
    def rows():
        yield {"text": "яма"}, OUTCOME
        raise KeyboardInterrupt

    path = tmp_path / f"out.{extension}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_results(path, Layout(["text"], KEYS), rows())
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


@pytest.mark.parametrize("extension", FORMATS)
def test_running_out_of_room_is_explained_and_leaves_nothing(tmp_path, extension):
    program = """
import sys, pathlib
from razbor.contracts.errors import InputError
from razbor.files.layout import Layout
from razbor.files.writing import write_results
try:
    write_results(pathlib.Path(sys.argv[1]), Layout(["text"], []), (({"text": str(n)}, {}) for n in range(9999)))
except InputError as error:
    print(error)
"""
    done = subprocess.run(
        [sys.executable, "-B", "-c", program, tmp_path / f"out.{extension}"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, 2_000)),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert ("free space" in done.stdout, done.stderr) == (True, "")
    assert list(tmp_path.iterdir()) == []


def test_replacing_a_file_keeps_its_permissions_and_the_link_to_it(tmp_path):
    (tmp_path / "real.csv").touch(mode=0o600)
    (tmp_path / "link.csv").symlink_to("real.csv")
    write(tmp_path / "link.csv", {"text": "яма"})
    assert read(tmp_path / "real.csv")[0]["text"] == "яма"
    assert (tmp_path / "real.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("in.csv", "replace an input"),
        ("soft.csv", "replace an input"),
        ("hard.csv", "replace an input"),
        ("out.txt", "known format"),
        ("missing/out.csv", "no folder"),
        ("folder.csv", "is a folder"),
        ("out.xlsx", "1,048,575 rows"),
    ],
)
def test_an_output_that_cannot_work_is_refused_before_the_job(tmp_path, name, message):
    source = tmp_path / "in.csv"
    source.touch()
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    (tmp_path / "folder.csv").mkdir()
    check_output(tmp_path / "out.xlsx", [source], rows=2**20 - 1)
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name, [source], rows=2**20)
