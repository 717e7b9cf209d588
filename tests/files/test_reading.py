import json
import os
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from razbor.contracts.errors import InputError
from razbor.contracts.table import ColumnNames
from razbor.files.columns import find_columns
from razbor.files.reading import read_table

CLEAN = [("007", "Яма у школы, глубокая"), ("12345678901234567890", 'УК "Дом" не чистит\n<b>двор</b>')]
CSV = 'id;текст\r\n007;Яма у школы, глубокая\r\n12345678901234567890;"УК ""Дом"" не чистит\n<b>двор</b>"\r\n'


@pytest.fixture
def save(tmp_path):
    def save(content: str | bytes, name: str = "in.csv") -> Path:
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def workbook(path: Path, **sheets) -> Path:
    with xlsxwriter.Workbook(path) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def pairs(path, *names, **options):
    """Each row's id and text, or its line number if it is broken."""
    table = read_table(path, *names, **options)
    found = table.names
    return [r.line if r.error else (r.cells.get(found.id), r.cells.get(found.text)) for r in table.records]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1251", "utf-16", "utf-16-le"])
def test_every_encoding_that_windows_saves_gives_the_same_rows(save, encoding):
    assert pairs(save(CSV.encode(encoding))) == CLEAN


@pytest.mark.parametrize(
    "content",
    [
        CSV.replace(";", "\t"),
        CSV.replace(";", "|"),
        CSV.replace("\r\n", "\r"),
        CSV.removesuffix("\r\n"),
        "sep=;\r\n" + CSV,
        'Обращения за март, "Север\r\n;\r\n\r\n' + CSV + ";\r\n\r\n",
        CSV.replace("id;текст", " ID ;Текст\xa0обращения "),
        CSV.replace("\r\n123", "\r\nid;текст\r\n123"),
        ";" + CSV.replace("\r\n", ";;\r\n;"),
        'id, text\n007, "Яма у школы, глубокая"\n12345678901234567890, "УК ""Дом"" не чистит\n<b>двор</b>"',
    ],
)
def test_an_untidy_csv_gives_the_same_rows_as_a_clean_one(save, content):
    assert pairs(save(content)) == CLEAN


def test_utf_8_is_read_after_a_long_run_of_latin_rows_and_windows_1251_is_reported(save):
    content = "id,text\n" + "1,pothole\n" * 120_000 + "2,Нет воды\n"
    assert pairs(save(content.encode()))[-1] == ("2", "Нет воды")
    assert pairs(save(content.encode("cp1251")))[-1] == 120_002


def test_a_damaged_byte_deep_in_a_file_costs_only_its_line(save):
    content = ("id,text\n" + "1,Яма у школы\n" * 50_000 + "2,Ли").encode() + b"\xff" + "фт\n3,Газ\n".encode()
    assert pairs(save(content))[-3:] == [("1", "Яма у школы"), 50_002, ("3", "Газ")]


def test_a_file_that_mixes_encodings_is_refused_and_not_misread(save):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        pairs(save(CSV.encode() * 3 + "9;Яма\r\n".encode("cp1251")))


@pytest.mark.parametrize("broken", ['2,"не закрыта', "2,лишняя,запятая", "обрывок"])
@pytest.mark.parametrize("last", ["газ", '"газ"'])
def test_a_broken_csv_line_is_reported_by_number_and_costs_only_itself(save, broken, last):
    path = save(f'id,text\n1,"две\nстроки"\n{broken}\n3,лифт\n4,{last}\n')
    assert pairs(path) == [("1", "две\nстроки"), 4, ("3", "лифт"), ("4", "газ")]


def test_quotes_from_a_program_that_never_escapes_them_are_text(save):
    path = save('id\ttext\n1\t"Ромашка" не убирает\n2\tтруба 5"\n', "in.tsv")
    assert pairs(path) == [("1", '"Ромашка" не убирает'), ("2", 'труба 5"')]


