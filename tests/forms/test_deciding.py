"""Learning and deciding several questions, other columns, and doing without a cross-encoder."""

import csv
import json
import shutil

import pytest

import checkpoints
from forms.city import ASK, filled, form, states, truth
from razbor import Client, Task
from razbor.contracts.errors import InputError, ModelError
from samples import OPTIONS, requests

PROMISE = {"max_error": 0.05, "audit": 0}


@pytest.fixture(scope="module")
def learned(client):
    task = form(PROMISE, reads=["район"])
    client.learn(task, filled(300))
    return task


def right(results, name):
    return sum(own.questions[name].choice == truth(own.row)[name] for own in results) / len(results)


def test_each_question_has_its_own_threshold_and_a_column_decides_what_the_text_cannot(client, learned):
    job = client.submit(learned, filled(60, seed=1))
    results = job.results(wait=True)
    assert min(right(results, name) for name in learned.questions) > 0.95
    accepted = [own for own in results if own.status == "accepted"]
    assert len(accepted) > 40
    assert all(own.answer == truth(own.row) for own in accepted)
    report, status = client.report(learned.name), job.status()
    assert len({own.task.threshold for own in report.questions.values()} - {None}) == 3
    assert [own.calibration.reads for own in report.questions.values()] == [[], [], ["район"]]
    assert status.decided_alone == report.task.decided_alone == pytest.approx(len(accepted) / 60)
    fields = [state for own in results for state in states(own).values()]
    assert status.filled == report.task.filled == pytest.approx(fields.count("accepted") / 180)


def test_without_reads_other_columns_are_not_read(client):
    task = form(PROMISE)
    client.learn(task, filled(200))
    results = client.submit(task, filled(40, seed=1)).results(wait=True)
    assert {own.questions["crew"].status for own in results} == {own.status for own in results} == {"review"}
    assert {own.answer for own in results} == {None}
    assert sum(own.questions["topic"].status == "accepted" for own in results) > 30


def test_an_empty_or_unseen_value_says_nothing_and_spelling_does_not_matter(client, learned):
    (row,) = filled(1, seed=2)
    rows = [row | {"Район": district} for district in (None, float("nan"), "Zzz", "  МОСКОВСКИЙ ")]
    *unsure, spelt = (own.questions["crew"] for own in client.submit(learned, rows).results(wait=True))
    assert {own.status for own in unsure} == {"review"}
    assert spelt.choice == "south"
    assert spelt.confidence > 0.9


def test_a_labelled_text_from_another_district_gets_that_districts_answer(client, learned):
    moved = [row | {"Район": "Московский", "crew": "south"} for row in filled(300) if row["crew"] == "north"]
    assert right(client.submit(learned, moved[:20]).results(wait=True), "crew") == 1


def test_a_missing_column_is_refused_and_nothing_is_stored(client, learned, tmp_path):
    (file := tmp_path / "rows.csv").write_text("текст;округ\nяма;Выборгский\n", encoding="utf-8")
    for rows in (file, [{"text": "яма", "округ": "Выборгский"}]):
        with pytest.raises(InputError, match=r"reads the column 'район'.*'округ'"):
            client.submit(learned, rows, idempotency_key="no column")
    with pytest.raises(InputError, match="reads the column"):
        client.learn(learned, [{"text": "яма", "crew": "north"}])
    assert client.submit(learned, filled(1), idempotency_key="no column").total == 1


def test_a_task_may_not_read_its_own_labels(client):
    with pytest.raises(InputError, match="holds the labels"):
        client.learn(Task(name="cheat", options=OPTIONS, model="none", reads=["label"]), requests(5))


def test_an_emergency_in_a_column_that_is_read_is_urgent(client):
    task = form({"min_confidence": 0, "watch": ["пожар"]}, reads=["тема"])
    client.submit(task, [{"text": "во дворе яма", "тема": "Пожар в подвале"}]).wait()
    (review,) = client.reviews.claim("clerk", task.name)
    assert (review.reason, review.passage) == ("urgent", "пожар")


def test_a_labelled_file_may_leave_answers_and_whole_questions_out(client, tmp_path):
    with (file := tmp_path / "history.csv").open("w", encoding="utf-8", newline="") as out:
        rows = [
            (row["text"], row["Тематика"], row["department"] * (n % 2)) for n, row in enumerate(filled(40))
        ]
        csv.writer(out).writerows([("Текст обращения", "ТЕМАТИКА", "department"), *rows])
    task = form()
    imported = client.learn(task, file)
    assert [(own.distinct, own.unlabelled) for own in imported.questions.values()] == [
        (40, 0),
        (20, 20),
        (0, 40),
    ]
    assert "no column 'crew'" in imported.notes[0]
    (result,) = client.submit(task, ["яма асфальт"]).results(wait=True)
    assert [own.calibration for own in result.questions.values()] == [1, 1, None]
    with pytest.raises(InputError, match="no answer to the question 'crew'"):
        client.learn(task, [{"text": "яма", "crew": "west"}])


def test_blanks_unlike_the_rest_cost_only_their_question_its_threshold(client):
    rows = filled(400)
    odd = [{"text": own["text"], "crew": "north"} for own in requests(200, seed=5, keys=("lifts", "none"))]
    imported = client.learn(form(PROMISE), rows + odd, wait=False)
    assert [own.unfair for own in imported.questions.values()] == [{"picked": 400}, {"picked": 400}, {}]
    assert "set no threshold" in imported.notes[0]


