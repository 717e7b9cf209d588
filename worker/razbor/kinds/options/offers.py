"""A question's own options as a reviewer gets them. There may be thousands, and each card ranks only a few."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from razbor.contracts.review import ReviewOption
from razbor.contracts.tree import Tree
from razbor.kinds.answer import Offer

_Nodes = dict[str, ReviewOption]


def offer_of(tree: Tree, probabilities: Mapping[str, float | None]) -> Offer:
    """An inner node's probability is the sum of those that are known under it."""
    shares: defaultdict[str, float] = defaultdict(float)
    for leaf, share in probabilities.items():
        if share is not None:
            for key in tree.path(leaf):
                shares[key] += share
    leaves, inner = _unranked(tree)
    return Offer(_likeliest_first(leaves, shares), branches=_likeliest_first(inner, shares))


@lru_cache(maxsize=64)
def _unranked(tree: Tree) -> tuple[_Nodes, _Nodes]:
    leaves: _Nodes = {}
    inner: _Nodes = {}
    for place, (key, path) in enumerate(tree.paths.items()):
        parent = path[-2] if len(path) > 1 else None
        node = ReviewOption(key=key, words=tree.words[key], probability=None, place=place, parent=parent)
        (inner if key in tree.inner else leaves)[key] = node
    return leaves, inner


def _likeliest_first(nodes: _Nodes, shares: Mapping[str, float]) -> list[ReviewOption]:
    rest = nodes.copy()
    ranked = [
        rest.pop(key).model_copy(update={"probability": min(share, 1.0)})
        for key, share in shares.items()
        if key in nodes
    ]
    return [*sorted(ranked, key=lambda node: (-shares[node.key], node.place)), *rest.values()]
