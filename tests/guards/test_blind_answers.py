from guards.office import NO_AUDITS, accepted, answer, counts, truth
from razbor.store.database import run
from samples import requests


def test_reviewers_who_confirm_what_they_see_do_not_spoil_the_threshold(client, new_task):
    task = new_task(review=NO_AUDITS)
    job = client.submit(task, requests(500, vague=0.1))
    job.wait()
    while "uncalibrated" in job.status().reasons:
        for review in answer(client, task, 100, lambda review: review.choice or truth(review)):
            assert (review.blind, review.confidence) == (True, None)
            assert [option.probability for option in review.options] == [None] * 3
        job.wait()
    share, error = accepted(job.results())
    assert share > 0.3
    assert error <= 0.06
    (unsure,) = client.reviews.claim("clerk", task.name)
    assert (unsure.blind, unsure.choice is None) == (False, False)


def test_a_blind_review_shows_no_similar_labels_nor_an_earlier_runs_columns(client, new_task):
    task, (row,) = new_task(review={}), requests(1)
    client.learn(task, [row], train_only=True)
    client.submit(task, [row | {"choice": "roads", "confidence": 0.9, "p:roads": 0.9, "район": "Юг"}]).wait()
    (review,) = client.reviews.claim("clerk", task.name)
    assert set(review.columns) == {"label", "район"}
    assert client.reviews.similar(review.id, review.token) == []


def test_suggestions_return_once_more_blind_answers_would_not_help(client, new_task):
    task = new_task(review={"max_error": 0.2, "audit": 0})
    client.learn(task, requests(260, vague=1))
    client.submit(task, requests(80, seed=1, vague=1)).wait()
    served = answer(client, task, 80)
    blind = sum(review.blind for review in served)
    assert {review.reason for review in served} == {"uncalibrated"}
    assert 4 < blind < 40
    assert all(review.blind == (review.choice is None) for review in served)
    assert counts(client, task) == (340, 260 + blind)


def test_answers_to_single_requests_do_not_release_a_bulk_backlog(client, new_task):
    task = new_task(review=NO_AUDITS)
    backlog = client.submit(task, requests(300, seed=1), lane="bulk")
    client.submit(task, requests(100), lane="interactive").wait()
    backlog.wait()
    answer(client, task, 100)
    backlog.wait()
    assert client.report(task.name).task.threshold is not None
    status = backlog.status()
    assert (status.reasons, status.answers_needed) == ({"uncalibrated": 300}, 120)
    answer(client, task, 120)
    assert accepted(backlog.results(wait=True))[0] > 0.5


def test_skipped_reviews_count_as_errors_until_they_are_answered(client, new_task):
    task = new_task(review=NO_AUDITS)
    # Nothing in their texts tells the hard rows, whose right answer is another.
    rows = [row | {"label": "none"} if number % 4 == 0 else row for number, row in enumerate(requests(300))]
    job = client.submit(task, rows)
    job.wait()
    answer(client, task, 200, lambda review: None if truth(review) == "none" else truth(review))
    status = client.report(task.name).task
    assert status.threshold is None
    assert "skipped reviews count as errors" in status.advice


def test_a_row_that_is_decided_again_keeps_its_place_in_time(client, new_task):
    task = new_task(review=NO_AUDITS)
    job = client.submit(task, requests(20, seed=1, vague=1))
    job.wait()
    since = client.reviews.depth(task.name).oldest
    client.learn(task, requests(150))
    job.wait()
    assert "uncalibrated" not in job.status().reasons
    assert client.reviews.depth(task.name).oldest == since


def test_a_label_that_commits_while_the_sweep_looks_is_not_missed(idle_client, new_task):
    from razbor.pipeline.working import sweep
    from razbor.store.learning import fits, labels

    task, database = new_task(), idle_client.session.database
    version = idle_client.definitions.stored(idle_client.task(task))
    with database.transaction() as earlier:
        labels.note_changes(earlier, version.task_id)
    with database.transaction() as slow:
        labels.note_changes(slow, version.task_id)
        sweep.tend(database)
        assert run(slow, "SELECT changes_seen FROM versions").scalar() == 1
    with database.transaction() as connection:
        assert [own.id for own in fits.with_unseen_changes(connection)] == [version.id]
