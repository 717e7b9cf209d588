import pytest

from razbor import Task
from razbor.contracts.options import Node
from razbor.contracts.table import ColumnNames, Record, Table
from razbor.contracts.tree import Tree
from razbor.pipeline.learning.examples import file_labels, labelled
from trees.forest import PARENTS, TREE, in_tree, is_right, tree_task


def of_branches(rows, every=1):
    return [row if at % every else row | {"label": PARENTS[row["label"]]} for at, row in enumerate(rows)]


def results(client, task, history, rows):
    client.learn(task, history)
    job = client.submit(task.name, rows)
    job.wait()
    return job.results()


def test_a_history_of_branches_is_enough_for_their_depth_and_makes_no_leaf_sure(client):
    history = of_branches(in_tree(300))
    *new, repeat = results(client, tree_task({"depth": 1}), history, [*in_tree(90, seed=1), history[0]])
    accepted = [own for own in new if own.status == "accepted"]
    assert len(accepted) > 75 and all(own.answer == PARENTS[own.row["label"]] for own in accepted)
    assert (repeat.status, repeat.answer) == ("accepted", history[0]["label"])
    assert max(own.confidence for own in (*new, repeat)) < 0.7


def test_labels_of_leaves_and_of_branches_teach_together(client):
    found = results(client, tree_task({"depth": 1}), of_branches(in_tree(500), 8), in_tree(90, seed=1))
    accepted = [own for own in found if own.status == "accepted"]
    assert sum(map(is_right, accepted)) > 75 and sum(own.answer in PARENTS for own in accepted) > 35


def test_a_leaf_with_no_label_borrows_from_its_siblings(client):
    history = [row for row in in_tree(300) if row["label"] != "lifts"]
    (own,) = results(client, tree_task(), history, [{"text": "квартира подъезд этаж"}])
    assert own.probabilities["lifts"] > max(own.probabilities["roads"], own.probabilities["waste"])


def test_a_column_of_a_form_is_learned_from_labels_of_branches(client):
    def rows(count, seed):
        found = of_branches(in_tree(count, seed=seed, vague=1))
        return [
            {"text": row["text"].rsplit(" ", 2)[0], "theme": row["label"], "desk": row["label"][:2]}
            for row in found
        ]

    questions = {"theme": {"options": TREE, "review": {"depth": 1, "audit": 0}}}
    task = Task(name=tree_task().name, model="none", embedder="none", reads=["desk"], questions=questions)
    found = [
        (own.questions["theme"], own.row["theme"]) for own in results(client, task, rows(200, 0), rows(40, 1))
    ]
    assert sum(own.answer == truth for own, truth in found) > 30
    assert max(own.confidence for own, _ in found) < 0.8


def test_labels_of_an_urgent_branch_teach_its_watch(client):
    task, calm = tree_task({"always": "housing", "depth": 1}), "яма асфальт улица проспект. " * 8
    rows = [{"text": calm}, {"text": f"{calm} И ещё: квартира подъезд этаж."}]
    found = results(client, task, of_branches(in_tree(200)), rows)
    assert [own.reason == "urgent" for own in found] == [False, True]
    assert not client.report(task.name).calibration.unlearned


@pytest.mark.parametrize(
    ("every", "keys", "count"), [(1, ("streets", "housing"), 40), (4, tuple(PARENTS), 30)]
)
def test_training_reads_the_level_that_most_labels_reach(every, keys, count):
    task, history = tree_task(), of_branches(in_tree(40), every)
    records = [Record(line, row) for line, row in enumerate(history)]
    table = Table(records, ColumnNames(text="text", label="label"))
    course = labelled(task, None, file_labels(task, [table], skip_unknown=False)[0][0], [])
    assert (course.keys, len(course.examples)) == (keys, count)
    given = {row["text"]: row["label"] for row in history}
    assert all(keys[own.answer] == given[own.ask.text] for own in course.examples)


def test_a_leaf_is_read_with_its_parent_unless_it_speaks_for_itself():
    leaves = {
        "short": "ямы",
        "long": "не горит фонарь у дома",
        "rest": "Иные вопросы, не вошедшие в перечень",
    }
    tree = Tree(
        {"roads": "дороги"} | {key: Node(words=words, parent="roads") for key, words in leaves.items()}
    )
    assert tree.leaves == leaves | {key: f"дороги: {leaves[key]}" for key in ("short", "rest")}
