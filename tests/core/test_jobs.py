import json
import math
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from celery import Celery

import checkpoints
from processes import eventually
from razbor.contracts import limits
from razbor.contracts.errors import ConflictError, InputError, LimitError, ModelError, NotFoundError
from razbor.scoring.checkpoints.locate import resolve
from razbor.scoring.models import load_scorer
from razbor.scoring.scorer import Ask
from razbor.store.database import run
from samples import OPTIONS, requests


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum()


def tokens_read(client, job):
    with client.session.database.transaction() as connection:
        return run(connection, "SELECT sum(tokens) FROM decisions WHERE job_id = :job", job=job.id).scalar()


def test_every_row_gets_its_result_in_order_with_its_columns(client, new_task):
    rows = [row | {"район": {"код": number}} for number, row in enumerate(requests(150))]
    job = client.submit(new_task(), rows)
    results = job.results(wait=True)
    assert [result.row for result in results] == rows
    assert [result.id for result in results] == [row["id"] for row in rows]
    for result in results:
        assert list(result.probabilities) == list(OPTIONS)
        assert math.isclose(sum(result.probabilities.values()), 1, abs_tol=1e-5)
        assert result.answer == result.choice == max(result.probabilities, key=result.probabilities.get)
        assert result.confidence == result.probabilities[result.choice]
    status = job.status()
    assert (status.state, status.lane, status.counts) == ("done", "bulk", {"accepted": 150})


def test_probabilities_use_the_checkpoints_temperature_and_biases(client, new_task, tmp_path):
    model = str(checkpoints.ru_jev(tmp_path, temperature=2.0, biases={"отопление": 1.5}))
    (result,) = client.submit(new_task(model=model), ["яма на дороге"]).results(wait=True)
    (raw,) = load_scorer(resolve(model)).score([Ask("яма на дороге", tuple(OPTIONS.values()))])
    expected = softmax(raw.values / 2.0 + [0, 1.5, 0])
    assert list(result.probabilities.values()) == pytest.approx(expected, abs=0.05)
    assert result.model == str(resolve(model))


def test_a_boolean_takes_its_question_from_the_task_or_the_row(client, new_task):
    question = "Житель просит перерасчёт?"
    asked = client.submit(new_task(type="boolean", options=None, question=question), ["верните деньги"])
    rows = [{"context": "верните деньги", "question": question}, {"text": "без вопроса"}]
    own, without = client.submit(new_task(type="boolean", options=None), rows).results(wait=True)
    assert list(own.probabilities) == ["yes", "no"]
    assert own.probabilities == asked.results(wait=True)[0].probabilities
    assert (without.status, "no question" in without.reason) == ("failed", True)


def test_a_scale_gives_the_expected_level(client, new_task):
    task = new_task(type="scale", options=["плохо", "средне", "хорошо"])
    (result,) = client.submit(task, ["спасибо за ремонт"]).results(wait=True)
    assert result.score == pytest.approx(
        result.probabilities["средне"] + 2 * result.probabilities["хорошо"], abs=1e-4
    )


def test_rows_can_bring_their_own_options(client, new_task):
    rows = [
        {"text": "яма", "options": ["дороги", "тепло"]},
        {"text": "яма", "options": {"a": "дороги", "b": "тепло", "c": "мусор"}},
        {"text": "яма", "options": "дороги | тепло"},
        {"text": "яма", "options": ["дороги"]},
        {"text": "яма"},
    ]
    two, three, cell, one, bare = client.submit(new_task(options=None), rows).results(wait=True)
    assert (list(two.probabilities), list(three.probabilities)) == (["дороги", "тепло"], ["a", "b", "c"])
    assert cell.probabilities == pytest.approx(two.probabilities, abs=1e-4)
    share = three.probabilities["a"] / (three.probabilities["a"] + three.probabilities["b"])
    assert two.probabilities["дороги"] == pytest.approx(share, abs=1e-2)
    assert "at least two" in one.reason
    assert "no options" in bare.reason


