"""A quarter's changes to the options, on a task that is at work."""

import random
import uuid

import pytest

from guards.office import accepted, answer
from processes import razbor
from razbor import Task
from razbor.contracts.errors import ConflictError
from trees.forest import PARENTS, TREE, in_tree, tree_task

_SYLLABLES = [consonant + vowel for consonant in "бвгдзклмнпрст" for vowel in "аоуие"]


def _word(draw):
    return "".join(draw.choices(_SYLLABLES, k=4))


CUES = {f"k{number}": [_word(random.Random(f"{number} {own}")) for own in range(5)] for number in range(21)}
*OLD, NEW = CUES
OPTIONS = {key: CUES[key][0] for key in OLD}


def flow(count, seed, keys=tuple(CUES)):
    draw = random.Random(seed)
    labels = draw.choices(keys, k=count)
    return [
        {
            "id": f"{seed}-{number}",
            "text": " ".join([_word(draw), _word(draw), *draw.sample(CUES[key], 2)]),
            "label": key,
        }
        for number, key in enumerate(labels)
    ]


def decided(client, task, rows):
    job = client.submit(task.name, rows)
    results = job.results(wait=True)
    job.cancel()
    return results


@pytest.fixture
def task(client):
    """Its history has the requests of the option that is yet to come, under another's key."""
    own = Task(name=uuid.uuid4().hex, model="none", embedder="none", options=OPTIONS, review={"audit": 0})
    client.learn(own, [row | {"label": "k0"} if row["label"] == NEW else row for row in flow(900, 0)])
    return own


def changed(client, task, options):
    version = client.task(task.changed(options=options), publish=False)
    client.catch_up(version)
    return client.task(version)


def test_renaming_and_merging_cost_no_label_and_no_acceptance(client, task):
    rows = flow(300, 1, OLD)
    before = accepted(decided(client, task, rows))[0]
    options = {key: words for key, words in OPTIONS.items() if key not in ("k1", "k2", "k3")}
    done = changed(client, task, options | {"one": {"was": "k1"}, "both": {"was": ["k2", "k3"]}})
    assert done.changes[:2] == ["options renamed: k1 -> one", "options merged: k2 -> both, k3 -> both"]
    assert not done.warnings
    status = client.report(task.name).task
    assert (status.labels, status.fair_labels) == (900, 900)
    now = {"k1": "one", "k2": "both", "k3": "both"}
    share, error = accepted(
        decided(client, task, [own | {"label": now.get(own["label"], own["label"])} for own in rows])
    )
    assert share >= before - 0.03 > 0.85 and error == 0


def test_a_reader_follows_a_renaming_and_not_a_merger(client, task):
    readers = {}
    for key in ("k1", "k2"):
        client.keys.create(name := f"{task.name} {key}", "reader", tasks=[task.name], answer=key)
        (readers[key],) = (client.within(own.reach) for own in client.keys.listing() if own.name == name)
    options = {key: words for key, words in OPTIONS.items() if key not in ("k1", "k2")}
    done = changed(
        client, task, options | {"one": {"was": "k1"}, "k3": {"words": OPTIONS["k3"], "was": "k2"}}
    )
    assert [own for own in done.changes if "no more" in own] == [
        f"the key '{task.name} k2' will get no more requests: no row can have k2"
    ]
    decided(client, task, flow(60, 1, ["k1", "k2", "k3"]))
    assert {event.answer for event in readers["k1"].feed().events} == {"one"}
    assert not readers["k2"].feed().events


def test_an_added_option_holds_only_the_rows_that_are_like_it_until_their_answers_release_them(client, task):
    before = accepted(decided(client, task, flow(400, 1)))[0]
    wider = task.changed(options=OPTIONS | {NEW: CUES[NEW][0]})
    client.learn(wider, flow(5, 2, [NEW]), train_only=True)
    assert client.report(task.name).task.fair_labels == 900
    job = client.submit(task.name, flow(1500, 3))
    results = job.results(wait=True)
    share, error = accepted(results)
    assert share > 0.8 * before and error < 0.005
    assert {own.reason for own in results if own.row["label"] == NEW} == {"unconfirmed"}
    assert "may belong to an option that was added" in job.status().advice

    assert all(review.blind for review in answer(client, task, job.status().answers_needed))
    job.wait()
    job.cancel()
    assert client.report(task.name).task.fair_labels == 900
    later = decided(client, task, flow(600, 4))
    assert accepted(later)[0] > 0.85 * before and "unconfirmed" not in {own.reason for own in later}
    share, error = accepted([own for own in later if own.row["label"] == NEW])
    assert share > 0.1 and error == 0


