import numpy as np
import pytest
from scipy.sparse import eye_array

from doubts.noise import PLAIN, edited, spoilt, stored
from forms.city import CREWS, filled, form
from razbor.contracts.errors import InputError, NotFoundError
from razbor.deciding.doubts import opinions
from razbor.deciding.inputs import Texts
from samples import OPTIONS, requests
from trees.forest import PARENTS, in_tree, tree_task


@pytest.mark.parametrize("embedder", ["none", None])
def test_wrong_labels_come_first_with_the_right_answer_beside_them(quiet, new_task, embedder):
    task, rows = new_task(model="none", embedder=embedder), requests(200)
    quiet.learn(task, spoilt(rows, 15), wait=False)
    found = quiet.doubts(task.name)
    assert {(own.id, own.text, own.suggested) for own in found.lines[:15]} == {
        (row["id"], row["text"], row["label"]) for row in rows[:15]
    }
    assert (found.labels, {own.why for own in found.lines}) == (200, {"likely wrong"})
    assert min(own.confidence for own in found.lines[:15]) > 0.7


def test_labels_beyond_the_landmarks_get_an_opinion_too(monkeypatch):
    monkeypatch.setattr(opinions, "LANDMARKS", 30)
    monkeypatch.setattr(opinions, "CHUNK", 40)
    monkeypatch.setattr(opinions, "_SCALING_ROWS", 80)
    rows = spoilt(requests(400), 30)
    answers = np.array([list(OPTIONS).index(row["label"]) for row in rows])
    said = opinions.opinions_of(Texts([row["text"] for row in rows], None), answers, eye_array(3).tocsr())
    assert set(said.disputed[:30]) == set(range(30))


def test_a_conflict_is_listed_until_somebody_settles_it(quiet, new_task):
    task, rows = new_task(**PLAIN), requests(60)
    twice = {"id": "twice", "text": "яма и асфальт", "label": "roads"}
    quiet.learn(task, [*rows, twice | {"label": "waste"}, twice, twice | {"id": "thrice"}], wait=False)
    (line,) = quiet.doubts(task.name).lines
    assert (line.why, line.label, line.answers) == ("conflicting", "roads", "roads (2); waste (1)")
    for changed in (1, 0):
        assert quiet.learn(task, edited([line], **{line.id: {"keep": "x"}}), wait=False).changed == changed
    assert quiet.doubts(task.name).lines == []


def test_a_label_that_was_checked_and_kept_is_not_doubted_again(quiet, new_task):
    task = new_task(**PLAIN)
    quiet.learn(task, spoilt(requests(60), 2), wait=False)
    quiet.learn(task, edited(quiet.doubts(task.name).lines, **{"0-0": {"keep": "да"}}), wait=False)
    assert [own.id for own in quiet.doubts(task.name).lines] == ["0-1"]


def test_after_an_option_is_added_the_old_labels_that_are_like_it_come_first(quiet, new_task):
    task, lifts = new_task(**PLAIN, review={}), requests(8, seed=1, keys=("lifts",))
    quiet.learn(task, requests(300) + [row | {"label": "heating"} for row in lifts], wait=False)
    wider = task.changed(options=OPTIONS | {"lifts": "лифты"})
    quiet.learn(wider, requests(5, seed=2, keys=("lifts",)), train_only=True, wait=False)
    lines = quiet.doubts(task.name).lines[:8]
    assert {(own.id, own.why, own.suggested) for own in lines} == {
        (row["id"], "may belong to a new option", "lifts") for row in lifts
    }
    quiet.learn(wider, edited(lines, **{"1-0": {"label": "lifts"}, "1-1": {"keep": "x"}}), wait=False)
    left = {own.id for own in quiet.doubts(task.name).lines if own.why == lines[0].why}
    assert left & {row["id"] for row in lifts} == {row["id"] for row in lifts[2:]}


def test_two_options_that_mean_the_same_are_named_as_a_pair(quiet, new_task):
    task = new_task(**PLAIN, options=OPTIONS | {"litter": "уборка"})
    rows = [
        row | {"label": "litter"} if row["label"] == "waste" and number % 2 else row
        for number, row in enumerate(requests(240))
    ]
    quiet.learn(task, rows, wait=False)
    (pair,) = quiet.doubts(task.name).pairs
    assert (pair.first, pair.second) == ("litter", "waste")
    assert pair.labels == sum(row["label"] in ("litter", "waste") for row in rows) < 4 * pair.mixed


def test_in_a_tree_a_branch_is_doubted_only_if_the_text_lies_elsewhere(quiet):
    task, rows = tree_task(), in_tree(200, vague=0)
    history = [row | {"label": PARENTS[row["label"]]} for row in rows[:30]] + rows[30:]
    wrong = {"id": "wrong", "text": "лифт кабина застрял подъезд этаж", "label": "streets"}
    quiet.learn(task, [*history, wrong], wait=False)
    (line,) = quiet.doubts(task.name).lines
    assert (line.id, line.label, line.suggested) == ("wrong", "улицы", "жильё › лифты")
    quiet.learn(task, edited([line], wrong={"label": line.suggested}), wait=False)
    assert stored(quiet, task)["wrong"] == ("lifts", "streets", True)


def test_each_question_of_a_form_is_doubted_by_the_text_and_the_columns_that_it_reads(quiet):
    task, rows = form(embedder="none", reads=["Район"]), filled(200)
    history = spoilt(rows[:100], 3, "Тематика") + spoilt(rows[100:], 3, "crew", tuple(CREWS))
    quiet.learn(task, history, wait=False)
    lines = quiet.doubts(task.name).lines
    assert {(own.question, own.id, own.suggested) for own in lines} == {
        *(("topic", row["id"], row["Тематика"]) for row in rows[:3]),
        *(("crew", row["id"], row["crew"]) for row in rows[100:103]),
    }
    imported = quiet.learn(task, [own.model_dump() | {"label": own.suggested} for own in lines], wait=False)
    assert [own.mended for own in imported.questions.values()] == [3, 0, 3]
    assert quiet.doubts(task.name).lines == []


@pytest.mark.parametrize("labels", [["roads"], ["none"], ["roads", "roads"], ["roads", "none"]])
def test_a_label_or_two_are_no_trouble(quiet, new_task, labels):
    task = new_task(**PLAIN)
    quiet.learn(
        task, [row | {"label": own} for row, own in zip(requests(2), labels, strict=False)], wait=False
    )
    assert quiet.doubts(task.name).labels == len(labels)


def test_a_task_with_no_labels_or_no_list_of_options_is_told_so(quiet, new_task):
    with pytest.raises(NotFoundError, match="no labels yet"):
        quiet.doubts(quiet.task(new_task(**PLAIN)))
    with pytest.raises(InputError, match="list of options"):
        quiet.doubts(quiet.task(new_task(**PLAIN, options=None)))
