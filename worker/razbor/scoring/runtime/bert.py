"""The forward pass of BERT, RoBERTa and XLM-R on packed tokens."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from razbor.scoring.runtime.packed import Packed, attend
from razbor.scoring.runtime.products import Step, norm, product


def fits(config: Any) -> bool:
    known = config.model_type in ("bert", "roberta", "xlm-roberta")
    return bool(known and config.hidden_act == "gelu" and not config.is_decoder)


def first_position(config: Any) -> int:
    """RoBERTa and its descendants count positions from after the padding id."""
    after_padding = config.model_type in ("roberta", "xlm-roberta", "camembert", "mpnet")
    return int(config.pad_token_id) + 1 if after_padding else 0


class Bert:
    pools_by_mean = False

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        base, config = model.base_model, model.config
        self.table: Tensor = base.embeddings.word_embeddings.weight
        self.head: Step | None = None
        if model is not base:
            # Either head picks position 0 out of a sequence.
            parts = [part for part in (base.pooler, model.classifier) if part is not None]
            self.head = nn.Sequential(nn.Unflatten(1, (1, -1)), *deepcopy(parts))
        self._dtype = dtype
        self._heads = config.num_attention_heads
        self._positions = base.embeddings.position_embeddings.weight[first_position(config) :].clone()
        self._types = base.embeddings.token_type_embeddings.weight.clone()
        self._embedding_norm = norm(base.embeddings.LayerNorm)
        self._layers = [_Layer(layer, self._heads, dtype) for layer in base.encoder.layer]

    def states(self, packed: Packed, *, first_only: bool) -> Iterator[Tensor]:
        x = self.table.index_select(0, packed.ids)
        x += self._types.index_select(0, packed.types) if len(self._types) > 1 else self._types
        x = self._embedding_norm(x.add_(self._positions.index_select(0, packed.positions)))
        for layer in self._layers:
            yield x
            narrow = first_only and layer is self._layers[-1]
            mixed = attend(
                packed, layer.qkv(x).view(len(x), 3, self._heads, -1), self._dtype, first_only=narrow
            )
            if narrow:
                x = x[packed.starts]
            x = layer.attention_norm(x.add_(layer.attention_out(mixed)))
            x = layer.mlp_norm(x.add_(layer.mlp_out(layer.activation(x))))
        yield x


class _Layer:
    def __init__(self, layer: Any, heads: int, dtype: torch.dtype) -> None:
        attention, attended = layer.attention.self, layer.attention.output
        query, key, value = attention.query, attention.key, attention.value
        scale = (query.out_features // heads) ** -0.5
        self.qkv = product(
            torch.cat([query.weight * scale, key.weight, value.weight]),
            torch.cat([query.bias * scale, key.bias, value.bias]),
            dtype,
        )
        self.attention_out = product(attended.dense.weight, attended.dense.bias, dtype)
        self.attention_norm, self.mlp_norm = norm(attended.LayerNorm), norm(layer.output.LayerNorm)
        widening = layer.intermediate.dense
        self.activation = product(widening.weight, widening.bias, dtype, gelu=True)
        self.mlp_out = product(layer.output.dense.weight, layer.output.dense.bias, dtype)
