import hashlib
import json
import random

import pytest

from razbor.contracts.model import ModelRef
from razbor.kinds.options.sheet import digest_of
from razbor.scoring.scorer import Ask
from razbor.store.database import run
from trees.forest import tree_task

_draw = random.Random(0)
WORDS = ["".join(_draw.choices("абвгдежзиклмнопрстуфхцчшэюя", k=6)) for _ in range(3_000)]


def forest(branches, leaves):
    """Each branch has leaves of the same names."""
    options = {f"b{branch}": WORDS[branch] for branch in range(branches)}
    for branch in range(branches):
        options |= {
            f"b{branch}-{leaf}": {"words": WORDS[100 + leaf], "parent": f"b{branch}"}
            for leaf in range(leaves)
        }
    return options


def about(branches, leaves, count, seed=0):
    draw, rows = random.Random(seed), []
    for _ in range(count):
        branch, leaf = draw.randrange(branches), draw.randrange(leaves)
        words = [WORDS[branch], WORDS[100 + leaf], *draw.sample(WORDS[200:], 4)]
        draw.shuffle(words)
        rows.append({"text": " ".join(words), "label": f"b{branch}-{leaf}"})
    return rows


def decided(client, task, rows):
    job = client.submit(task, rows)
    job.wait()
    return job.results()


def pairs_scored(client, options):
    """By row, among the stored scores of lists so long."""
    sql = "SELECT cardinality(array_remove(scores, NULL)) FROM scores WHERE cardinality(scores) = :options"
    with client.session.database.transaction() as connection:
        return run(connection, sql, options=options).scalars().all()


def test_a_tree_of_a_thousand_leaves_learns_and_accepts(client):
    task = tree_task(options=forest(40, 25))
    client.learn(task, about(40, 25, 1_500))
    accepted = [own for own in decided(client, task.name, about(40, 25, 90, 1)) if own.status == "accepted"]
    assert sum(own.answer == own.row["label"] for own in accepted) >= 0.95 * len(accepted) > 65


def test_the_model_scores_a_shortlist_with_no_labels_and_with_few(client, tiny_model):
    task = tree_task({"always": "b0"}, options=forest(17, 19), model=str(tiny_model))
    before = decided(client, task, about(17, 19, 3, 1))
    assert all(own.path == "shortlist" and sum(own.probabilities.values()) < 1 for own in before)
    client.learn(task, about(17, 19, 4))
    assert all(own.path == "shortlist" for own in decided(client, task.name, about(17, 19, 3, 2)))
    scored = pairs_scored(client, 17 * 19)
    assert len(scored) == 10 and 32 <= min(scored) <= max(scored) <= 2 * 32 + 8


@pytest.mark.parametrize(("options", "scoring"), [(forest(3, 13), {"scoring": "exact"}), (WORDS[:41], {})])
def test_every_option_is_scored_on_request_and_in_a_short_flat_list(client, tiny_model, options, scoring):
    task = tree_task(options=options, model=str(tiny_model), **scoring)
    (own,) = decided(client, task, about(3, 13, 1))
    leaves = len(task.asked[None].shared_options)
    assert (own.path, set(pairs_scored(client, leaves))) == ("exact", {leaves})


def test_stored_scores_keep_their_digests():
    read = ["model", "1", False, False, None, ["а", 'б"'], "текст]"]
    written = json.dumps(read, ensure_ascii=False, separators=(",", ":")).encode()
    digest = digest_of(ModelRef("model", "1"), Ask("текст]", ("а", 'б"')))
    assert digest == hashlib.blake2b(written, digest_size=16).hexdigest()
