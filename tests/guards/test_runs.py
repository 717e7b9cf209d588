"""Jobs that are unlike the labels, and those that audits show to be bad."""

import random

import pytest

from guards.office import WITH_LIFTS, accepted, answer, counts
from processes import eventually, razbor
from razbor.store.database import run
from samples import requests


def with_new_kind(count, seed):
    """A quarter is about lifts, in words that the labels give to roads."""
    new = [
        row | {"text": f"{row['text']} яма асфальт"}
        for row in requests(count // 4, seed=f"new {seed}", keys=("lifts",))
    ]
    return requests(count - len(new), seed=seed) + new


@pytest.fixture
def learned(client, new_task):
    def make(**review):
        task = new_task(options=WITH_LIFTS, review=review)
        client.learn(task, requests(300))
        return task

    return make


def test_a_job_of_new_kinds_waits_for_its_own_answers_and_then_leaves_by_itself(
    client, shared_settings, learned
):
    task = learned()
    usual, job = client.submit(task, requests(200, seed=1)), client.submit(task, with_new_kind(400, 2))
    assert accepted(usual.results(wait=True))[0] > 0.7
    usual.cancel()
    job.wait()
    status = job.status()
    assert (status.reasons, status.answers_needed) == ({"unconfirmed": 400}, 120)
    assert client.report(task.name).task.unconfirmed == 400
    assert "It takes 120 more answers" in razbor(shared_settings, "export", job.id).stderr

    assert all(review.blind for review in answer(client, task, 50))
    assert job.status().answers_needed == 70
    answer(client, task, 70)
    share, error = accepted(job.results(wait=True))
    assert share > 0.5
    assert error <= 0.05
    assert (job.status().advice, client.report(task.name).task.unconfirmed) == (None, 0)


def test_with_no_audits_such_a_job_is_warned_of_and_not_held(client, learned):
    job = client.submit(learned(audit=0), with_new_kind(400, 1))
    assert accepted(job.results(wait=True))[0] > 0.6
    assert "unlike the task's labels" in job.status().advice


def test_a_stream_of_small_jobs_is_held_while_it_is_unlike_the_labels(client, learned):
    task = learned()

    def held(rows):
        jobs = [client.submit(task.name, rows[start : start + 10]) for start in range(0, len(rows), 10)]
        return ["unconfirmed" in {result.reason for result in job.results(wait=True)} for job in jobs]

    assert not any(held(requests(100, seed=1)))
    assert all(held(random.Random(0).sample(with_new_kind(300, 2), 300))[-10:])
    assert client.submit(task.name, ["яма асфальт"]).results(wait=True)[0].reason == "unconfirmed"
    assert not held(requests(400, seed=3))[-1]


def test_rows_accepted_before_a_streams_alarm_are_recalled_if_its_threshold_rejects_them(client, learned):
    task, rows = learned(), random.Random(0).sample(with_new_kind(400, 1), 400)
    jobs = []
    for start in range(0, len(rows), 20):
        jobs.append(client.submit(task.name, rows[start : start + 20]))
        jobs[-1].wait()

    def wrongly_accepted():
        results = [result for job in jobs for result in job.results(wait=True)]
        return sum(result.status == "accepted" and result.row["label"] != result.answer for result in results)

    assert wrongly_accepted() > 0
    answer(client, task, 150)
    eventually(lambda: wrongly_accepted() == 0)


def reorganised(rows):
    return [row | {"label": "waste"} if row["label"] == "roads" else row for row in rows]


def test_a_bad_run_is_recalled_with_events_and_an_earlier_one_is_not(client, learned):
    task = learned(audit=0.3)
    sound = client.submit(task, requests(100, seed=1))
    sound.wait()
    answer(client, task, 100)
    before = sound.results()
    job = client.submit(task, reorganised(requests(400, seed=2)))
    was_accepted = {result.id for result in job.results(wait=True) if result.status == "accepted"}
    kept = min(was_accepted)
    client.correct(kept, "none", task=task.name)
    answer(client, task, job.status().reasons["audit"])

    eventually(lambda: "recalled" in job.status().reasons)
    results = job.results(wait=True)
    recalled = {result.id for result in results if result.reason == "recalled"}
    assert accepted(results)[1] <= 0.05
    assert kept not in recalled and recalled <= was_accepted
    events = [
        (event.type, event.answer is None, event.reason)
        for event in client.history(min(recalled), task=task.name)
    ]
    assert events == [("accepted", False, None), ("review", True, "recalled")]
    assert sound.results() == before
    assert "`recalled`" in job.status().advice


def test_recalled_rows_leave_by_themselves_once_their_answers_give_a_threshold(client, learned):
    task = learned(audit=0.1)
    job = client.submit(task, requests(400, seed=1))
    job.wait()
    # A careless reviewer: too few audits for drift, and enough to doubt the job.
    answer(client, task, 4, lambda review: "none")
    eventually(lambda: "recalled" in job.status().reasons)
    job.wait()
    assert "accepted" not in job.status().counts
    assert client.report(task.name).task.drift_at is None
    answer(client, task, job.status().reasons["audit"] + job.status().answers_needed)
    assert accepted(job.results(wait=True))[0] > 0.4


def test_history_with_no_dates_does_not_vouch_after_a_drift(client, learned):
    task = learned(audit=0.5)
    client.submit(task, requests(80, seed=1)).wait()
    answer(client, task, 15, lambda review: "none")
    fair = counts(client, task)[1]
    assert client.learn(task, requests(100, seed=2)).unfair == {"before drift": 100}
    assert counts(client, task)[1] == fair <= 15


def test_rejected_rows_are_released_by_audits_among_them_and_not_by_confirmations(client, new_task):
    for audit, released in ((0, False), (0.5, True)):
        task = new_task(options=WITH_LIFTS, review={"audit": audit})
        client.learn(task, requests(200, vague=0.15))
        job = submit_unscreened(client, task, requests(300, seed=1, keys=("lifts",)))
        assert accepted(job.results(wait=True))[0] < 0.1
        answer(client, task, 140)
        assert (accepted(job.results(wait=True))[0] > 0.3) == released


def submit_unscreened(client, task, rows):
    """As if its rows had come a few at a time among usual ones, so that they are rejected and not held."""
    job = client.submit(task, rows)
    job.wait()
    job.cancel()
    with client.session.database.transaction() as connection:
        run(connection, "DELETE FROM runs WHERE job_id = :id", id=job.id)
    job.retry()
    return job


def test_after_a_history_with_a_quota_for_each_option_a_job_with_another_mix_waits(client, new_task):
    task = new_task(review={"max_error": 0.05})
    history = [row for key in task.options for row in requests(120, seed=key, keys=(key,))]
    assert "quota" in client.learn(task, history).notes[0]
    even, skewed = requests(300, seed=1), requests(100, seed=2) + requests(200, seed=3, keys=("heating",))
    assert accepted(client.submit(task, even).results(wait=True))[0] > 0.7
    assert {result.reason for result in client.submit(task, skewed).results(wait=True)} == {"unconfirmed"}