def test_a_bad_row_fails_alone(client, new_task):
    texts = ["яма", "", "  ", None, {"a": 1}, "я" * (limits.TEXT_CHARACTERS + 1), "до\x00м", "до\ud800м", 404]
    job = client.submit(new_task(), [{"id": number, "text": text} for number, text in enumerate(texts)])
    results = job.results(wait=True)
    assert [result.status for result in results] == ["accepted"] + ["failed"] * 5 + ["accepted"] * 3
    assert [result.id for result in results] == [str(number) for number in range(len(texts))]
    assert results[1].reason == "line 2: text: empty"
    assert "limit of 100000 characters" in results[5].reason
    assert results[6].row["text"] == "до\x00м"


def test_values_come_back_as_they_were_sent(client, new_task):
    row = {"id": "007", "text": "=1+1", "big": 10**25, "nested": [1.5, None, {"да": True}], "status": "mine"}
    assert client.submit(new_task(), [row]).results(wait=True)[0].row == row


def test_rows_past_a_limit_are_refused_and_leave_no_job(client, new_task):
    deep = "дно"
    for _ in range(limits.NESTING + 1):
        deep = [deep]
    for extra in (deep, "я" * (limits.ROW_BYTES + 1)):
        with pytest.raises(LimitError, match="Row 2"):
            client.submit(new_task(), ["яма", {"text": "яма", "extra": extra}], idempotency_key="too-much")
    with pytest.raises(NotFoundError):
        client.job("too-much")
    with pytest.raises(InputError, match="single row in a list"):
        client.submit(new_task(), "яма")


def test_a_long_text_is_read_whole_up_to_the_limit_and_then_reviewed(client, new_task):
    filler = "обычное слово " * 200
    rows = [filler, filler + "запах газа в подъезде и яма", "обычное слово " * 7_000]
    plain, with_ending, endless = client.submit(new_task(), rows).results(wait=True)
    assert (plain.status, with_ending.status) == ("accepted", "accepted")
    assert plain.probabilities != with_ending.probabilities
    assert (endless.status, endless.reason, endless.answer) == ("review", "truncated", None)


def test_min_confidence_splits_the_rows_at_the_threshold(client, new_task):
    rows = requests(60)
    middle = float(
        np.median([result.confidence for result in client.submit(new_task(), rows).results(wait=True)])
    )
    for result in client.submit(new_task(review={"min_confidence": middle}), rows).results(wait=True):
        expected = ("accepted", None) if result.confidence >= middle else ("review", "low_confidence")
        assert (result.status, result.reason) == expected


def test_an_always_option_is_urgent_even_when_it_is_not_the_choice(client, new_task):
    results = client.submit(
        new_task(review={"min_confidence": 0, "always": ["waste"]}), requests(80)
    ).results(wait=True)
    assert all((result.reason == "urgent") == (result.probabilities["waste"] >= 0.05) for result in results)
    assert any(result.reason == "urgent" and result.choice != "waste" for result in results)


def test_nothing_is_accepted_on_an_unchecked_confidence(client, new_task):
    task = new_task(review={})
    job = client.submit(task, requests(30))
    assert {(result.reason, result.answer) for result in job.results(wait=True)} == {("uncalibrated", None)}
    assert "razbor learn" in client.report(task.name).task.advice


def test_a_budget_reviews_the_riskiest_share(client, new_task):
    results = client.submit(new_task(review={"budget": 0.2}), requests(600)).results(wait=True)
    reviewed = [result.confidence for result in results if result.status == "review"]
    assert 0.13 < len(reviewed) / len(results) < 0.27
    assert np.median(reviewed) < np.quantile([result.confidence for result in results], 0.2)


def test_scores_are_paid_for_once_across_jobs(client, new_task):
    rows = requests(20, seed=uuid.uuid4().int)
    first = client.submit(new_task(), rows)
    first.wait()
    again = client.submit(new_task(review={"min_confidence": 0.9}), rows)
    reworded = client.submit(new_task(options=OPTIONS | {"roads": "ямы"}), rows)
    assert [r.probabilities for r in again.results(wait=True)] == [r.probabilities for r in first.results()]
    reworded.wait()
    assert (
        tokens_read(client, first) > 0,
        tokens_read(client, again),
        tokens_read(client, reworded) > 0,
    ) == (True, 0, True)


def test_one_key_gives_one_job_however_many_race(client, new_task):
    task, rows, key = new_task(), requests(200), uuid.uuid4().hex
    with ThreadPoolExecutor(8) as pool:
        (number,) = set(pool.map(lambda _: client.submit(task, rows, idempotency_key=key).id, range(8)))
    assert (client.job(key).id, client.job(number).total) == (number, 200)


