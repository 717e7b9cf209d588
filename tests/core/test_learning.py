import numpy as np
import pytest

from processes import eventually
from razbor import Client, read_table
from razbor.contracts import limits
from razbor.contracts.errors import InputError, NotFoundError, RazborError
from samples import OPTIONS, requests

NO_AUDITS = {"max_error": 0.05, "audit": 0}
WITH_LIFTS = OPTIONS | {"lifts": "лифты"}


def accepted_share_and_error(results):
    accepted = [result for result in results if result.status == "accepted"]
    return len(accepted) / len(results), np.mean(
        [result.answer != result.row["label"] for result in accepted]
    )


def answer_reviews(client, task, most, truth=lambda review: review.columns["label"]):
    claimed = client.reviews.claim("simulated reviewer", task, most)
    for review in claimed:
        client.reviews.answer(review.id, review.token, truth(review))
    return claimed


def counts(client, task):
    status = client.report(task).task
    return status.labels, status.fair_labels


@pytest.fixture(scope="module")
def learned(client):
    """A task with history in which a fifth of the rows cannot be told apart."""
    task = {"name": "learned", "options": OPTIONS, "review": NO_AUDITS}
    client.learn(task, requests(400, vague=0.2))
    return "learned"


def test_history_lets_rows_be_accepted_within_the_error_rate(client, learned):
    results = client.submit(learned, requests(600, seed=1, vague=0.2)).results(wait=True)
    share, error = accepted_share_and_error(results)
    assert share > 0.7
    assert error <= 0.07
    assert {result.reason for result in results} == {None, "low_confidence", "unfamiliar"}
    assert {result.calibration for result in results} == {1}


def test_the_report_is_out_of_fold(client, learned):
    quality = client.report(learned).calibration.quality
    # In fold, the vague rows would be remembered and the accuracy would be near 1.
    assert 0.8 < quality.accuracy < 0.92
    assert (quality.rows, quality.fair) == (400, True)
    assert {option.option for option in quality.options} == set(OPTIONS)
    assert sum(pair.rows for pair in quality.confusions) == round(400 * (1 - quality.accuracy))


def test_a_text_too_long_for_the_signals_is_not_accepted_on_its_beginning(client, learned):
    whole = "яма асфальт".ljust(limits.SIGNAL_CHARACTERS - 1) + "."
    fits, over = client.submit(learned, [whole, whole + "."]).results(wait=True)
    assert (fits.reason != "truncated", over.reason) == (True, "truncated")


def test_importing_the_same_history_again_changes_nothing(client, learned):
    assert client.learn(learned, requests(400, vague=0.2)).changed == 0
    assert len(client.calibrations(learned)) == 1


def test_duplicates_count_once_and_too_few_labels_give_no_threshold(client, new_task):
    task = new_task(review={})
    repeated = [
        row | {"text": row["text"].upper() + "!" * copy} for row in requests(30) for copy in range(10)
    ]
    assert client.learn(task, repeated).distinct == 30
    report = client.report(task.name)
    assert (report.task.threshold, report.calibration.labels_needed) == (None, 45)
    assert "at least 45" in report.task.advice


def test_a_rate_that_cannot_be_kept_accepts_nothing_and_offers_another(client, new_task):
    task = new_task(review={"max_error": 0.02})
    noisy = [
        row | {"label": "waste"} if number % 4 == 0 else row
        for number, row in enumerate(requests(300, keys=("roads", "heating")))
    ]
    client.learn(task, noisy)
    report = client.report(task.name)
    assert report.task.threshold is None
    offer = report.calibration
    assert f"max_error {offer.offered_error:g} would accept {offer.offered_share:.0%}" in report.task.advice


def test_unknown_labels_are_reported_with_their_lines(idle_client, new_task):
    task = new_task()
    rows = [
        {"text": f"текст {n}", "label": label}
        for n, label in enumerate(["roads", "газ", "", "газ", "ОТОПЛЕНИЕ"])
    ]
    rows.append({"text": "", "label": "roads"})
    with pytest.raises(InputError, match="'газ' on lines 2, 4"):
        idle_client.learn(task, rows, wait=False)
    assert idle_client.tasks() == []
    imported = idle_client.learn(task, rows, skip_unknown=True, wait=False)
    assert (imported.distinct, imported.unlabelled, imported.skipped) == (2, 1, 3)


