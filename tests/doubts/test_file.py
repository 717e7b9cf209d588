import csv
import json

import pytest
from openpyxl import load_workbook

from doubts.noise import PLAIN, edited, spoilt, stored
from processes import razbor
from razbor import read_table
from razbor.contracts.errors import InputError
from razbor.files.formats import FORMATS
from samples import requests
from trees.forest import PARENTS, in_tree, tree_task

AWKWARD = {
    "formula": "=1+1 яма асфальт",
    "long": "яма асфальт 😀 " * 3_000,
    "007": 'яма;\n"асфальт" \x0b<r>',
}


@pytest.fixture
def task(quiet, new_task):
    """Three of its texts are about roads, and labelled as waste."""
    own = new_task(**PLAIN, reads=["Категория"])
    wrong = [{"id": name, "text": text, "label": "waste"} for name, text in AWKWARD.items()]
    quiet.learn(own, [row | {"Категория": "двор"} for row in requests(90) + wrong], wait=False)
    return own


def answers(quiet, task):
    return [stored(quiet, task)[name][0] for name in AWKWARD]


@pytest.mark.parametrize("extension", FORMATS)
def test_an_untouched_file_of_any_format_changes_nothing(quiet, task, tmp_path, extension):
    file, before = tmp_path / f"doubts.{extension}", stored(quiet, task)
    quiet.doubts(task.name, file)
    assert {own.cells["id"] for own in read_table(file, labelled=True).records} == set(AWKWARD)
    imported = quiet.learn(task, file, wait=False)
    assert (imported.distinct, imported.changed, imported.skipped, stored(quiet, task)) == (3, 0, 0, before)


def test_a_workbook_edited_in_place_mends_its_labels_and_adds_none(quiet, task, tmp_path):
    quiet.doubts(task.name, file := tmp_path / "doubts.xlsx")
    sheet = (book := load_workbook(file)).active
    header = [cell.value for cell in sheet[1]]
    assert {cell.data_type for row in sheet.iter_rows() for cell in row} <= {"s", "n"}
    for row in sheet.iter_rows(min_row=2):
        row[header.index("label")].value = " Ремонт дорог"
    book.save(file)
    assert quiet.learn(task, file, wait=False).mended == 3
    now = stored(quiet, task)
    assert (len(now), {now[name] for name in AWKWARD}) == (93, {("roads", "waste", True)})


def test_a_file_that_was_sorted_without_its_last_column_is_refused(quiet, task):
    lines, before = edited(quiet.doubts(task.name).lines), stored(quiet, task)
    shifted = [
        line | {"razbor_ref": lines[place - 1]["razbor_ref"], "label": "roads"}
        for place, line in enumerate(lines)
    ]
    with pytest.raises(InputError, match="sorted without that column"):
        quiet.learn(task, shifted, wait=False)
    assert stored(quiet, task) == before


def test_a_csv_that_excel_has_sorted_trimmed_and_saved_finds_its_labels(quiet, task, tmp_path):
    quiet.doubts(task.name, file := tmp_path / "doubts.csv")
    assert "'=1+1" in file.read_text(encoding="utf-8-sig")
    with file.open(encoding="utf-8-sig", newline="") as content:
        lines = sorted(csv.DictReader(content, delimiter=";"), key=lambda line: line["id"])
    with file.open("w", encoding="cp1251", errors="replace", newline="") as content:
        writer = csv.DictWriter(content, list(lines[0]), delimiter=";")
        writer.writeheader()
        kept = (line for line in lines if line["id"] != "formula")
        writer.writerows(line | {"id": line["id"].lstrip("0"), "label": line["suggested"]} for line in kept)
    quiet.learn(task, file, wait=False)
    assert answers(quiet, task) == ["waste", "roads", "roads"]


def test_the_file_opens_for_a_task_that_names_its_own_label_columns(quiet, tmp_path):
    task = tree_task(column=["Раздел", "Тема"])
    rows = [*in_tree(100, vague=0), {"id": "wrong", "text": "лифт кабина подъезд этаж", "label": "roads"}]
    history = [
        {"id": own["id"], "text": own["text"], "Раздел": PARENTS[own["label"]], "Тема": own["label"]}
        for own in rows
    ]
    quiet.learn(task, history, wait=False)
    quiet.doubts(task.name, file := tmp_path / "doubts.csv")
    file.write_text(file.read_text("utf-8").replace("улицы › ремонт дорог", "жильё / лифты"), "utf-8")
    assert quiet.learn(task, file, wait=False).mended == 1
    assert stored(quiet, task)["wrong"] == ("lifts", "roads", True)


def test_an_old_file_undoes_no_later_mend(quiet, task):
    lines = quiet.doubts(task.name).lines
    file = edited(lines, long={"label": "roads"})
    quiet.learn(task, file, wait=False)
    for name in ("formula", "long"):
        quiet.correct(name, "heating", task=task.name)
    assert quiet.learn(task, file, wait=False).changed == 0
    assert answers(quiet, task) == ["heating", "heating", "waste"]
    quiet.learn(task, edited(lines, long={"label": "none"}), wait=False)
    assert answers(quiet, task) == ["heating", "none", "waste"]


def test_a_file_that_cannot_be_meant_is_refused_whole(quiet, task, new_task):
    lines = quiet.doubts(task.name).lines
    good = edited(lines, long={"label": "roads"})
    for into, file, use, said in (
        (task, edited(lines, long={"label": "roads"}, formula={"label": "дорги"}), {}, "'дорги' on line"),
        (task, good, {"relabelled": True}, "cannot be --relabelled"),
        (
            task,
            [{name: line[name] for name in line if name != "razbor_ref"} for line in good],
            {},
            "razbor_ref",
        ),
        (new_task(**PLAIN), good, {}, "another task"),
    ):
        with pytest.raises(InputError, match=said):
            quiet.learn(into, file, wait=False, **use)
    assert answers(quiet, task) == ["waste"] * 3


def test_the_commands_list_write_import_and_correct(client, shared_settings, new_task, tmp_path):
    task, rows = new_task(**PLAIN), requests(60)
    rows[0]["text"] += " \x1b[2J"
    client.learn(task, spoilt(rows, 2))
    listed = razbor(shared_settings, "doubts", task.name)
    assert "60 labels: 2 likely wrong" in listed.stderr
    assert rows[1]["text"] in listed.stdout
    assert "\x1b" not in listed.stdout
    razbor(shared_settings, "doubts", task.name, "-o", file := tmp_path / "doubts.json")
    (line,) = (own for own in json.loads(file.read_text()) if own["id"] == "0-0")
    file.write_text(json.dumps([line | {"label": line["suggested"]}]))
    assert "Mended: 1" in razbor(shared_settings, "learn", file, "--task", task.name).stderr
    said = razbor(shared_settings, "correct", "0-1", rows[1]["label"], "--task", task.name).stderr
    assert f"imported label in task {task.name} was mended" in said
    assert [stored(client, task)[row["id"]][0] for row in rows] == [row["label"] for row in rows]
