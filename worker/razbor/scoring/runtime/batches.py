"""Sequences of any rows, sorted by length and cut into batches by a budget of tokens."""

import math
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from razbor.scoring.runtime.tokens import Tokens

# Products reach full speed from a few hundred rows, and larger batches only push activations out of cache.
TOKENS_PER_THREAD = 768


def in_batches(
    read: Callable[[list[Tokens]], Tensor], sequences: Sequence[Tokens], *, most_padding: float = math.inf
) -> Tensor:
    """What `read` gives for each sequence, in the order of `sequences`. Each batch runs longest first."""
    order = sorted(range(len(sequences)), key=lambda index: -len(sequences[index].ids))
    batches = _cut([sequences[index] for index in order], most_padding)
    with torch.inference_mode():
        return torch.cat([read(batch) for batch in batches])[torch.tensor(order).argsort()]


def _cut(sequences: list[Tokens], most_padding: float) -> Iterator[list[Tokens]]:
    total = sum(len(sequence.ids) for sequence in sequences)
    # Even shares, because a small last batch would still pay for reading every weight.
    budget = total / max(1, round(total / (TOKENS_PER_THREAD * torch.get_num_threads())))
    batch: list[Tokens] = []
    size = 0
    for sequence in sequences:
        if batch:
            padding = len(batch[0].ids) * (len(batch) + 1) - size - len(sequence.ids)
            if size >= budget or padding > most_padding:
                yield batch
                batch, size = [], 0
        batch.append(sequence)
        size += len(sequence.ids)
    yield batch
