"""`match` through the queue, the registry, the reviews and `train`."""

import json
import uuid

import numpy as np
import pytest

import razbor as package
from people import latin, people
from processes import razbor
from razbor import Task
from razbor.contracts.errors import InputError, ModelError, NotFoundError
from razbor.pipeline.jobs.messages import submit_message

ENTRIES = [
    {"id": "007", "name": "Йосеф Бен-Давид", "born": "01.02.1980"},
    {"id": "a", "name": "Королёва Наталья Сергеевна", "born": "03.04.1975"},
    {"id": "a", "name": "Щукина Наталья Сергеевна", "born": "03.04.1975"},
    {"id": "b", "name": "Лесков Олег Иванович", "born": "05.06.1990"},
    {"id": "c", "name": "Лесков Олег Иванович", "born": "07.08.1961"},
]


@pytest.fixture
def new_match(client):
    def make(entries=ENTRIES, **more):
        task = Task(**{"name": uuid.uuid4().hex, "type": "match", "review": {"min_confidence": 0}} | more)
        client.registry.update(task, entries)
        return task

    return make


def choices(client, task, *names):
    return [result.choice for result in client.submit(task, names).results(wait=True)]


def test_the_choice_is_an_id_or_none_among_ten_candidates(client, new_match):
    task = new_match(ENTRIES + [{"id": number, "name": name} for number, name in enumerate(people(30))])
    rows = [{"name": "Yosef Ben-David"}, "Natalia Shchukina", "John Smith", "—", "а " * 13]
    found, renamed, stranger, *bad = client.submit(task, rows).results(wait=True)
    assert (found.answer, renamed.answer, stranger.answer) == ("007", "a", "none")
    assert (len(found.probabilities), list(found.probabilities)[::10]) == (11, ["007", "none"])
    assert sum(found.probabilities.values()) == pytest.approx(1, abs=1e-4)
    assert [own.status for own in bad] == ["failed"] * 2


def test_namesakes_go_to_a_person_with_their_columns_whatever_the_policy(client, new_match):
    task = new_match()
    job = client.submit(task, ["Oleg Leskov"])
    (result,) = job.results(wait=True)
    assert (result.status, result.reason) == ("review", "ambiguous")
    (review,) = client.reviews.claim("tester", task.name)
    assert {own.key: own.columns["born"] for own in review.options[:2]} == {
        "b": "05.06.1990",
        "c": "07.08.1961",
    }
    with pytest.raises(InputError, match="an id in the task's registry"):
        client.reviews.answer(review.id, review.token, "d")
    client.reviews.answer(review.id, review.token, "c")
    assert job.results()[0].answer == "c"


def test_workers_follow_every_change_to_the_registry(client, new_match):
    task = new_match()
    assert choices(client, task, "Yosef Ben-David", "Viktor Zhukov") == ["007", "none"]
    change = client.registry.update(task, [{"id": "007", "name": "Жуков Виктор"}, ENTRIES[3] | {"born": "?"}])
    assert change.model_dump() == {"added": 1, "changed": 1, "removed": 1, "total": 5}
    assert choices(client, task, "Yosef Ben-David", "Viktor Zhukov") == ["none", "007"]
    client.registry.remove(task, ["b"])
    assert choices(client, task, "Oleg Leskov") == ["c"]
    with pytest.raises(NotFoundError, match="nothing was removed"):
        client.registry.remove(task, ["c", "b"])
    assert client.registry.update(task, ENTRIES[:1], replace=True).total == 1


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"name": "Жуков"}, "no id"),
        ({"id": "x"}, "name: empty"),
        ({"id": "none", "name": "Жуков"}, "is taken"),
    ],
)
def test_one_bad_row_leaves_the_registry_as_it_was(client, new_match, row, cause):
    task = new_match()
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        client.registry.update(task, [{"id": "z", "name": "Жуков"}, row], replace=True)
    assert (client.registry.search(task, "Жуков"), len(client.registry.search(task, "Лесков"))) == ([], 2)


@pytest.mark.parametrize(
    ("words", "ids"),
    [
        ("лес 1961", ["c"]),
        ("КОРОЛЕВА", ["a"]),
        ("leskov ol", ["b", "c"]),
        ("007", ["007"]),
        ("o'x\\ & !:*", []),
        ("%", []),
    ],
)
def test_a_search_reads_beginnings_of_words_in_any_column(client, new_match, words, ids):
    assert [entry.id for entry in client.registry.search(new_match(), words)] == ids


