"""Lets transformers' own layers train on a batch that is one run of tokens, with no padding."""

from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn import functional

from razbor.scoring.runtime import bert, modernbert
from razbor.scoring.runtime.packed import Packed
from razbor.scoring.runtime.tokens import Tokens

ATTENTION = "razbor_packed"


def fits(config: Any) -> bool:
    return bert.fits(config) or modernbert.fits(config)


def last_states(encoder: Any, batch: list[Tokens]) -> tuple[Tensor, Tensor]:
    """A state for each token, and where each sequence starts. The encoder's attention must be `ATTENTION`."""
    packed = Packed.of(batch)
    inputs = {"input_ids": packed.ids, "position_ids": packed.positions + bert.first_position(encoder.config)}
    if bert.fits(encoder.config):
        inputs["token_type_ids"] = packed.types.clamp(max=encoder.config.type_vocab_size - 1)
    output = encoder(**{name: values[None] for name, values in inputs.items()}, packed=packed)
    return output.last_hidden_state[0], packed.starts


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: None,
    *,
    packed: Packed,
    scaling: float,
    sliding_window: int | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    """In fp32 and without dropout, where torch has a fused kernel for the backward pass too."""
    by_token = [packed.rectangles(part[0].transpose(0, 1).float()) for part in (query, key, value)]
    mixed = []
    with torch.autocast("cpu", enabled=False):
        for (_count, length), *parts in zip(packed.runs, *by_token, strict=True):
            near = None
            if sliding_window is not None and length > sliding_window:
                near = (torch.arange(length)[:, None] - torch.arange(length)).abs() < sliding_window
            own_query, own_key, own_value = (part.transpose(1, 2) for part in parts)
            output = functional.scaled_dot_product_attention(
                own_query, own_key, own_value, near, scale=scaling
            )
            mixed.append(output.transpose(1, 2).flatten(0, 1))
    return torch.cat(mixed)[None], None


transformers.AttentionInterface.register(ATTENTION, _attend)
