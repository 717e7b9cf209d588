"""Writing a tree down: in a task file, as a table, and in a label's cell."""

import json
import re

import openpyxl
import pytest

from processes import razbor
from razbor import Task
from razbor.client.definitions import task_from
from razbor.contracts import limits
from razbor.contracts.errors import InputError
from razbor.contracts.task import TaskVersion
from razbor.contracts.validation import parse
from razbor.kinds.catalog import answer_type
from trees.forest import TREE, tree_task

CODED = {
    "0001": "ЖКХ",
    "0001.0002": {"words": "отопление", "parent": "0001", "was": ["0007", "0008"]},
    "0001.0020": {"words": "прочее", "parent": "0001"},
    "0002": "дороги",
    "0002.0001": {"words": "прочее", "parent": "0002"},
}
ROWS = [
    ["0001", "ЖКХ", "", ""],
    ["0001.0002", "отопление", "0001", "0007, 0008"],
    ["0001.0020", "прочее", "0001", ""],
    ["0002", "дороги", "", ""],
    ["0002.0001", "прочее", "0002", ""],
]


def with_table(folder, text, name="options.csv"):
    if text is not None:
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "task.yaml").write_text(f"name: t\noptions: {name}\n", encoding="utf-8")
    return task_from(folder / "task.yaml")


def as_csv(header, rows=ROWS):
    return "\n".join(";".join(row) for row in [header, *rows])


@pytest.mark.parametrize(
    "header",
    [
        ["key", "words", "parent", "was"],
        ["Код", "Наименование", "Код родителя", "Прежний код"],
        ["ID", "Name", "Parent_ID", "was"],
        ["code", "title", "parentCode", "Было"],
        ["Код", "Название", "Вышестоящая рубрика", "Старые коды"],
    ],
)
def test_a_table_says_what_the_same_tree_says_inline(tmp_path, header):
    text = "Классификатор;;;\n\n" + as_csv(header).replace("\n0002;", "\n;;;\n\n0002;")
    assert with_table(tmp_path, text).definition() == Task(name="t", options=CODED).definition()