def test_ru_jev_lines_are_labels_too(client, new_task):
    task = new_task(options=None, review={"max_error": 0.3})
    words = list(OPTIONS.values())
    lines = [
        {"input": row["text"], "options": words[: 2 + number % 2], "answer": number % 2}
        for number, row in enumerate(requests(60))
    ]
    assert client.learn(task, lines).distinct == 60
    assert client.report(task.name).calibration.method == "temperature"
    (result,) = client.submit(task, [{"text": "яма", "options": ["да", "нет"]}]).results(wait=True)
    # The tiny model knows nothing, and the fitted temperature has found that out.
    assert (result.calibration, result.confidence < 0.75) == (1, True)


def test_hand_picked_examples_and_razbors_own_answers_set_no_threshold(client, new_task, tmp_path):
    task = new_task()
    client.learn(task, requests(5), train_only=True, wait=False)
    job = client.submit(task, requests(5, seed=1))
    accepted = [{"text": result.row["text"], "label": result.answer} for result in job.results(wait=True)]
    client.learn(task, accepted, wait=False)
    assert counts(client, task.name) == (10, 0)

    job.export(tmp_path / "out.jsonl")
    (tmp_path / "out.jsonl").write_text((tmp_path / "out.jsonl").read_text().replace('"label"', '"was"'))
    elsewhere = new_task()
    client.learn(elsewhere, read_table(tmp_path / "out.jsonl", labelled=True), wait=False)
    assert counts(client, elsewhere.name) == (5, 0)


def test_after_the_question_is_changed_only_fresh_labels_are_fair(idle_client, new_task):
    task, history = new_task(), requests(20)
    idle_client.learn(task, history, wait=False)
    for options in (OPTIONS | {"roads": "ямы"}, WITH_LIFTS):
        idle_client.task(task.model_copy(update={"options": options}))
        assert counts(idle_client, task.name) == (20, 20)
    other = task.model_copy(update={"options": WITH_LIFTS, "question": "Кто виноват?"})
    idle_client.learn(other, history + requests(5, seed=1, keys=tuple(WITH_LIFTS)), wait=False)
    assert counts(idle_client, task.name) == (25, 5)
    mended = [history[0] | {"label": "lifts"}, *history[1:]]
    imported = idle_client.learn(other, mended, wait=False)
    assert (imported.changed, imported.unfair) == (1, {"other options": 20})
    assert counts(idle_client, task.name) == (25, 5)
    idle_client.learn(other, mended, relabelled=True, wait=False)
    assert counts(idle_client, task.name) == (25, 25)
    idle_client.task(task)
    assert counts(idle_client, task.name)[0] < 25


def test_a_reworded_task_gets_its_own_calibration_before_its_rows_are_decided(client, new_task):
    task = new_task(review=NO_AUDITS)
    client.learn(task, requests(150))
    reworded = task.model_copy(update={"options": OPTIONS | {"roads": "ямы и асфальт"}})
    job = client.submit(reworded, requests(50, seed=1))
    assert {result.calibration for result in job.results(wait=True)} == {2}
    assert [event.revision for event in client.feed(task=task.name).events] == [1] * 50

    with pytest.raises(NotFoundError):
        client.roll_back(task.name, 1)


def test_an_urgent_option_with_no_examples_is_still_watched_for_by_the_model(client, new_task):
    task, rows = (
        new_task(review=NO_AUDITS | {"always": ["waste"]}),
        requests(30, seed=1, keys=("roads", "heating")),
    )
    unaided = [result.reason == "urgent" for result in client.submit(task, rows).results(wait=True)]
    assert any(unaided)
    client.learn(task, requests(120, keys=("roads", "heating")))
    results = client.submit(task, rows).results(wait=True)
    assert all(result.reason == "urgent" for result, before in zip(results, unaided, strict=True) if before)
    assert "--train-only" in client.report(task.name).task.advice
    client.learn(task, requests(10, seed=2, keys=("waste",)), train_only=True)
    assert client.submit(task, rows).results(wait=True)[0].status == "accepted"


def test_none_of_these_is_learned(client, new_task, tmp_path):
    task = new_task(review=NO_AUDITS)
    client.learn(task, requests(200, keys=(*OPTIONS, "none")))
    job = client.submit(task, requests(20, seed=1, keys=("none",)))
    assert {result.choice for result in job.results(wait=True)} == {"none"}
    job.export(tmp_path / "out.csv")
    assert "p:none" in (tmp_path / "out.csv").read_text()