def test_a_key_is_refused_for_other_content(client, new_task):
    task, key = new_task(), uuid.uuid4().hex
    client.submit(task, ["яма"], idempotency_key=key)
    other = task.model_copy(update={"question": "Куда направить?"})
    for arguments in ((task, ["лужа"]), (task, ["яма", "яма"]), (other, ["яма"])):
        with pytest.raises(ConflictError, match="new key"):
            client.submit(*arguments, idempotency_key=key)
    assert client.task(task.name).version == 1


def test_a_job_with_no_rows_is_done(client, new_task):
    assert client.submit(new_task(), []).results(wait=True) == []


def test_cancelled_rows_come_back_with_retry(idle_client, new_task):
    job = idle_client.submit(new_task(review={}), [*requests(30), ""])
    assert {result.status for result in job.results()} == {"queued"}
    with pytest.raises(TimeoutError):
        job.wait(timeout=0.1)
    job.cancel()
    assert (job.status().state, job.status().counts) == ("cancelled", {"cancelled": 31})
    assert job.retry() == 31
    assert job.status().counts == {"queued": 31}

    idle_client.session.start_workers(service=False)
    job.wait()
    assert job.status().counts == {"review": 30, "failed": 1}
    answered, held = idle_client.reviews.claim("a", count=2)
    idle_client.reviews.answer(answered.id, answered.token, "roads")
    job.cancel()
    assert job.status().counts == {"cancelled": 29, "reviewed": 1, "failed": 1}
    assert idle_client.reviews.depth().waiting == 0
    with pytest.raises(ConflictError):
        idle_client.reviews.answer(held.id, held.token, "roads")
    types = [event.type for event in idle_client.history(held.row_id)]
    assert types == ["cancelled", "review", "cancelled"]


def test_a_model_that_workers_cannot_load_stops_the_wait_and_loses_nothing(client, new_task, tmp_path):
    folder = checkpoints.ru_jev(tmp_path / "model")
    name = client.task(new_task(model=str(folder))).task.name
    folder.rename(tmp_path / "away")
    job = client.submit(name, requests(5))
    with pytest.raises(ModelError, match="model"):
        job.wait()
    assert (job.status().counts, job.status().error is None) == ({"queued": 5}, False)
    (tmp_path / "away").rename(folder)
    assert {result.status for result in job.results(wait=True)} == {"accepted"}
    assert job.status().error is None


@pytest.fixture
def send(client):
    """A producer that has only the broker."""
    with Celery(broker=client.session.settings.broker_url) as producer:
        yield lambda *arguments: producer.send_task("razbor.submit", arguments, queue="razbor")


def test_a_celery_message_becomes_one_job_however_often_it_is_sent(client, new_task, send):
    task, key = new_task(), uuid.uuid4().hex
    for _ in range(2):
        send({"task": task.model_dump(), "rows": requests(3), "idempotency_key": key})
    send({"task": task.name, "rows": ["яма"], "idempotency_key": f"{key}-last"})
    eventually(lambda: any(job.idempotency_key == f"{key}-last" for job in client.status().jobs))
    assert [job.total for job in client.status().jobs if job.task == task.name].count(3) == 1
    assert len(client.job(key).results(wait=True)) == 3


def test_an_invalid_celery_message_is_kept_with_its_error(client, new_task, send):
    task, key = new_task(), uuid.uuid4().hex
    send({"task": task.model_dump(), "rows": ["без ключа"]})
    send("вздор", 2)
    send({"task": task.name, "rows": ["яма"], "idempotency_key": key})
    rejected = eventually(lambda: len(found := client.status().rejected_messages) >= 3 and found)
    assert "idempotency_key: Field required" in rejected[2].error
    with pytest.raises(InputError, match="no task named"):
        client.job(key)
    with client.session.database.transaction() as connection:
        body = run(
            connection, "SELECT body FROM rejected_messages WHERE id = :id", id=rejected[2].id
        ).scalar()
    assert json.loads(body)["rows"] == ["без ключа"]

    send({"task": task.model_dump(), "rows": ["яма"], "idempotency_key": key})
    eventually(lambda: key not in [message.idempotency_key for message in client.status().rejected_messages])
    assert client.job(key).total == 1
