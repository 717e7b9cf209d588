"""Generated requests whose branch is plain from their words, and whose leaf is so only in some."""

import random
import uuid

from razbor import Task
from samples import CUES, requests

TREE = {
    "streets": "улицы",
    "roads": {"words": "ремонт дорог", "parent": "streets"},
    "waste": {"words": "вывоз мусора", "parent": "streets"},
    "housing": "жильё",
    "heating": {"words": "отопление", "parent": "housing"},
    "lifts": {"words": "лифты", "parent": "housing"},
}
PARENTS = {key: node["parent"] for key, node in TREE.items() if isinstance(node, dict)}
_BRANCH_CUES = {"streets": ["улица", "проспект", "переулок"], "housing": ["квартира", "подъезд", "этаж"]}


def tree_task(review=None, **fields):
    usual = {"name": f"tree-{uuid.uuid4().hex[:8]}", "model": "none", "embedder": "none", "options": TREE}
    return Task(**usual | {"review": {"audit": 0} | (review or {})} | fields)


def in_tree(count, *, seed=0, vague=0.4):
    """`vague` rows say nothing of their leaf."""
    draw, rows = random.Random(seed), requests(count, seed=seed, keys=tuple(PARENTS), vague=vague)
    for row in rows:
        row["vague"] = not any(cue in row["text"].split() for cue in CUES[row["label"]])
        row["text"] += " " + " ".join(draw.sample(_BRANCH_CUES[PARENTS[row["label"]]], 2))
    return rows


def is_right(result):
    return result.answer in (result.row["label"], PARENTS[result.row["label"]])