def test_with_a_third_of_the_names_absent_the_accepted_error_holds(client, new_match):
    names = people(1_500)
    task = new_match([{"id": n, "name": name} for n, name in enumerate(names) if n % 3], review={"audit": 0})
    rows = [{"text": latin(name), "label": n if n % 3 else "none"} for n, name in enumerate(names)]
    with pytest.raises(InputError, match="unknown label '3' on line 1"):
        client.learn(task, [{"text": names[3], "label": 3}])
    client.learn(task, rows[:300])
    results = client.submit(task, rows[300:900]).results(wait=True)
    accepted = [own.answer == str(own.row["label"]) for own in results if own.status == "accepted"]
    assert len(accepted) > 500
    assert np.mean(accepted) >= 0.95
    assert {own.option for own in client.report(task.name).calibration.quality.options} == {"match", "none"}


def test_a_name_registered_after_its_label_said_none_is_not_counted_as_an_error(client, new_match):
    names = people(60)
    task = new_match()
    client.learn(task, [{"text": name, "label": "none"} for name in names])
    client.registry.update(task, [{"id": n, "name": name} for n, name in enumerate(names[:30])])
    client.learn(task, [{"text": "Yosef Ben-David", "label": "007"}])
    assert client.report(task.name).calibration.quality.accuracy > 0.9


def test_a_name_in_several_columns_is_read_whole_and_an_ids_rows_are_all_shown(client, new_match):
    first = {"id": 1, "surname": "Сидорова", "name": "Анна", "patronymic": None, "flat": "5"}
    task = new_match([first, first | {"flat": "9"}])
    asked = [{"surname": surname, "name": "Анна"} for surname in ("Сидорова", "Кузнецова")]
    assert choices(client, task, *asked) == ["1", "none"]
    (entry,) = client.registry.search(task, "9")
    assert (entry.names, entry.columns) == (["Сидорова Анна"], {"flat": "5 / 9"})


def test_rows_wait_for_an_empty_registry(client):
    task = Task(name="nobody yet", type="match")
    job = client.submit(task, ["Yosef Ben-David"])
    with pytest.raises(ModelError, match="is empty"):
        job.wait()
    client.registry.update(task, ENTRIES)
    assert job.results(wait=True)[0].choice == "007"


def test_a_message_cannot_make_a_worker_read_its_files(client, tmp_path):
    (tmp_path / "secret.csv").write_text("id,name\n1,Жуков\n")
    task = {"name": "sly", "type": "match", "registry": str(tmp_path / "secret.csv")}
    submit_message(
        client.session.database, {"task": task, "rows": ["Жуков"], "idempotency_key": "sly"}, default_model=""
    )
    with pytest.raises(InputError, match="cannot be sent"):
        client.job("sly")


def test_a_task_files_registry_is_followed_and_undoes_nothing_done_otherwise(
    client, shared_settings, tmp_path
):
    (tmp_path / "task.yaml").write_text(
        "name: residents\ntype: match\nregistry: {file: list.csv, id_column: Счёт}\n"
    )
    (tmp_path / "in.csv").write_text("ФИО\nViktor Zhukov\nOleg Leskov\nYosef Ben-David\n")

    def classified(entries):
        (tmp_path / "list.csv").write_text(f"Счёт;Фамилия;Имя;Адрес\r\n{entries}\r\n", encoding="utf-8-sig")
        done = razbor(shared_settings, "classify", tmp_path / "in.csv", "--task", tmp_path / "task.yaml")
        return [json.loads(line)["choice"] for line in done.stdout.splitlines()]

    assert classified("1;Жуков;Виктор;Лесная, 5\r\n3;Лесков;Олег;") == ["1", "3", "none"]
    client.registry.update("residents", ENTRIES[:1])
    client.registry.remove("residents", ["3"])
    assert classified("2;Ким;Анна;Садовая, 7\r\n3;Лесков;Олег;") == ["none", "none", "007"]
    assert "Садовая, 7" in razbor(shared_settings, "registry", "search", "residents", "садов").stdout


def test_training_teaches_the_encoder_a_users_own_spellings(client, new_match, shared_settings, tmp_path):
    """Here: surnames typed under the wrong keyboard layout."""
    keys = str.maketrans("йцукенгшщзхфывапролджячсмитьб", "qwertyuiopxasdfghjklyzxcvbnmy")
    surnames = list({name.split()[0].lower(): None for name in people(900)})
    task = new_match([{"id": n, "name": name} for n, name in enumerate(surnames)])
    rows = [{"text": name.translate(keys), "label": str(n)} for n, name in enumerate(surnames)]
    client.learn(task, rows[100:])
    recipe = package.Recipe(epochs=8, learning_rate=0.012)
    trained = package.train(task.name, output=tmp_path / "tuned", recipe=recipe, settings=shared_settings)
    assert trained.epoch == 8

    def right(own):
        results = client.submit(own, rows[:100]).results(wait=True)
        return np.mean([next(iter(result.probabilities)) == result.row["label"] for result in results])

    tuned = task.model_copy(update={"model": str(tmp_path / "tuned")})
    assert right(task) < 0.2 < 0.6 < right(tuned)
    client.catch_up(tuned)
    status = client.report(task.name).task
    assert status.fair_labels < status.labels / 3