def test_exports_have_a_column_for_each_answer_and_come_back_as_labels_that_set_no_threshold(
    client, tmp_path
):
    task = form(reviews={"crew": ASK})
    job = client.submit(
        task, [{"id": "1", "text": "ремонт дорог", "questions": "свои"}, {"id": "2", "text": " "}]
    )
    job.wait()
    for suffix in ("tsv", "jsonl", "xlsx", "parquet"):
        job.export(tmp_path / f"out.{suffix}")
    first, failed = csv.DictReader((tmp_path / "out.tsv").read_text("utf-8-sig").splitlines(), delimiter="\t")
    added = [f"{part}:{name}" for part in ("answer", "status", "confidence") for name in task.questions]
    assert list(first) == [
        "id",
        "text",
        "input_questions",
        *added,
        "status",
        "reason",
        "model",
        "calibration",
    ]
    assert [first[name] for name in ("answer:topic", "answer:crew", "status:crew", "status")] == [
        "roads",
        "",
        "review",
        "review",
    ]
    assert (failed["status"], failed["reason"]) == ("failed", "line 2: text: empty")
    line = json.loads((tmp_path / "out.jsonl").read_text("utf-8").splitlines()[0])
    assert (line["input_questions"], line["questions"]["topic"]["answer"], line["answer"]) == (
        "свои",
        "roads",
        None,
    )
    assert job.status().counts == {"review": 1, "failed": 1}
    assert job.failures() == ["line 2: text: empty"]
    assert client.learn(task, tmp_path / "out.xlsx", wait=False).questions["topic"].unfair == {"picked": 1}


def test_every_type_with_options_can_be_a_question_of_the_cross_encoder(client):
    questions = {
        "topic": {"options": OPTIONS},
        "refund": {"type": "boolean", "question": "Нужен перерасчёт?"},
        "anger": {"type": "scale", "options": ["спокоен", "недоволен", "зол"]},
    }
    (result,) = client.submit(form(questions=questions, model=None), ["холодные батареи"]).results(wait=True)
    for name, settings in questions.items():
        task = Task(name=f"alone-{name}", review={"min_confidence": 0}, **settings)
        (alone,) = client.submit(task, ["холодные батареи"]).results(wait=True)
        assert result.questions[name].model_dump() == alone.model_dump(
            include={*dict(result.questions[name])}
        )


def test_with_no_model_and_no_labels_the_options_words_decide(client):
    task = form(embedder="none")
    results = client.submit(task, ["нет отопления", "не вывозят мусор"]).results(wait=True)
    assert [(own.questions["topic"].answer, own.questions["topic"].path) for own in results] == [
        ("heating", "words"),
        ("waste", "words"),
    ]
    assert (results[0].model, client.task(task.name).embedder) == ("none", "none")


def test_a_task_that_labels_decide_runs_without_its_cross_encoder(new_settings, tmp_path):
    model, embedder = (
        checkpoints.ru_jev(tmp_path / "model"),
        checkpoints.embedder(tmp_path / "embedder", seed=3),
    )
    task = Task(name="t", options=OPTIONS, model=str(model), embedder=str(embedder), review=PROMISE)
    with Client(settings := new_settings()) as first:
        first.learn(task, requests(150))
    shutil.rmtree(model)
    with Client(settings.model_copy(update={"model": str(model)})) as later:
        results = later.submit("t", requests(10, seed=1)).results(wait=True)
        assert {(own.path, own.choice == own.row["label"]) for own in results} == {("signals", True)}
        assert later.task("t").embedder.startswith(f"{embedder}@")
        with pytest.raises(ModelError, match="`--model`"):
            later.task({"name": "other", "options": OPTIONS})


def test_a_purge_erases_a_request_for_every_question(client):
    task = form(reads=["Район"])
    client.learn(task, filled(20, seed=77))
    assert [own.labels for own in client.purge(row_id="77-3", task=task.name).tasks] == [1]
    assert [own.labels for own in client.report(task.name).task.questions.values()] == [19] * 3


def test_rows_that_a_column_says_nothing_of_are_not_accepted_on_the_strength_of_the_others(client):
    task = Task(name="districts", options=OPTIONS, model="none", reads=["район"], review=PROMISE)
    history = [row | {"район": f"район {row['label']}"} for row in requests(600, vague=0.5)]
    client.learn(task, history[40:] + [row | {"район": ""} for row in history[:40]])
    for district, least in (("район {label}", 0.85), ("", 0.3), ("округ №{label}ский", 0.3)):
        rows = [row | {"район": district.format(**row)} for row in requests(300, seed=1, vague=0.5)]
        results = client.submit(task, rows).results(wait=True)
        right = [own.answer == own.row["label"] for own in results if own.status == "accepted"]
        assert len(right) > least * len(rows)
        assert sum(right) > 0.93 * len(right)


def test_one_text_from_two_districts_is_two_labels_also_in_two_imports(client):
    task = form(reads=["Район"])
    north, south = ({"text": "Нет воды", "Район": side, "crew": side} for side in ("north", "south"))
    client.learn(task.changed(reads=()), [north], wait=False)
    changed = [client.learn(task, [row], wait=False).changed for row in (north, south, north)]
    assert (changed, client.report(task.name).task.labels) == ([1, 1, 0], 2)


def test_having_no_embedder_is_pinned_too(new_settings):
    with Client(new_settings(embedder="none")) as client:
        client.learn(task := form(), filled(20))
        assert client.task(task.name).embedder == "none"


def test_a_report_holds_none_of_the_options_that_rows_bring(client):
    task = Task(name="own options", model="none", embedder="none")
    client.learn(task, [row | {"options": ["Иванов", "Петров"], "label": "Петров"} for row in requests(30)])
    assert "Петров" not in client.report(task.name).model_dump_json()
