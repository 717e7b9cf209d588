"""Which texts may belong to an option that was added or removed, from its words and a few examples.

The classifier cannot tell: old labels have taught it another answer for just those texts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from razbor.deciding.inputs import Floats, Ints, Texts
from razbor.deciding.promise.changes import LEAST_EXAMPLES
from razbor.deciding.text.space import Landmarks, Points, Space, fit_space

_VECTOR_WEIGHT = 0.5
_CHUNK = 2_000
# Few examples tell an option's share so roughly that only a large one is believed.
_MANY_EXAMPLES, _LARGE_SHARE = 20, 0.2


@dataclass(frozen=True)
class Resemblance:
    space: Space
    centres: Landmarks

    def scores(self, texts: Texts) -> Floats:
        """[texts, options]: the mean likeness to each option's examples."""
        chunks = np.array_split(np.arange(len(texts)), len(texts) // _CHUNK + 1)
        return np.concatenate([_likeness(self.centres, self.space.place(texts.take(own))) for own in chunks])


def fit_resemblance(flow: Texts, examples: Texts, owners: Ints) -> tuple[Resemblance, Floats, Floats]:
    """With the scores of the `flow`, and each option's share of it as far as its examples tell, or else 0.

    `owners` numbers the examples' options from 0.
    """
    space, points = fit_space(flow)
    placed, counts = space.place(examples), np.bincount(owners)
    mean = csr_array(((1 / counts[owners]).astype(np.float32), (owners, np.arange(len(owners)))))
    vectors = (
        None if placed.vectors is None else np.stack([mean @ own for own in placed.vectors.swapaxes(0, 1)], 1)
    )
    centres = Landmarks.of(Points(csr_array(mean @ placed.grams), vectors))
    scores, own = _likeness(centres, points), _likeness(centres, placed)[np.arange(len(owners)), owners]
    itself = 1 + _VECTOR_WEIGHT * (vectors is not None)
    left_out = (own * counts[owners] - itself) / np.maximum(counts[owners] - 1, 1)
    shares = [_share(own, left_out[owners == option]) for option, own in enumerate(scores.T)]
    return Resemblance(space, centres), scores, np.array(shares)


def _share(of_flow: Floats, of_examples: Floats) -> float:
    """Twice the texts that are as typical as the best third of the examples; some of them are so by chance."""
    if len(of_examples) <= LEAST_EXAMPLES:
        return 0
    share = 2 * float(np.mean(of_flow >= np.quantile(of_examples, 2 / 3)))
    return share if len(of_examples) >= _MANY_EXAMPLES or share >= _LARGE_SHARE else 0


def cutoffs(scores: Floats, shares: Sequence[float] | Floats) -> Floats:
    """For each option, the score that this share of the texts reaches."""
    return np.array(
        [np.quantile(own, 1 - min(share, 1)) for own, share in zip(scores.T, shares, strict=True)]
    )


def _likeness(centres: Landmarks, points: Points) -> Floats:
    by_grams, *by_depth = centres.cosines(points)
    return np.asarray(by_grams + (_VECTOR_WEIGHT * np.mean(by_depth, axis=0) if by_depth else 0))
