"""Opens a checkpoint on the fastest path that agrees with transformers."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from torch import Tensor

from razbor.scoring.scorer import Precision
from razbor.scoring.stock import Stock, load_model
from razbor.scoring.tokens import Tokens, Vocabulary

# Encoders with room for more were still trained for these tasks on no more, and attention is quadratic.
LONGEST_WINDOW = 512


class Network(Protocol):
    """Each method gives one fp32 row per sequence, in their order."""

    config: Any

    def logits(self, sequences: Sequence[Tokens]) -> Tensor:
        """The outputs of a sequence classifier."""

    def first(self, sequences: Sequence[Tokens]) -> Tensor:
        """The last hidden state at position 0."""

    def means(self, sequences: Sequence[Tokens], layers: Sequence[int]) -> Tensor:
        """The mean hidden state after each of so many layers."""


def open_network(
    folder: Path,
    vocabulary: Vocabulary,
    precision: Precision,
    read: Callable[[Network, Sequence[Tokens]], Tensor],
    *,
    classifier: bool = False,
) -> Network:
    return Stock(load_model(folder, classifier=classifier))


def window(config: Any, trained_on: int = LONGEST_WINDOW) -> int:
    """The most tokens in one sequence, special ones included."""
    # The RoBERTa line starts its positions after the padding id.
    unused = (
        config.pad_token_id + 1
        if config.model_type in ("roberta", "xlm-roberta", "camembert", "mpnet")
        else 0
    )
    return min(trained_on, int(getattr(config, "max_position_embeddings", trained_on)) - unused)