def test_a_file_of_one_column_keeps_its_commas_and_apostrophes(save):
    assert pairs(save("text\nяма, лужа; грязь\n'=1\n")) == [(None, "яма, лужа; грязь"), (None, "'=1")]


def test_unnamed_and_repeated_columns_keep_their_values_and_empty_ones_go(save):
    table = read_table(save(",text,дом,дом,,\n0,яма,1,2,,\n"))
    assert table.columns == ["column_1", "text", "дом", "дом_4"]
    assert [r.cells for r in table.records] == [{"column_1": "0", "text": "яма", "дом": "1", "дом_4": "2"}]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("Отчёт\nid,body\n1,яма\n", "in.csv", "no text column. The columns are: 'id', 'body'.*--text-column"),
        ("text,Context\nа,б\n", "in.csv", "'text', 'Context'.*--text-column"),
        ("text,text\nа,б\n", "in.csv", "same name"),
        ("", "in.csv", "empty"),
        ("", "in.jsonl", "no rows"),
        ('{"body": "яма"}', "in.jsonl", "The columns are: 'body'"),
        ('[{"text": "а"},\n{"text": "б"}\n{"text": "в"}]', "in.json", "Line 3 is not valid JSON"),
        ('[{"text": "а"},\n', "in.json", "Line 2 is not valid JSON"),
        ("text\nяма", "in.xlsx", "not an xlsx"),
        ("text\nяма", "in.parquet", "not Parquet"),
        ("PK\3\4", "in.csv", "xlsx workbook"),
        ("text\nяма", "in.doc", r"\.csv, \.tsv"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_at_once_under_the_users_name(save, content, name, message):
    with pytest.raises(InputError, match=f"^{name}: .*{message}"):
        read_table(save(content, "upload.tmp"), name=name)


def test_a_missing_file_and_a_pipe_are_refused(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "in.csv")
    os.mkfifo(tmp_path / "in.csv")
    with pytest.raises(InputError, match="pipe"):
        read_table(tmp_path / "in.csv")


def test_a_label_is_looked_for_only_in_a_labelled_file_and_is_required_there():
    headers = ["Описание", " ТЕКСТ сообщения", "Категория"]
    assert find_columns(headers, ColumnNames()) == ColumnNames(text=" ТЕКСТ сообщения")
    assert find_columns(headers, ColumnNames(), labelled=True).label == "Категория"
    with pytest.raises(InputError, match="--label-column"):
        find_columns(["text"], ColumnNames(), labelled=True)


def test_a_named_column_wins_over_the_usual_one_and_must_exist():
    assert find_columns(["text", "Body"], ColumnNames(text="body")).text == "Body"
    assert find_columns(["text", "id"], ColumnNames(label="id")) == ColumnNames(text="text", label="id")
    with pytest.raises(InputError, match=r"no column 'key'.*--id-column"):
        find_columns(["text"], ColumnNames(id="key"))


def test_ru_jev_lines_are_read_without_flags(save):
    path = save('{"input": "яма", "options": ["а", "б"], "answer": 0}\n', "in.jsonl")
    assert read_table(path, labelled=True).names == ColumnNames(
        text="input", options="options", label="answer"
    )


def test_a_key_that_first_occurs_on_the_last_line_is_found(save):
    path = save('{"text": "а"}\n' * 5_000 + '{"text": "б", "question": "?"}', "in.jsonl")
    assert read_table(path).names.question == "question"


@pytest.mark.parametrize("broken", ['{"text": "об', "[1]", '{"text": "а", "text": "б"}', "[" * 10_000])
def test_a_broken_json_line_is_reported_by_number_and_costs_only_itself(save, broken):
    path = save(f'{broken}\n\n{{"text": "яма"}}\n{broken}\n', "in.jsonl")
    assert pairs(path) == [1, (None, "яма"), 4]


def test_json_keeps_long_ids_nul_and_lone_surrogates_and_reads_nan_as_null(save):
    path = save('{"id": 123456789012345678901, "text": "\\u0000\\ud800"}\n{"id": 7, "text": NaN}', "in.jsonl")
    assert pairs(path) == [("123456789012345678901", "\0\ud800"), (7, None)]


def test_a_json_array_larger_than_the_read_window_keeps_its_rows_and_line_numbers(save):
    rows = [{"text": f"{number} {'я' * 5_000}"} for number in range(1_000)]
    records = list(read_table(save(json.dumps(rows, indent=1, ensure_ascii=False), "in.json")).records)
    assert [record.cells for record in records] == rows
    assert [record.line for record in records] == list(range(2, 3_002, 3))


def test_spreadsheet_values_read_as_the_person_sees_them(tmp_path):
    values = [
        (1.0, "General", "1"),
        (0.1 + 0.2, "General", "0.3"),
        (7, "000", "007"),
        (0.25, "0%", "25%"),
        (True, "General", "TRUE"),
        (date(2024, 3, 1), "dd.mm.yyyy", "2024-03-01"),
        (datetime(2024, 3, 1, 9, 30), "dd.mm.yyyy hh:mm", "2024-03-01 09:30:00"),
        ("две\r\nстроки", "General", "две\r\nстроки"),
    ]
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "Обращения за март")
        sheet.write(2, 1, "Текст")
        for row, (value, style, _) in enumerate(values, 3):
            sheet.write(row, 1, value, book.add_format({"num_format": style}))
    records = read_table(tmp_path / "in.xlsx").records
    assert [(r.line, r.cells) for r in records] == [(n, {"Текст": v[2]}) for n, v in enumerate(values, 4)]


