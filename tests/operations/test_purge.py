import json
from datetime import timedelta

import pytest

from processes import razbor
from razbor.contracts.errors import ConflictError, InputError, NotFoundError
from razbor.pipeline.jobs.messages import submit_message
from razbor.store.database import run
from razbor.store.tables import metadata
from samples import requests

SECRET = "щёлкающий счётчик у подъезда яма асфальт"


def scalar(client, sql, **parameters):
    with client.session.database.transaction() as connection:
        return run(connection, sql, **parameters).scalar()


def tables_holding(client, text):
    return {
        table
        for table in metadata.tables
        if scalar(client, f"SELECT count(*) FROM {table} t WHERE strpos(t::text, :text) > 0", text=text)
    }


def age(client, job):
    scalar(
        client,
        "UPDATE jobs SET created_at = now() - interval '400 days' WHERE id = :id RETURNING id",
        id=job.id,
    )


def test_a_row_goes_with_its_labels_scores_and_the_calibrations_that_held_it(client, new_task):
    task = new_task(review={"max_error": 0.05, "audit": 0}, scoring="exact")
    client.learn(task, [*requests(120), {"id": "in-history", "text": SECRET.upper(), "label": "roads"}])
    job = client.submit(task, [{"id": task.name, "text": SECRET}, *requests(3, seed=1)])
    job.wait()
    client.correct(task.name, "waste")
    assert tables_holding(client, SECRET) == {"rows", "labels"}
    scores = scalar(client, "SELECT count(*) FROM scores")

    trial = client.purge(row_id=task.name, dry_run=True)
    assert tables_holding(client, SECRET) == {"rows", "labels"}
    assert [own.number for own in client.calibrations(task.name)] == [1]

    purged = client.purge(row_id=task.name)
    assert purged == trial
    (account,) = purged.tasks
    assert (purged.rows, purged.scores, account.labels, account.calibrations) == (1, 2, 1, 1)
    assert account.accepted_after > 0.5
    assert tables_holding(client, SECRET) == tables_holding(client, SECRET.upper()) == set()
    assert scalar(client, "SELECT count(*) FROM scores") == scores - 2
    assert [result.position for result in job.results()] == [1, 2, 3]
    assert (job.status().total, sum(job.status().counts.values())) == (3, 3)
    with pytest.raises(NotFoundError):
        client.roll_back(task.name, 1)
    assert client.submit(task, ["яма асфальт"]).results(wait=True)[0].calibration == 2


def test_a_task_whose_last_labels_go_is_uncalibrated_again(client, new_task):
    task = new_task(review={})
    client.learn(task, requests(120))
    (account,) = client.purge(older_than=timedelta(0), task=task.name).tasks
    assert (account.labels, account.accepted_before > 0.5, account.accepted_after) == (120, True, None)
    assert client.submit(task, ["яма асфальт"]).results(wait=True)[0].reason == "uncalibrated"


def test_age_spares_new_rows_and_rows_that_nobody_has_decided(client, shared_settings, new_task):
    task = new_task()
    old, new = client.submit(task, requests(5)), client.submit(task, requests(5, seed=1))
    waiting = client.submit(
        task.model_copy(update={"review": new_task(review={}).review}), requests(2, seed=2)
    )
    for job in (old, new, waiting):
        job.wait()
    age(client, old)
    age(client, waiting)
    purged = json.loads(
        razbor(shared_settings, "purge", "--older-than", 365, "--task", task.name, "--json").stdout
    )
    assert (purged["rows"], purged["jobs"], purged["spared"]) == (5, 1, 2)
    with pytest.raises(NotFoundError):
        old.status()
    assert (len(new.results()), len(waiting.results())) == (5, 2)
    assert "Erased: 2 rows, 1 whole jobs" in razbor(shared_settings, "purge", "--job", waiting.id).stdout
    assert client.reviews.depth(task.name).waiting == 0


def test_purging_an_id_leaves_other_peoples_rows_alone(idle_client, new_task):
    first = idle_client.submit(new_task(), [{"id": "1", "text": SECRET}, {"id": "2", "text": "лужа"}])
    idle_client.submit(new_task(), [{"id": "1", "text": "другой человек"}])
    with pytest.raises(ConflictError, match="different texts"):
        idle_client.purge(row_id="1")
    with pytest.raises(InputError, match="give an age"):
        idle_client.purge()
    assert idle_client.purge(row_id="1", job=first.id).rows == 1
    assert (first.status().counts, tables_holding(idle_client, "другой человек")) == ({"queued": 1}, {"rows"})

    message = {"rows": [{"id": 7, "text": "first secret"}, {"id": 8, "text": "second secret"}]}
    submit_message(idle_client.session.database, message, default_model="unused")
    assert idle_client.purge(row_id="7").messages == 1
    assert tables_holding(idle_client, "first secret") == set()
    assert tables_holding(idle_client, "second secret") == {"rejected_messages"}
    assert idle_client.purge(older_than=timedelta(0)).messages == 1
    assert tables_holding(idle_client, "second secret") == set()
