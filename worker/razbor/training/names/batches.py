"""Batches in which a name meets rivals that are hard to tell from it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from razbor.deciding.inputs import Floats, Ints
from razbor.scoring.names.lexicon import script_of
from razbor.training.names.contrast import Pair

_LEAST_FAMILY = 2_048
_NEIGHBOURS = 64


def families(pairs: Sequence[Pair]) -> list[Ints]:
    """Pairs by their two scripts, full names apart from single words. Small families are joined."""
    found = defaultdict(list)
    for place, pair in enumerate(pairs):
        scripts = sorted(script_of(name[0][0]) for name in pair)
        found[*scripts, len(pair[0]) + len(pair[1]) > 2].append(place)
    large = [own for own in found.values() if len(own) >= _LEAST_FAMILY]
    rest = [place for own in found.values() if len(own) < _LEAST_FAMILY for place in own]
    return [np.array(own) for own in (*large, rest) if own]


def batch_count(pairs: Sequence[Pair], family: Ints, words: int) -> int:
    return -(-sum(len(name) for place in family for name in pairs[place]) // words)


def epoch_batches(
    pairs: Sequence[Pair], vectors: Floats, words: int, random: np.random.Generator
) -> list[Ints]:
    """Each batch is made of small clusters, by the vectors that the pairs had when last met."""
    batches = []
    for family in families(pairs):
        family = random.permutation(family)
        centres = vectors[family[: -(-len(family) // _NEIGHBOURS)]]
        parts = np.array_split(family, len(centres))
        nearest = np.concatenate([(vectors[part] @ centres.T).argmax(axis=1) for part in parts])
        batches += np.array_split(
            family[np.argsort(nearest, kind="stable")], batch_count(pairs, family, words)
        )
    return [batches[place] for place in random.permutation(len(batches))]
