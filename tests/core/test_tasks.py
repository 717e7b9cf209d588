import shutil

import pytest

import checkpoints
from razbor import Task
from razbor.client.definitions import task_from
from razbor.contracts import limits
from razbor.contracts.errors import InputError, ModelError, NotFoundError
from razbor.kinds.catalog import answer_type
from samples import OPTIONS


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"options": ["дороги"]}, "at least two"),
        ({"options": ["дороги", "дороги"]}, "same words"),
        ({"options": {"a": "Дороги", "b": "дороги "}}, "same words"),
        ({"options": {"a": "один", "a ": "два"}}, "same key"),
        ({"options": [{"a": "один"}, {"b": "два"}]}, "no dash"),
        ({"options": [str(n) for n in range(limits.OPTIONS + 1)]}, "the limit is 5,000"),
        ({"options": OPTIONS, "review": {"always": ["gas"]}}, "not an option's key"),
        ({"options": OPTIONS, "review": {"max_error": 0.05, "budget": 0.2}}, "only one"),
        ({"options": OPTIONS, "review": {"max_error": 5}}, "max_error"),
        ({"options": OPTIONS, "reveiw": {}}, "reveiw: no such field"),
        ({"type": "boolean", "options": OPTIONS}, "`yes` and `no`"),
    ],
)
def test_a_task_that_cannot_work_is_refused_when_defined(fields, message):
    with pytest.raises(InputError, match=message):
        task_from({"name": "t", **fields})


def test_keys_in_a_task_file_stay_text(tmp_path):
    file = tmp_path / "codes.yaml"
    file.write_text("options:\n  no: отказ\n  007: агент\n  1.0: единица\nreview:\n  always: 007\n")
    task = task_from(file)
    assert (list(task.options), task.review.always) == (["no", "007", "1.0"], ("007",))


def test_two_questions_with_no_name_do_not_share_one(tmp_path):
    names = []
    for question in ("Это жалоба?", "Это срочно?", "Это жалоба?"):
        (tmp_path / "task.yaml").write_text(f"type: boolean\nquestion: {question}\n")
        names.append(task_from(tmp_path / "task.yaml").name)
    assert names[0] == names[2] != names[1]


def test_a_model_folder_is_found_beside_its_task_file(tmp_path):
    (tmp_path / "trained").mkdir()
    (tmp_path / "task.yaml").write_text("options: [a, b]\nmodel: trained\n")
    assert task_from(tmp_path / "task.yaml").model == str(tmp_path / "trained")


def test_the_default_policy_is_five_percent_error_with_audits():
    assert (Task(name="t").review.target, Task(name="t").review.audit_share) == (0.05, 0.02)
    plain = Task(name="t", review={"min_confidence": 0.9}).review
    assert (plain.target, plain.audit_share) == (None, 0)


@pytest.mark.parametrize(
    ("fields", "given", "key"),
    [
        ({"options": OPTIONS}, " ROADS ", "roads"),
        ({"options": OPTIONS}, "Ремонт  дорог", "roads"),
        ({"options": OPTIONS}, "None of these", "none"),
        ({"options": OPTIONS}, "газ", None),
        ({"options": {"ice": "гололёд", "snow": "снег"}}, "Гололед", "ice"),
        ({"options": {"1": "плохо", "2": "хорошо"}}, "1.0", "1"),
        ({"options": {"007": "агент", "10": "десять"}}, "7", "007"),
        ({"options": {"01": "первый", "1.0": "другой"}}, "1", None),
        ({"options": {"a": "b", "b": "a"}}, "A", "a"),
        ({"options": {"true": "верно", "false": "ошибка"}}, "ИСТИНА", "true"),
        ({"type": "boolean"}, "ЛОЖЬ", "no"),
        ({"type": "boolean"}, "1,0", "yes"),
        ({"type": "boolean"}, "Да", "yes"),
    ],
)
def test_a_label_is_understood_however_it_was_typed(fields, given, key):
    assert answer_type(Task(name="t", **fields)).parse(given, None) == key


def test_options_that_look_like_codes_get_a_warning():
    codes = Task(name="t", options=["ПГД", "ALARM_SCN", "буд.", "К12", "газ", "вывоз мусора"])
    (warning,) = answer_type(codes).warnings()
    assert "ПГД, ALARM_SCN, буд., К12." in warning
    assert not answer_type(Task(name="t", type="scale", options=["1", "2", "3"])).warnings()


def test_only_a_changed_task_makes_a_new_version(client, new_task):
    task = new_task()
    reworded = task.model_copy(update={"options": OPTIONS | {"roads": "ямы на дорогах"}})
    assert [client.task(own).version for own in (task, task, reworded, task)] == [1, 1, 2, 1]
    assert client.task(task.name).task.options == OPTIONS


def test_a_checkpoint_retrained_in_place_makes_a_new_version(client, new_task, tmp_path):
    task = new_task(model=str(checkpoints.ru_jev(tmp_path / "model")))
    before = client.task(task)
    shutil.rmtree(tmp_path / "model")
    checkpoints.ru_jev(tmp_path / "model", seed=1)
    after = client.task(task)
    assert after.version == before.version + 1
    assert after.model != before.model


def test_a_missing_model_is_refused_with_ones_that_work(client, new_task, tmp_path):
    with pytest.raises(ModelError, match="mmarco-mMiniLMv2"):
        client.submit(new_task(model=str(tmp_path / "absent")), ["яма"])


def test_an_unknown_task_name_is_refused(client):
    with pytest.raises(NotFoundError, match="no task named 'absent'"):
        client.submit("absent", ["яма"])