def test_the_one_sheet_with_a_text_column_is_read(tmp_path):
    path = workbook(tmp_path / "in.xlsx", Итоги=[["всего", 2]], Пусто=[], Март=[["id", "text"], *CLEAN])
    assert pairs(path) == CLEAN


def test_several_sheets_of_texts_need_a_name(tmp_path):
    path = workbook(tmp_path / "in.xlsx", Март=[["text"], ["яма"]], Май=[["text"], ["газ"]])
    assert pairs(path, sheet="май") == [(None, "газ")]
    for sheet in (None, "Июнь"):
        with pytest.raises(InputError, match=r"'Март', 'Май'.*--sheet"):
            read_table(path, sheet=sheet)


def test_parquet_values_become_json_values(tmp_path):
    row = {
        "text": "яма".encode(),
        "n": 1,
        "x": float("nan"),
        "sum": Decimal("1.50"),
        "on": [date(2024, 3, 1)],
    }
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "in.parquet")
    [record] = read_table(tmp_path / "in.parquet").records
    assert record.cells == {"text": "яма", "n": 1, "x": None, "sum": "1.50", "on": ["2024-03-01"]}


def test_a_parquet_timestamp_with_nanoseconds_is_read(tmp_path):
    moments = pa.array([1_700_000_000_123_456_789], pa.timestamp("ns"))
    pq.write_table(pa.table({"text": ["яма"], "at": moments}), tmp_path / "in.parquet")
    [record] = read_table(tmp_path / "in.parquet").records
    assert record.cells["at"].startswith("2023-11-14T22:13:20.123456")


def test_each_example_request_alone_is_recognised_as_windows_1251(save):
    history = Path(__file__).parents[2] / "examples/city-requests/history.csv"
    for _, text in pairs(history):
        assert text.isupper() or pairs(save(f"id;text\n1;{text}\n".encode("cp1251"))) == [("1", text)]
    capitals = history.read_text(encoding="utf-8").upper()
    assert pairs(save(capitals.encode("cp1251"))) == pairs(save(capitals.encode()))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        pairs(save(history.read_text(encoding="utf-8").encode("koi8-r", "replace")))
