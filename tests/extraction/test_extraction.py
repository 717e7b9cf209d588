"""`extraction` through the queue, the reviews, the feed and the report."""

import csv
import json

import numpy as np
import openpyxl
import pytest

from completions import FIELDS, answering, completion, readings
from processes import razbor
from razbor import Task
from razbor.contracts.errors import ConflictError, InputError
from razbor.reports.page import report_page


@pytest.fixture(scope="module")
def new_extraction(request):
    names = (f"{request.node.name}-{number}" for number in range(1_000))
    return lambda **more: Task(**{"name": next(names), "type": "extraction", "fields": FIELDS} | more)


@pytest.fixture(scope="module")
def learned(client, new_extraction):
    task = new_extraction(review={"max_error": 0.05, "audit": 0})
    client.learn(task, readings(400))
    return task


def test_with_no_labels_confidence_is_the_mean_token_probability_and_nothing_is_accepted(
    client, new_extraction
):
    values = {"street": "Лесная", "house": "д. 5", "meter": "123"}
    (result,) = client.submit(new_extraction(), [{"response": answering(values, {"house": 0.5})}]).results(
        wait=True
    )
    assert (result.status, result.reason, result.path, result.answer) == (
        "review",
        "uncalibrated",
        "uncalibrated",
        None,
    )
    assert {name: own.value for name, own in result.fields.items()} == result.choice == values
    assert result.confidence == result.fields["house"].confidence == pytest.approx((0.5 + 0.999) / 2)


def test_labels_let_documents_be_accepted_within_the_error_and_catch_sure_mistakes(client, learned):
    results = client.submit(learned, readings(400, seed=1)).results(wait=True)
    accepted = [own.answer == own.row["label"] for own in results if own.status == "accepted"]
    assert len(accepted) > 250
    assert np.mean(accepted) >= 0.95
    invented = [own.fields["meter"] for own in results if own.choice["meter"] != own.row["label"]["meter"]]
    assert max(own.confidence for own in invented) < 0.5
    assert {own.path for own in results} == {"boosted"}


def test_the_report_judges_each_field_and_the_document(client, learned):
    report = client.report(learned.name)
    flags = {own.field or own.scope: own for own in report.calibration.quality.flags}
    assert list(flags) == ["document", "all fields", *FIELDS]
    assert (
        min(flags["meter"].auc, flags["meter"].precision, flags["meter"].recall, flags["document"].auc) > 0.95
    )
    assert flags["house"].budget.ecarb == pytest.approx(flags["house"].budget.ceiling, rel=0.05)
    assert (flags["street"].wrong, flags["street"].auc) == (0, None)
    assert "ROC AUC" in report_page(report, "ru")


@pytest.mark.parametrize(("labels", "method"), [(1, "rescaled"), (15, "rescaled"), (90, "linear")])
def test_few_labels_get_a_simpler_model(client, new_extraction, labels, method):
    task = new_extraction()
    client.learn(task, readings(labels))
    (result,) = client.submit(task, readings(1, seed=1)).results(wait=True)
    assert result.path == method
    assert 0 < result.confidence < 1


def test_a_pattern_catches_a_value_that_nothing_else_would(client, new_extraction):
    def row(number):
        code = f"{number:04}" if number % 5 else f"{number:04}"[::-1].replace("0", "9", 1)
        return {"response": answering({"code": code}), "label": {"code": f"{number:04}"}}

    task = new_extraction(fields={"code": {"pattern": r"0\d{3}"}})
    client.learn(task, [row(number) for number in range(300)])
    good, bad = client.submit(task, [row(301), row(305)]).results(wait=True)
    assert good.confidence > 0.9 > 0.5 > bad.confidence


def test_distorted_rows_train_and_are_no_fair_sample(client, new_extraction):
    task = new_extraction()
    client.learn(task, [row | {"distorted": number >= 10} for number, row in enumerate(readings(100))])
    report = client.report(task.name)
    assert (report.task.labels, report.task.fair_labels, report.task.threshold) == (100, 10, None)
    assert report.calibration.method == "linear"


def test_a_response_that_cannot_be_judged_is_never_accepted_and_rubbish_fails_alone(client, new_extraction):
    whole = dict.fromkeys(FIELDS, "abc")
    bare = {"choices": [{"message": {"content": json.dumps(whole)}}]}
    responses = [
        answering(whole),
        json.dumps(answering(whole)),
        bare,
        completion('{"street', finish="length"),
        completion("?"),
        answering({"house": "abc"}),
    ]
    rows = [{"response": own} for own in [*responses, {"error": "overloaded"}, None]]
    results = client.submit(new_extraction(review={"min_confidence": 0}), rows).results(wait=True)
    assert [own.reason for own in results[:6]] == [
        None,
        None,
        "no_logprobs",
        "cut_off",
        "not_json",
        "missing_field",
    ]
    assert [own.status for own in results] == ["accepted"] * 2 + ["review"] * 4 + ["failed"] * 2
    assert results[2].choice == whole
    assert "not a chat completion" in results[6].reason


def test_a_budget_sends_the_riskiest_documents(client, new_extraction):
    results = client.submit(new_extraction(review={"budget": 0.2}), readings(300)).results(wait=True)
    sent = [own.confidence for own in results if own.status == "review"]
    assert 40 < len(sent) < 80
    assert np.median(sent) < np.quantile([own.confidence for own in results], 0.15)


