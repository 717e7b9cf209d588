"""What deciding is given: texts, options and a way to ask the cross-encoder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Mask = NDArray[np.bool_]
# By row, an outcome's number. Or [rows, outcomes], if a label may allow several: how much of each it allows.
Answers = Ints | Mask | Floats

# Shares of the embedder's layers after which its hidden states are pooled.
EMBEDDING_DEPTHS: tuple[float, ...] = (2 / 3, 1.0)

_SORTED_WHOLE = 256

# Given a [rows, options] mask, raw scores of that shape, finite at least where asked. The expensive step.
Score = Callable[[Mask], NDArray[np.float32]]


@dataclass(frozen=True)
class Texts:
    """`vectors` is [texts, depths, width], or None when there is no embedder."""

    texts: Sequence[str]
    vectors: Floats | None

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Ints) -> "Texts":
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return Texts([self.texts[row] for row in rows], None if self.vectors is None else self.vectors[rows])


@dataclass(frozen=True)
class OptionWords:
    """The words that the model reads. `ordered` options are the levels of a scale, from low to high.

    In a tree the words of the `branches` follow those of the leaves, and `paths` has each one's node by level.
    """

    words: tuple[str, ...]
    vectors: Floats | None
    ordered: bool
    branches: int = 0
    paths: Ints | None = None

    @property
    def leaves(self) -> int:
        return len(self.words) - self.branches


def chunks(rows: Ints, size: int = 1_024) -> list[Ints]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def leading(values: Floats, most: int) -> Ints:
    """The columns of each row's highest values, from the highest down."""
    if values.shape[1] <= _SORTED_WHOLE:
        return np.argsort(-values, axis=1, kind="stable")[:, :most]
    best = np.sort(np.argpartition(-values, most, axis=1)[:, :most], axis=1)
    order = np.argsort(-np.take_along_axis(values, best, axis=1), axis=1, kind="stable")
    return np.take_along_axis(best, order, axis=1)


def sample_of(fair: Mask) -> Mask:
    """The labels that calibrate and are reported on: the fair ones or, if there are none, all."""
    return fair | ~fair.any()


def ask(score: Score, asked: Mask, rows: Ints | slice = slice(None)) -> Floats:
    """Scores of `rows`, with -inf where not asked for, so that nothing depends on what a cache held."""
    scores = score(asked)[rows] if asked.any() else np.zeros(1)
    return np.where(asked[rows], scores, -np.inf).astype(np.float64)
