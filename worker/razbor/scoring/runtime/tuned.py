"""A network on razbor's own forward pass: packed tokens, products in `dtype`, residuals and norms in fp32."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

import torch
from torch import Tensor

from razbor.scoring.runtime.batches import in_batches
from razbor.scoring.runtime.packed import Packed
from razbor.scoring.runtime.products import Step
from razbor.scoring.runtime.tokens import Tokens


class Encoder(Protocol):
    # The token embeddings: most of a multilingual checkpoint, and never copied.
    table: Tensor
    # From the pooled state to a classifier's logits.
    head: Step | None
    pools_by_mean: bool

    def states(self, packed: Packed, *, first_only: bool) -> Iterator[Tensor]:
        """Hidden states after 0, 1, … layers, each valid until the next is asked for.

        With `first_only` the last has a row per sequence, since no layer follows that could read the others.
        """


@dataclass(frozen=True)
class Tuned:
    encoder: Encoder
    config: Any

    def logits(self, sequences: Sequence[Tokens]) -> Tensor:
        assert self.encoder.head is not None
        if self.encoder.pools_by_mean:
            return self.encoder.head(self.means(sequences, [self.config.num_hidden_layers])[:, 0])
        return self.encoder.head(self.first(sequences))

    def first(self, sequences: Sequence[Tokens]) -> Tensor:
        def read(batch: list[Tokens]) -> Tensor:
            states = self.encoder.states(Packed.of(batch), first_only=True)
            return next(islice(states, self.config.num_hidden_layers, None))

        return in_batches(read, sequences)

    def means(self, sequences: Sequence[Tokens], layers: Sequence[int]) -> Tensor:
        def read(batch: list[Tokens]) -> Tensor:
            packed = Packed.of(batch)
            needed = islice(self.encoder.states(packed, first_only=False), max(layers) + 1)
            means = {layer: packed.means(states) for layer, states in enumerate(needed) if layer in layers}
            return torch.stack([means[layer] for layer in layers], dim=1)

        return in_batches(read, sequences)
