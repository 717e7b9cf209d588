"""A batch as one run of tokens with no padding, and attention inside each of its sequences."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from razbor.scoring.runtime.tokens import Tokens

# From this length two bf16 products beat torch's fused attention, which is at its best in fp32.
PRODUCT_ATTENTION_FROM = 32


@dataclass(frozen=True)
class Packed:
    ids: Tensor
    positions: Tensor
    types: Tensor
    starts: Tensor
    # (sequences, length) for each run of equally long sequences: a rectangle, with no padding or mask.
    runs: list[tuple[int, int]]

    @classmethod
    def of(cls, batch: list[Tokens]) -> "Packed":
        lengths = [len(tokens.ids) for tokens in batch]
        starts = np.cumsum(lengths) - lengths
        ids = np.fromiter(chain.from_iterable(tokens.ids for tokens in batch), np.int64)
        positions = np.arange(len(ids)) - np.repeat(starts, lengths)
        types = (positions >= np.repeat([tokens.second for tokens in batch], lengths)).astype(np.int64)
        return cls(
            torch.from_numpy(ids),
            torch.from_numpy(positions),
            torch.from_numpy(types),
            torch.from_numpy(starts),
            [(len(list(run)), length) for length, run in groupby(lengths)],
        )

    def rectangles(self, by_token: Tensor) -> list[Tensor]:
        """Views of [tokens, ...] as [sequences, length, ...], one for each run."""
        parts = by_token.split_with_sizes([count * length for count, length in self.runs])
        return [part.unflatten(0, run) for part, run in zip(parts, self.runs, strict=True)]

    def means(self, states: Tensor) -> Tensor:
        return torch.cat([rectangle.mean(1) for rectangle in self.rectangles(states)])


def attend(
    packed: Packed, qkv: Tensor, dtype: torch.dtype, *, reach: int | None = None, first_only: bool
) -> Tensor:
    """From [tokens, 3, heads, size] with queries already scaled, to [tokens or sequences, width].

    A token sees `reach` positions to each side, or its whole sequence.
    """
    rows = len(packed.starts) if first_only else len(qkv)
    output = torch.empty(rows, *qkv.shape[2:], dtype=dtype)
    row = 0
    for rectangle in packed.rectangles(qkv):
        count, length = rectangle.shape[:2]
        queries = 1 if first_only else length
        by_products = dtype == torch.bfloat16 and length >= PRODUCT_ATTENTION_FROM
        working = dtype if by_products else torch.float32
        query, key, value = rectangle.permute(2, 0, 3, 1, 4)
        mask = None if reach is None or length <= reach + 1 else _band(length, reach, working)[:queries]
        query, key, value = query[:, :, :queries].to(working), key.to(working), value.to(working)
        if by_products:
            scores = query.contiguous() @ key.contiguous().mT
            mixed = (scores if mask is None else scores.add_(mask)).softmax(-1) @ value
        else:
            mixed = functional.scaled_dot_product_attention(query, key, value, mask, scale=1.0)
        output[row : row + count * queries].unflatten(0, (count, queries)).copy_(mixed.transpose(1, 2))
        row += count * queries
    return output.flatten(1)


@lru_cache(maxsize=32)
def _band(length: int, reach: int, dtype: torch.dtype) -> Tensor:
    positions = torch.arange(length)
    too_far = (positions[:, None] - positions).abs() > reach
    return torch.zeros(length, length, dtype=dtype).masked_fill_(too_far, -torch.inf)