def test_a_correction_becomes_the_answer_a_label_and_an_event(client, new_extraction):
    task, cursor = (
        new_extraction(fields=["street", "house"], review={"min_confidence": 1}),
        client.feed(limit=10_000, after=0).cursor,
    )
    response = completion('{"street": "', ("Лесная", 0.9), '", "house": ', ("5", 0.3), "}")
    job = client.submit(task, [{"id": task.name, "response": response, "office": "2"}])
    job.wait()
    (review,) = client.reviews.claim("tester", task.name)
    assert ([own.name for own in review.fields], review.columns) == (["house", "street"], {"office": "2"})
    for wrong in ({"flat": 1}, "Лесная"):
        with pytest.raises(InputError, match="with the fields street, house"):
            client.reviews.answer(review.id, review.token, wrong)
    assert client.reviews.answer(review.id, review.token, {"house": "15"}) == {
        "street": "Лесная",
        "house": 15,
    }
    assert client.correct(task.name, {"street": None}).answer == {"street": None, "house": 15}
    assert (
        job.results()[0].answer
        == client.feed(cursor, task=task.name).events[-1].answer
        == {"street": None, "house": 15}
    )
    assert client.report(task.name).task.labels == 1


def test_a_label_without_every_field_stops_the_import(client, new_extraction):
    rows = readings(3)
    del rows[1]["label"]["meter"]
    with pytest.raises(InputError, match="with the keys street, house' on line 2"):
        client.learn(new_extraction(), rows)


def test_labels_from_before_a_field_was_added_train_and_set_no_threshold(client, new_extraction):
    task = new_extraction(fields=FIELDS[:2])
    client.learn(task, readings(200))
    wider = new_extraction(name=task.name)
    client.catch_up(client.task(wider))
    (result,) = client.submit(wider, readings(1, seed=1)).results(wait=True)
    assert (result.reason, result.path, list(result.fields)) == ("uncalibrated", "linear", list(FIELDS))


def test_a_purge_finds_a_document_that_has_no_text(client, new_extraction):
    task, rows = new_extraction(), [row | {"text": None} for row in readings(3, seed=77)]
    client.learn(task, [row | {"id": None} for row in rows])
    client.submit(task, rows).wait()
    assert client.purge(row_id="77-1", task=task.name).rows == 1
    assert client.report(task.name).task.labels == 2


def test_a_purge_finds_other_responses_to_the_same_text(client, new_extraction):
    task, (row,) = new_extraction(), readings(1, seed=78)
    client.learn(task, [row | {"id": None, "response": answering(dict.fromkeys(FIELDS, "other"))}])
    client.submit(task, [row]).wait()
    assert [own.labels for own in client.purge(row_id=row["id"]).tasks] == [1]


def test_repeats_of_a_document_are_one_piece_of_evidence(client, new_extraction):
    task, (row,) = new_extraction(), readings(1)
    jittered = [row | {"response": answering(row["label"], {"house": 0.9 + n / 1e6})} for n in range(60)]
    respelt = [row | {"response": answering(row["label"] | {"extra": f"{n:03}"})} for n in range(60)]
    assert client.learn(task, jittered + respelt).distinct == 61
    assert client.report(task.name).task.threshold is None


def test_accepted_documents_imported_back_are_no_fair_sample_even_with_no_text(client, new_extraction):
    task, rows = new_extraction(review={"min_confidence": 0}), [row | {"text": ""} for row in readings(8)]
    client.submit(task, rows[:5]).wait()
    client.learn(task, rows)
    assert client.report(task.name).task.fair_labels == 3


def test_a_workbook_leaves_out_the_response_that_no_cell_would_hold(client, new_extraction, tmp_path):
    job = client.submit(new_extraction(), [readings(1)[0] | {"response": completion(*"{}" + " " * 500)}])
    job.wait()
    job.export(tmp_path / "out.xlsx")
    header = next(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)
    assert ("response" in header, "value:house" in header) == (False, True)


def test_a_stored_task_cannot_turn_into_another_sort(client, new_task, new_extraction):
    name = client.task(new_task()).task.name
    with pytest.raises(ConflictError, match="Choose another name"):
        client.task(new_extraction(name=name))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "needs `fields`"),
        ({"fields": ["a"], "options": ["x", "y"]}, "has no `options`"),
        ({"fields": {"a": {"pattern": "(a"}}}, "not a regular expression"),
        ({"fields": {"a": r"\d+"}}, "pattern as"),
    ],
)
def test_a_mistaken_task_is_refused_with_its_cause(client, settings, cause):
    with pytest.raises(InputError, match=cause):
        client.task({"type": "extraction"} | settings)


def test_a_spreadsheet_gets_columns_for_each_field_and_the_terminal_corrects_them(
    client, shared_settings, tmp_path
):
    (tmp_path / "task.yaml").write_text("name: meters\ntype: extraction\nfields: [house]\n")
    with (tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["Response"], [json.dumps(answering({"house": "=1+1"}))]])
    classify = ("classify", "in.csv", "--task", "task.yaml", "-o", "out.csv")
    razbor(shared_settings, *classify, cwd=tmp_path)
    razbor(shared_settings, "review", "--task", "meters", stdin="flat=1\nhouse = д. 7\n\n")
    razbor(shared_settings, *classify, cwd=tmp_path)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file, delimiter=";")
    assert (row["status"], row["value:house"], row["answer:house"], row["p:house"]) == (
        "reviewed",
        "'=1+1",
        "д. 7",
        "0,9945",
    )
