"""What the answers that a text already has say of it when it comes again.

Its answers are taken as draws from an urn that starts with the probabilities of an unseen text. The weight of
those against one answer is small where people answer one text alike, and large where they do not.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats, Ints, Mask

# Fits the near-duplicates among real citizen requests, under 15 options and under 118.
USUAL_WEIGHT = 0.4
WEIGHTS = USUAL_WEIGHT * np.logspace(-1.5, 1.5, 31)


@dataclass(frozen=True)
class Repeats:
    """A fit has seen its labels, so it keeps what it would have said of each without it."""

    weight: float
    keys: Ints  # sorted; each stands for a text with its answer
    held_out: Floats

    def probability(self, key: int, predicted: float, agreeing: float, answers: float) -> float:
        """Of the answer that `agreeing` of the text's `answers` gave. The classifier gave it `predicted`."""
        place = int(np.searchsorted(self.keys, key))
        unseen = self.held_out[place] if place < len(self.keys) and self.keys[place] == key else predicted
        return float((self.weight * unseen + agreeing) / (self.weight + answers))


NO_REPEATS = Repeats(USUAL_WEIGHT, np.zeros(0, np.int64), np.zeros(0))


def fit_repeats(keys: Sequence[int], held_out: Floats, repeated: Mask, agreed: Mask) -> Repeats:
    """`agreed` says, of the `repeated` texts, whether their first two answers were the same."""
    same = (WEIGHTS[:, None] * held_out[repeated] + 1) / (WEIGHTS[:, None] + 1)
    likelihood = np.log(np.maximum(np.where(agreed[repeated], same, 1 - same), 1e-6)).sum(axis=1)
    weight = WEIGHTS[np.argmax(likelihood - np.log(WEIGHTS / USUAL_WEIGHT) ** 2)]
    order = np.argsort(keys)
    return Repeats(float(weight), np.array(keys, np.int64)[order], held_out[order].astype(np.float32))


def with_probability(probabilities: Floats, outcomes: Sequence[int], probability: float) -> Floats:
    """The `outcomes` share it as they did, and the others share the rest."""
    before, own = np.maximum(probabilities, 1e-12), np.isin(np.arange(len(probabilities)), outcomes)
    if own.all():
        return probabilities
    changed = before * np.where(own, probability / before[own].sum(), (1 - probability) / before[~own].sum())
    return np.asarray(changed)
