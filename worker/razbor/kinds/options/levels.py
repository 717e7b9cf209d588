"""From the probabilities of a tree's leaves to what a verdict keeps of them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from razbor.contracts.options import NONE
from razbor.contracts.tree import Tree
from razbor.deciding.inputs import Floats
from razbor.kinds.judge import DECIMALS, Guess, Verdict
from razbor.kinds.options.answers import Choice

LEADING = 10


def likeliest_by_level(answer: Choice, probabilities: Floats) -> Sequence[Sequence[Guess]]:
    """By row. Nothing for a flat list."""
    tree = answer.question.tree
    if tree is None or not tree.nested:
        return [()] * len(probabilities)
    by_level = []
    for keys, members in _levels(tree):
        shares = members[:, : probabilities.shape[1]] @ probabilities.T
        confidence = np.minimum(shares.max(axis=0), 1).round(DECIMALS).tolist()
        by_level.append(map(Guess, [keys[node] for node in shares.argmax(axis=0).tolist()], confidence))
    return list(zip(*by_level, strict=True))


@lru_cache(maxsize=64)
def _levels(tree: Tree) -> list[tuple[list[str], csr_array]]:
    """Each level's nodes, and which outcomes lie under each."""
    outcomes, levels = list({**tree.leaves, NONE: None}), []
    for level in range(1, tree.height + 1):
        above = [tree.at_level(key, level) for key in outcomes]
        places = {key: place for place, key in enumerate(dict.fromkeys(above))}
        members = np.ones(len(above), np.float32), ([places[key] for key in above], np.arange(len(above)))
        levels.append((list(places), csr_array(members)))
    return levels


def columns_under(answer: Choice, key: str) -> list[int]:
    """Among the probabilities: the key's own, or those of a branch's leaves. Empty if it is no option."""
    tree = answer.question.tree
    return [] if tree is None else _columns(tree).get(key, [])


@lru_cache(maxsize=64)
def _columns(tree: Tree) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for column, key in enumerate({**tree.leaves, NONE: None}):
        for step in tree.path(key):
            columns.setdefault(step, []).append(column)
    return columns


def keep_leading(answer: Choice, verdicts: Sequence[Verdict]) -> None:
    """Thousands of probabilities for each row would outweigh all else that is stored."""
    if (tree := answer.question.tree) is None or not tree.is_large:
        return
    outcomes = answer.outcomes(None)
    for verdict in verdicts:
        shares = verdict.probabilities
        leading = np.argpartition(-shares, min(LEADING, len(shares)) - 1)[:LEADING]
        leading = leading[np.lexsort((leading, -shares[leading]))]
        verdict.keys, verdict.probabilities = [outcomes[place] for place in leading.tolist()], shares[leading]
        if verdict.scores is not None:
            verdict.scores = np.append(verdict.scores, np.nan)[leading]