def test_reviews_alone_bring_a_threshold_that_releases_the_waiting_rows(client, new_task):
    task = new_task(review=NO_AUDITS | {"always": ["waste"]})
    job = client.submit(task, requests(600))
    job.wait()
    (held,) = client.reviews.claim("slow reviewer", task.name)
    answered = set()
    while client.report(task.name).task.threshold is None:
        answered |= {review.position for review in answer_reviews(client, task.name, 100)}
        client.catch_up(task.name)
        job.wait()
    results = job.results(wait=True)
    assert {result.position for result in results if result.status == "reviewed"} == answered
    assert results[held.position].status == "review"
    assert not any(
        result.status == "accepted" and result.probabilities["waste"] >= 0.05 for result in results
    )
    assert job.status().counts["accepted"] > 0
    assert accepted_share_and_error(results)[1] <= 0.05
    assert client.reviews.depth(task.name).waiting == job.status().counts["review"]


def test_a_refit_changes_no_decided_row_and_can_be_rolled_back(client, new_task):
    task = new_task(review=NO_AUDITS)
    client.learn(task, requests(150, vague=0.3))
    job = client.submit(task, requests(200, seed=1, vague=0.3))
    before = job.results(wait=True)
    client.learn(task, requests(300, seed=2, vague=0.3))
    assert job.results(wait=True) == before
    assert client.submit(task, ["яма асфальт"]).results(wait=True)[0].calibration == 2
    client.roll_back(task.name, 1)
    assert client.submit(task, ["яма асфальт"]).results(wait=True)[0].calibration == 1
    assert [own.active for own in client.calibrations(task.name)] == [True, False]


def test_drift_in_the_audits_stops_acceptance_and_status_says_so(client, new_task):
    task = new_task(review={"max_error": 0.05, "audit": 0.5})
    client.learn(task, requests(150))
    client.submit(task, requests(80, seed=1)).wait()
    answer_reviews(client, task.name, 15, truth=lambda review: "none")
    eventually(lambda: client.report(task.name).task.drift_at)
    client.catch_up(task.name)
    status = client.report(task.name).task
    assert (status.threshold, status.fair_labels <= 15, "Drift" in status.advice) == (None, True, True)
    assert {result.reason for result in client.submit(task, requests(10, seed=2)).results(wait=True)} == {
        "uncalibrated"
    }


def test_audits_are_raised_until_live_rows_confirm_the_history(client, new_task):
    task = new_task(review={})
    client.learn(task, requests(150))
    job = client.submit(task, requests(1_000, seed=1))
    job.wait()
    assert 60 < job.status().reasons["audit"] < 140


def test_calibration_json_goes_out_and_comes_back(client, learned, new_task):
    exported = client.export_calibration(learned)
    assert list(exported["biases"]) == list(OPTIONS.values())
    task = new_task()
    plain = client.submit(task, ["яма"]).results(wait=True)[0]
    client.import_calibration(task, {"temperature": 1000, "max_len": 256, "biases": {"вывоз мусора": 3}})
    biased = client.submit(task, ["яма"]).results(wait=True)[0]
    assert biased.probabilities["waste"] == pytest.approx(np.exp(3) / (np.exp(3) + 2), abs=0.01)
    assert biased.probabilities != plain.probabilities
    assert client.export_calibration(task)["temperature"] == 1000
    with pytest.raises(InputError, match="None of the file's biases"):
        client.import_calibration(task, {"temperature": 2, "biases": {"другое": 1}})


def test_a_fit_that_fails_keeps_the_labels_and_says_why(new_settings, new_task, tmp_path):
    task, settings = new_task(review=NO_AUDITS), new_settings(embedder=str(tmp_path / "absent"))
    with Client(settings) as broken:
        with pytest.raises(RazborError, match=r"labels are stored.*absent"):
            broken.learn(task, requests(150))
        assert "last fit failed" in broken.report(task.name).task.advice
    with Client(settings.model_copy(update={"embedder": "none"})) as mended:
        mended.learn(task, requests(150))
        assert mended.report(task.name).task.threshold is not None


def test_rewording_a_listed_option_warns_that_its_labels_are_left_behind(idle_client, new_task):
    task = new_task(options=["roads", "heating", "waste"])
    idle_client.learn(task, requests(30), wait=False)
    (warning,) = idle_client.task(new_task(name=task.name, options=["potholes", "heating", "waste"])).warnings
    assert "'roads' (8)" in warning and "{was: [old key]}" in warning
    kept = {"roads": "potholes", "heating": None, "waste": None}
    assert idle_client.task(new_task(name=task.name, options=kept)).warnings == []
