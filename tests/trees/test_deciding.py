import csv
import json

import pytest

from razbor.contracts.errors import InputError
from trees.forest import PARENTS, in_tree, is_right, tree_task


def decided(client, review=None, history=None, rows=None, **fields):
    task = tree_task(review, **fields)
    client.learn(task, history or in_tree(600))
    job = client.submit(task.name, rows or in_tree(300, seed=1))
    job.wait()
    return task, job


@pytest.fixture(scope="module")
def to_leaves(client):
    return decided(client)


@pytest.fixture(scope="module")
def to_branches(client):
    return decided(client, {"depth": 1})


def test_a_row_with_an_unsure_leaf_waits_with_its_branch(to_leaves):
    results = to_leaves[1].results()
    accepted = [own for own in results if own.status == "accepted"]
    assert len(accepted) > 150 and all(own.answer == own.branch == own.choice for own in accepted)
    waiting = [own for own in results if own.status == "review" and own.row["vague"]]
    assert sum(own.branch == PARENTS[own.row["label"]] for own in waiting) > 0.7 * len(waiting) > 50
    assert all(own.answer is None and own.choice in PARENTS for own in waiting)


def test_under_a_depth_the_answer_is_the_branch_and_goes_deeper_where_it_can(to_branches):
    accepted = [own for own in to_branches[1].results() if own.status == "accepted"]
    assert len(accepted) > 260 and all(own.answer == own.branch for own in accepted)
    assert sum(map(is_right, accepted)) >= 0.95 * len(accepted)
    assert sum(own.answer in PARENTS for own in accepted) > 140
    assert sum(own.answer not in PARENTS for own in accepted) > 60


def test_every_level_has_a_threshold_in_the_report(client, to_leaves):
    calibration = client.report(to_leaves[0].name).calibration
    top, leaves = calibration.levels
    assert (top.level, leaves.level, leaves.threshold) == (1, 2, calibration.threshold)
    assert top.reached > 0.9 > 0.8 > leaves.reached > 0.5


def test_a_filter_by_a_branch_gives_all_that_lies_under_it(client, to_branches):
    task, job = to_branches
    under = {"housing", "heating", "lifts"}
    expected = [own.id for own in job.results() if own.answer in under]
    assert {own.answer for own in job.results(answer="housing")} == under
    assert [own.id for own in job.results(answer="жильё")] == expected
    events = client.feed(task=task.name, answer="housing").events
    assert [own.id for own in events] == expected and all(own.branch == own.answer for own in events)
    assert {own.answer for own in job.results(answer="жильё / лифты")} == {"lifts"}


def test_a_department_below_the_depth_gets_no_key_since_its_rows_would_miss_it(client, to_branches):
    name = to_branches[0].name
    with pytest.raises(InputError, match="Give the key 'housing'"):
        client.keys.create(name, "reader", tasks=[name], answer="lifts")


def test_a_table_has_the_branch_and_no_column_for_each_leaf(client, to_leaves, tmp_path):
    job = client.submit(to_leaves[0].name, [{"text": "яма асфальт улица", "branch": "филиал 7"}])
    job.wait()
    job.export(tmp_path / "out.tsv")
    (row,) = csv.DictReader((tmp_path / "out.tsv").read_text("utf-8-sig").splitlines(), delimiter="\t")
    assert (row["input_branch"], row["branch"]) == ("филиал 7", "roads")
    assert row["answer_path"] == "улицы › ремонт дорог"
    assert next(iter(json.loads(row["probabilities"]))) == "roads"
    assert not any(column.startswith("p:") for column in row)
    job.export(tmp_path / "out.jsonl")
    line = json.loads((tmp_path / "out.jsonl").read_text())
    assert (line["input_branch"], line["branch"]) == ("филиал 7", "roads")


def test_a_plain_confidence_holds_for_every_level(client):
    _, job = decided(client, {"min_confidence": 0.8, "depth": 1})
    accepted = [own for own in job.results() if own.status == "accepted"]
    assert len(accepted) > 280
    assert all((own.answer == own.choice) == (own.confidence >= 0.8) for own in accepted)


def test_an_urgent_branch_makes_its_leaves_urgent(client):
    _, job = decided(client, {"always": "housing"}, rows=in_tree(40, seed=2))
    urgent = {own.id for own in job.results() if own.reason == "urgent"}
    assert urgent >= {own.id for own in job.results() if PARENTS[own.row["label"]] == "housing"} > set()