def test_a_forms_question_takes_a_workbook_with_its_codes_whole(tmp_path):
    book = openpyxl.Workbook()
    for row in [["key", "words", "parent", "was"], *ROWS[:3], [], *ROWS[3:]]:
        book.active.append([cell or None for cell in row])
    book.save(tmp_path / "темы.xlsx")
    (tmp_path / "task.yaml").write_text(
        "name: t\nquestions:\n  theme: {options: темы.xlsx}\n  who: {options: [a, b]}\n", encoding="utf-8"
    )
    assert (
        task_from(tmp_path / "task.yaml").questions["theme"].options == Task(name="t", options=CODED).options
    )


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("id,parent_id,name\n1,0,a\n2,1,b\n3,NULL,c\n", [("1",), ("1", "2"), ("3",)]),
        ("id,parent_id,name\n0,,a\n1,0,b\n2,0,c\n", [("0",), ("0", "1"), ("0", "2")]),
        ("id,code,name,parent_id,parent_name\n1,2,a,,\n2,1,b,1,a\n3,7,c,,\n", [("2",), ("2", "1"), ("7",)]),
        ("name,parent\nb,a\na,\nc,a\n", [("a", "b"), ("a",), ("a", "c")]),
        ("key,parent\na,\nb,a\nc,\n", [("a",), ("a", "b"), ("c",)]),
        ("words\nямы, дороги\nтепло\n", [("ямы, дороги",), ("тепло",)]),
    ],
)
def test_tables_of_other_shapes_give_their_tree(tmp_path, text, paths):
    assert list(with_table(tmp_path, text).tree.paths.values()) == paths


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("key,words,parent\na,A,b\nb,B,a\nc,C,\n", "circle: 'a' -> 'b' -> 'a'"),
        ("key,words,parent\na,A,\nb,B,z\n", "the parent of 'b' is 'z', which is no option's key"),
        ("key,words,parent\na,ЖКХ,\nb,B,ЖКХ\n", "Write its key, 'a'."),
        ("key,words\na,A\nb,B\na,C\n", "The key 'a' is on lines 2 and 4"),
        ("name,parent\na,\nb,\nc,a\nc,b\n", "add a `key` column"),
        ("key,words\na,A\n,B\n", "Line 3 has no key"),
        ("key,words,was\na,A,z\nb,B,z\n", "both 'a' and 'b' `was` 'z'"),
        ("key,words\n", "at least two options"),
        ("Категория,Тема\na,b\n", "has the headers `key` and `words`"),
        (None, "No such file"),
    ],
)
def test_a_mistake_in_a_table_names_the_file_and_the_option(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"options\.csv: .*{re.escape(message)}"):
        with_table(tmp_path, text)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"options": ["a", "", "b"]}, "options: option number 2 is blank"),
        ({"options": {"a": "x", " ": "y"}}, "options: option number 2 is blank"),
        ({"options": {"a": "x", "b" * 1_001: "y"}}, "has over 1,000 characters"),
        ({"options": {"a": ["x", "y"], "b": None}}, "'a' has a list. To put options under it"),
        ({"options": {"a": {"was": ["x", ""]}, "b": None}}, "'a': was: item number 2 is blank"),
        ({"options": {"a": {"parent": "a"}, "b": None}}, "circle: 'a' -> 'a'"),
        ({"options": {"a": {"parnet": "b"}, "b": None}}, "'a': parnet: no such field"),
        ({"options": {"a": {"was": "b"}, "b": None}}, "'a' `was` 'b', which is still an option"),
        ({"options": "options.csv"}, "Only a task file can name a table"),
        ({"options": TREE, "review": {"always": ["roads", None]}}, "review.always: item number 2 is blank"),
        ({"options": TREE, "review": {"watch": [""]}}, "review.watch: item number 1 is blank"),
        ({"options": TREE, "wordings": {"": {"roads": "x"}}}, "wording number 1 is blank"),
        ({"options": TREE, "wordings": {"w": {"": "x"}}}, "wordings.w: key number 1 is blank"),
        ({"options": TREE, "wordings": {"w": {"roads": None}}}, "'roads' has no words"),
        ({"options": TREE, "reads": ["a", ""]}, "reads: column number 2 is blank"),
        ({"options": TREE, "column": ["a", " "]}, "column: column number 2 is blank"),
        ({"options": TREE, "column": ["a", "A"]}, "column: a column is named twice"),
        ({"options": TREE, "column": ["a", "b"], "reads": "a"}, "holds a question's answers"),
        ({"questions": {"": {"options": TREE}}}, "question number 1 is blank"),
        ({"questions": {"a": {"options": ["x", None]}}}, "questions.a.options: option number 2 is blank"),
    ],
)
def test_a_mistake_in_a_definition_is_named_in_plain_words(fields, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse(Task, {"name": "t", **fields}, "The task")


def test_a_blank_parent_or_was_is_none():
    options = {"a": {"parent": " ", "was": "", "words": None}, "b": {}}
    assert Task(name="t", options=options).definition() == Task(name="t", options=["a", "b"]).definition()


def test_the_largest_tree_is_read_inline_and_as_a_table(tmp_path):
    rows = [[f"k{n}", f"тема {n}", f"k{n // 7 - 1}" if n >= 7 else ""] for n in range(limits.OPTIONS)]
    inline = "".join(f"  {key}: {{words: {words}, parent: '{parent}'}}\n" for key, words, parent in rows)
    (tmp_path / "inline.yaml").write_text(f"name: t\noptions:\n{inline}", encoding="utf-8")
    task = with_table(tmp_path, as_csv(["key", "words", "parent"], rows))
    assert (len(task.options), task.levels) == (limits.OPTIONS, 5)
    assert task_from(tmp_path / "inline.yaml").definition() == task.definition()
    with pytest.raises(InputError, match="limit of 5,000"):
        with_table(tmp_path, as_csv(["key", "words", "parent"], [*rows, ["one", "more", ""]]))


@pytest.mark.parametrize(
    ("typed", "key"),
    [
        ("0001.0020", "0001.0020"),
        ("Отопление", "0001.0002"),
        ("0007", "0001.0002"),
        ("жкх", "0001"),
        ("ЖКХ / Прочее", "0001.0020"),
        ("дороги > прочее", "0002.0001"),
        ("ЖКХ › отопление", "0001.0002"),
        ("0002/0002.0001", "0002.0001"),
        ("прочее", None),
        ("дороги / отопление", None),
    ],
)
def test_a_label_names_its_node_by_key_words_or_path(typed, key):
    assert answer_type(Task(name="t", options=CODED)).parse(typed, None) == key


def test_a_tree_survives_json_as_the_api_sends_it():
    task = Task(name="t", options=CODED, column=["Раздел", "Тема"], text_column="Суть")
    sent = TaskVersion(task=task, version=1, model="none", embedder=None).model_dump_json()
    assert json.loads(sent)["task"]["options"]["0001.0020"]["parent"] == "0001"
    assert TaskVersion.model_validate_json(sent).task.definition() == task.definition()


def test_a_shown_tree_reads_back_as_the_same_version(client, shared_settings, tmp_path):
    odd = {"no": {"parent": "0002", "was": "null"}, "a: #b": {"words": "~", "parent": "no"}}
    stored = client.task(tree_task(options=CODED | odd, column=["Раздел", "Тема"], text_column="Суть"))
    shown = razbor(shared_settings, "task", "show", stored.task.name).stdout
    (tmp_path / "shown.yaml").write_text(shown, encoding="utf-8")
    assert client.task(tmp_path / "shown.yaml").version == stored.version == 1
