import json

import pytest

from razbor.contracts.errors import InputError
from razbor.files.task_file import read_task_file

YAML = (
    "name: 007\r\noptions:\r\n  no: нет воды\r\n  1.0: 'null'\r\n  null: прочее\r\nmodel:\r\nalways: [on]\r\n"
)
TASK = {
    "name": "007",
    "options": {"no": "нет воды", "1.0": "null", "null": "прочее"},
    "model": None,
    "always": ["on"],
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
def test_scalars_stay_text_however_notepad_saved_them(tmp_path, encoding):
    (tmp_path / "task.yaml").write_bytes(YAML.encode(encoding))
    assert read_task_file(tmp_path / "task.yaml") == TASK


def test_json_with_tabs_and_escapes_is_a_task_file_too(tmp_path):
    task = TASK | {"question": "Яма\t😀?"}
    (tmp_path / "task.json").write_text(json.dumps(task, indent="\t"))
    assert read_task_file(tmp_path / "task.json") == task


def test_an_alias_repeats_its_value(tmp_path):
    (tmp_path / "task.yaml").write_text("options: &all [a, b]\nalways: *all\n")
    assert read_task_file(tmp_path / "task.yaml")["always"] == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("options:\n  a: 1\n  'a': 2\n", "Line 3: The key 'a' is there twice"),
        ("name: a\nquestion: вот: так\n", "Line 2 is not valid YAML"),
        ("options:\n\ta: 1\n", "Line 2 .*tabs"),
        ("name: " + "a" * 200 + "\nmodel: \1\n", "Line 2 has a character"),
        ("[a]: 1\n", "Line 1: A key must be plain text"),
        ("a: &a {x: 1}\nb:\n  <<: *a\n", "Line 3: Merging"),
        ("a: &a [*a]\n", "nested"),
        ("- a\n", "holds settings"),
        ("", "holds settings"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(tmp_path, content, message):
    (tmp_path / "task.yaml").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=rf"task\.yaml: .*{message}"):
        read_task_file(tmp_path / "task.yaml")


def test_a_comma_between_braces_makes_no_option(tmp_path):
    (path := tmp_path / "task.yaml").write_text(
        "options: {roads: ямы, ремонт дорог, gas: газ}", encoding="utf-8"
    )
    with pytest.raises(InputError, match="'ремонт дорог' has no value"):
        read_task_file(path)
