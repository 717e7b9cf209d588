"""What the rest of razbor sees of a model. No model library is imported here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Precision = Literal["auto", "fp32", "bf16"]


@dataclass(frozen=True)
class Ask:
    """A text and the words of the options to score. With `yes_no` they are (words for yes, words for no)."""

    text: str
    options: tuple[str, ...]
    question: str | None = None
    yes_no: bool = False
    ordered: bool = False


@dataclass(frozen=True)
class Scores:
    """A raw score per option, in the ask's order. With an `error` they are zeros and mean nothing.

    `tokens` counts every pair of the ask, also those that it shared with another ask.
    """

    values: NDArray[np.float32]
    truncated: bool
    tokens: int
    error: str | None = None


class Scorer(Protocol):
    """An ask's scores do not depend on the other asks."""

    @property
    def pointwise(self) -> bool:
        """Whether an option's score is the same whatever the other options are."""

    @property
    def temperature(self) -> float: ...

    @property
    def biases(self) -> Mapping[str, float]:
        """By the option's words; added after the division by the temperature."""

    def score(self, asks: Sequence[Ask]) -> list[Scores]: ...


class Embedder(Protocol):
    def embed(self, texts: Sequence[str], depths: Sequence[float] = (1.0,)) -> NDArray[np.float32]:
        """[texts, depths, width]: mean hidden states after round(depth × layers) layers, not normalised."""