def test_removing_an_option_says_what_becomes_of_its_labels_and_holds_its_kind(client, task):
    waiting = client.submit(task.name, flow(3, 1, ["k5"]))
    waiting.wait()
    client.correct("1-0", task=task.name)
    fewer = {key: words for key, words in OPTIONS.items() if key != "k5"}
    said = client.preview(task.changed(options=fewer)).acceptance
    count = sum(row["label"] == "k5" for row in flow(900, 0))
    assert f"The {count} labels of k5 stay stored and are not used" in said
    assert "keep the options of their job's version" in said and "should go on" in said
    changed(client, task, fewer)
    results = decided(client, task, flow(400, 2, OLD))
    assert {own.reason for own in results if own.row["label"] == "k5"} == {"unconfirmed"}
    assert accepted(results)[0] > 0.7


def test_a_job_is_not_held_as_a_whole_for_the_requests_of_removed_options(client, task):
    fewer = {key: words for key, words in OPTIONS.items() if key not in ("k5", "k6", "k7")}
    client.task(task.changed(options=fewer, review={"audit": 0.02}))
    assert accepted(decided(client, task, flow(400, 2, OLD)))[0] > 0.3


def test_the_old_history_imports_after_every_kind_of_change(idle_client):
    task = Task(name="old", model="none", options=OPTIONS)
    history = [row | {"label": OPTIONS[row["label"]]} for row in flow(200, 0, OLD)]
    idle_client.learn(task, history, wait=False)
    options = {key: words for key, words in OPTIONS.items() if key not in ("k1", "k2")} | {"k3": "иначе"}
    idle_client.task(task.changed(options=options | {"one": {"was": "k1"}}))
    idle_client.task(task.changed(options=options | {"first": {"was": "one"}}))
    imported = idle_client.learn(task.name, history, wait=False)
    assert (imported.distinct, imported.changed, imported.skipped) == (200, 0, 0)
    with pytest.raises(ConflictError, match="'k1' once meant"):
        idle_client.task(task.changed(options=options | {"first": None, "k1": "совсем другое"}))


def test_a_dry_run_gives_the_cost_and_stores_nothing(client, task):
    done = client.preview(task.changed(options=OPTIONS | {NEW: {"words": "новое", "was": "k99"}}))
    assert done.changes == ["options given former keys: k99", f"options added: {NEW}"]
    assert done.warnings == ["`was` names keys that this question has never had: k99."]
    assert f"Rows that are like {NEW}, at least 16% of all, wait for people, until 120" in done.acceptance
    assert f"five or more examples of {NEW}" in done.acceptance
    assert len(client.versions(task.name)) == 1


@pytest.mark.parametrize("depth", [1, None])
def test_a_split_holds_only_the_rows_that_need_its_new_leaves(client, depth):
    task = tree_task({"depth": depth})
    client.learn(task, in_tree(600, vague=0))
    parts = {"holes": {"words": "ямы", "parent": "roads"}, "signs": {"words": "знаки", "parent": "roads"}}
    assert changed(client, task, TREE | parts).changes[0] == "options split: roads"
    results = decided(client, task, in_tree(200, seed=1, vague=0))
    assert accepted([own for own in results if own.row["label"] != "roads"])[0] > 0.85
    roads = {(own.answer, own.reason) for own in results if own.row["label"] == "roads"}
    roads -= {(None, "unfamiliar"), ("streets", None)} if depth else {(None, "unfamiliar")}
    assert roads == {("roads", None) if depth else (None, "unconfirmed")}


def test_a_moved_option_is_accepted_under_its_new_branch_at_once(client):
    task = tree_task()
    client.learn(task, in_tree(400, vague=0))
    done = changed(client, task, TREE | {"waste": TREE["waste"] | {"parent": "housing"}})
    assert done.changes == ["options moved: waste"]
    job = client.submit(task.name, in_tree(100, seed=1, vague=0))
    assert accepted(job.results(wait=True))[0] > 0.85
    assert {own.answer for own in job.results(answer="housing")} == {"heating", "lifts", "waste"}


def test_labels_that_stop_at_a_branch_do_not_speak_for_an_option_that_has_left_it(client):
    task = tree_task({"depth": 1})
    client.learn(task, [row | {"label": PARENTS[row["label"]]} for row in in_tree(500, vague=0)])
    moved = task.changed(options=TREE | {"waste": TREE["waste"] | {"parent": "housing"}})
    client.learn(
        moved, [row for row in in_tree(30, seed=2, vague=0) if row["label"] == "waste"], train_only=True
    )
    results = decided(client, task, in_tree(200, seed=1, vague=0))
    assert "streets" not in {own.answer for own in results if own.row["label"] == "waste"}
    assert sum(own.answer == "housing" for own in results) > 20


def test_a_warning_is_given_once_and_not_on_every_run(client, shared_settings, tmp_path):
    (tmp_path / "rows.csv").write_text("text\nяма\n")
    (tmp_path / "task.yaml").write_text(f"name: {uuid.uuid4().hex}\noptions: [ЖКХ, дороги]\n")
    command = ("submit", tmp_path / "rows.csv", "--task", tmp_path / "task.yaml")
    assert ["look like codes" in razbor(shared_settings, *command).stderr for _ in range(2)] == [True, False]
