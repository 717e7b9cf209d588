"""`razbor init`, and the commands that then take its file as it is."""

import json
import shlex

import pytest

from drafting.exports import THEMES, write
from processes import razbor
from razbor import Task
from razbor.client.definitions import table_from, task_from
from razbor.contracts.errors import InputError
from razbor.contracts.table import ColumnNames
from razbor.files.reading import read_table
from razbor.kinds.intake import table_of
from razbor.pipeline.learning.history import Use, read_labels
from samples import OPTIONS, requests
from trees.forest import PARENTS, TREE, in_tree


def test_a_history_decides_new_rows_with_no_file_written_by_hand(client, shared_settings, tmp_path):
    history = [(row["text"], row["label"], PARENTS[row["label"]]) for row in in_tree(200, vague=0)]
    write(tmp_path / "прошлое.csv", ["Что случилось", "Тема", "Категория"], history)
    new = in_tree(20, seed=1, vague=0)
    write(tmp_path / "new.csv", ["Что случилось"], [(row["text"],) for row in new])

    flags = ("--text-column", "что случилось", "--embedder", "none", "--max-error", "0.1")
    listing = razbor(shared_settings, "init", "прошлое.csv", *flags, cwd=tmp_path).stdout
    done = razbor(shared_settings, *shlex.split(listing.splitlines()[-1])[1:], cwd=tmp_path)
    assert "Тема: 4 options, in a tree of Категория > Тема" in done.stderr
    task = task_from(tmp_path / "task.yaml")
    assert (task.model, task.embedder, task.review.max_error) == ("none", "none", 0.1)

    command = ("classify", "new.csv", "--task", "task.yaml", "--labels", "прошлое.csv")
    results = map(json.loads, razbor(shared_settings, *command, cwd=tmp_path).stdout.splitlines())
    assert [own["choice"] for own in results] == [row["label"] for row in new]
    assert client.learn(task.name, tmp_path / "прошлое.csv").changed == 0


def test_init_starts_no_server_and_replaces_a_file_only_when_told(new_settings, tmp_path):
    settings, path = new_settings(), tmp_path / "task.yaml"
    history = write(tmp_path / "h.csv", ["text", "a"], [(f"т {top}", theme) for top, theme in THEMES])
    command = ("init", history, "--label-column", "a", "--name", "mine")
    path.write_text("my edits")
    assert "--force" in razbor(settings, *command, "-o", path, code=1).stderr
    assert path.read_text() == "my edits"
    razbor(settings, *command, "-o", path, "--force")
    assert path.read_text(encoding="utf-8") == razbor(settings, *command).stdout
    assert task_from(path).name == "mine"
    assert not any(settings.home.iterdir())


def answers(task, table):
    return [fact.answer for fact in read_labels(task, table, Use())[0][0]]


def test_a_flag_wins_over_the_tasks_column_and_that_over_a_usual_header(tmp_path):
    task = Task(name="t", options=OPTIONS, column="Тема")
    file = write(
        tmp_path / "h.csv", ["text", "label", "ТЕМА", "Иная"], [("яма", "waste", "roads", "heating")]
    )
    assert answers(task, table_from(file, task.column_names, labelled=True)) == ["roads"]
    flagged = ColumnNames(label="иная", subject=task.subject)
    assert answers(task, read_table(file, flagged, labelled=True)) == ["heating"]
    assert answers(task, table_of([{"text": "яма", "label": "waste"}])) == ["waste"]
    assert answers(task, table_of([{"text": "яма", "Тема": ["waste", "roads"]}])) == ["waste"]
    with pytest.raises(InputError, match=r"no column 'Тема' for the task.*--label-column"):
        answers(task, table_of([{"text": "яма", "Рубрика": "waste"}]))


def test_a_tree_takes_its_deepest_column_alone_and_refuses_a_label_that_it_lacks():
    task = Task(name="t", options=TREE, column=["a", "b"], text_column="Суть")
    rows = [{"Суть": "яма", "b": "roads"}, {"text": "дом", "b": "жильё"}]
    assert answers(task, table_of(rows)) == ["roads", "housing"]
    with pytest.raises(InputError, match="unknown label 'улицы / мосты' on line 1"):
        answers(task, table_of([{"text": "мост", "a": "улицы", "b": "мосты"}]))


def test_blank_rows_unlike_the_rest_neither_stop_the_import_nor_flatter_the_threshold(new_settings, tmp_path):
    rows = [(row["text"], row["label"]) for row in requests(300)]
    rows += [(row["text"], "") for row in requests(100, seed=1, keys=("none",))]
    history, path = write(tmp_path / "h.csv", ["text", "Тема"], rows), tmp_path / "task.yaml"
    done = razbor(new_settings(), "init", history, "--label-column", "Тема", "-o", path)
    assert "will set no threshold" in done.stderr
    task = task_from(path)
    table = table_from(history, task.column_names, labelled=True)
    ((facts, account),) = read_labels(task, table, Use(for_threshold=True))
    assert {fact.chance for fact in facts} == {0}
    assert "set no threshold" in account.notes[0]


def test_labels_for_a_task_with_no_options_point_to_init():
    with pytest.raises(InputError, match=r"The task has no `options`.*razbor init"):
        answers(Task(name="t"), table_of(requests(5)))
