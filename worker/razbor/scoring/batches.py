"""Sequences of any rows, sorted by length and cut into batches by a budget of tokens."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from razbor.scoring.tokens import Tokens


def in_batches(read: Callable[[list[Tokens]], Tensor], sequences: Sequence[Tokens], budget: int) -> Tensor:
    """What `read` gives for each sequence, in the order of `sequences`. Each batch runs longest first."""
    order = sorted(range(len(sequences)), key=lambda index: -len(sequences[index].ids))
    with torch.inference_mode():
        outputs = torch.cat([read(batch) for batch in _cut([sequences[i] for i in order], budget)])
        return outputs[torch.tensor(order).argsort()]


def _cut(sequences: list[Tokens], budget: int) -> Iterator[list[Tokens]]:
    batch: list[Tokens] = []
    size = 0
    for sequence in sequences:
        if batch and size + len(sequence.ids) > budget:
            yield batch
            batch, size = [], 0
        batch.append(sequence)
        size += len(sequence.ids)
    yield batch
