"""Calibrations that cannot be used, and those that are no longer needed."""

import shutil

import pytest

import checkpoints
from guards.office import NO_AUDITS
from razbor import Client
from razbor.contracts.errors import NotFoundError
from razbor.store.database import run
from razbor.store.learning.calibrations import KEPT
from samples import requests

OF_TASK = "task_id = (SELECT id FROM tasks WHERE name = :name)"


def sql(client, statement, task):
    with client.session.database.transaction() as connection:
        return list(run(connection, statement, name=task.name).scalars())


def test_a_damaged_calibration_is_refitted_and_the_cause_is_named(client, new_task):
    task = new_task(review=NO_AUDITS)
    client.learn(task, requests(150))
    sql(client, f"UPDATE calibrations SET state = substr(state, 1, 5000) WHERE {OF_TASK} RETURNING 1", task)
    results = client.submit(task, requests(30, seed=1)).results(wait=True)
    assert {result.calibration for result in results} == {2}
    assert "Calibration 1 could not be used" in (advice := client.report(task.name).task.advice)
    assert "damaged" in advice


def test_a_version_keeps_its_embedder_until_that_is_gone_or_a_refit_is_asked_for(
    new_settings, new_task, tmp_path
):
    task, rows = new_task(review=NO_AUDITS), requests(30, seed=1)
    settings = new_settings(embedder=str(checkpoints.embedder(tmp_path / "embedder")))
    with Client(settings) as first:
        first.learn(task, requests(150))
    shutil.rmtree(tmp_path / "embedder")
    checkpoints.embedder(tmp_path / "embedder", seed=1)
    with Client(settings) as retrained:
        assert {result.calibration for result in retrained.submit(task, rows).results(wait=True)} == {2}
        assert "embedder" in retrained.report(task.name).task.advice
    with Client(settings.model_copy(update={"embedder": "none"})) as other:
        other.learn(task, requests(150, seed=2))
        assert other.task(task.name).embedder.startswith(settings.embedder)
        other.refit(task.name)
        assert (other.task(task.name).embedder, other.report(task.name).task.calibration) == ("none", 4)


def test_only_the_newest_calibrations_keep_their_state(client, new_task):
    task = new_task()
    client.learn(task, requests(30))
    reworded = task.model_copy(update={"question": "О чём это?"})
    client.catch_up(client.task(reworded))
    for _ in range(KEPT):
        client.refit(task.name)
    kept = sql(
        client, f"SELECT number FROM calibrations WHERE {OF_TASK} AND state IS NOT NULL ORDER BY 1", task
    )
    assert kept == list(range(3, KEPT + 3))
    assert client.calibrations(task.name)[0].number == 2
    with pytest.raises(NotFoundError, match="newest"):
        client.roll_back(task.name, 2)
    assert client.submit(task, requests(30, seed=1)).results(wait=True)[0].calibration == KEPT + 3
