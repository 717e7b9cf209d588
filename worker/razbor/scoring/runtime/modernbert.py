"""ModernBERT's forward pass on packed tokens. Ru-Jev and mmBERT have this architecture."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from razbor.scoring.runtime.packed import Packed, attend
from razbor.scoring.runtime.products import Step, norm, product


def fits(config: Any) -> bool:
    return bool(config.model_type == "modernbert" and config.hidden_activation == "gelu")


class ModernBert:
    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        base, config = model.base_model, model.config
        self.table: Tensor = base.embeddings.tok_embeddings.weight
        self.head: Step | None = None
        if model is not base:
            self.head = deepcopy(nn.Sequential(model.head, model.classifier))
        self.pools_by_mean: bool = config.classifier_pooling == "mean"
        self._dtype = dtype
        self._heads = config.num_attention_heads
        self._reach = {"full_attention": None, "sliding_attention": config.local_attention // 2}
        # transformers has already read the RoPE bases from either spelling of the config.
        self._rotary = base.rotary_emb
        self._embedding_norm, self._final_norm = norm(base.embeddings.norm), norm(base.final_norm)
        self._layers = [_Layer(layer, self._heads, dtype) for layer in base.layers]

    def states(self, packed: Packed, *, first_only: bool) -> Iterator[Tensor]:
        turns = {kind: self._turns(packed, kind) for kind in {layer.kind for layer in self._layers}}
        # Positions enter only in attention, so until then equal tokens are one row.
        distinct, spread = packed.ids.unique(return_inverse=True)
        embedded = self._embedding_norm(self.table.index_select(0, distinct))
        x = embedded.index_select(0, spread)
        for layer in self._layers:
            yield x
            if layer is self._layers[0]:
                qkv = layer.qkv(layer.attention_norm(embedded)).index_select(0, spread)
            else:
                qkv = layer.qkv(layer.attention_norm(x))
            qkv = qkv.float().view(len(x), 3, self._heads, -1)
            torch.view_as_complex(qkv.unflatten(-1, (-1, 2))).flatten(2)[:, :2].mul_(turns[layer.kind])
            narrow = first_only and layer is self._layers[-1]
            mixed = attend(packed, qkv, self._dtype, reach=self._reach[layer.kind], first_only=narrow)
            if narrow:
                x = x[packed.starts]
            x += layer.attention_out(mixed)
            normed = layer.mlp_norm(x).to(self._dtype)
            x += layer.mlp_out(layer.activation(normed).mul_(layer.gate(normed)))
        yield self._final_norm(x)

    def _turns(self, packed: Packed, kind: str) -> Tensor:
        """RoPE as unit complex numbers, [tokens, 1, width / 2]: written out for each head, for speed."""
        positions = torch.arange(max(length for _, length in packed.runs))
        cos, sin = self._rotary(self.table, positions[None], kind)
        turns = torch.complex(cos[0], sin[0]).chunk(2, dim=-1)[0]
        return turns.repeat(1, self._heads).index_select(0, packed.positions)[:, None]


class _Layer:
    def __init__(self, layer: Any, heads: int, dtype: torch.dtype) -> None:
        attention, mlp = layer.attn, layer.mlp
        self.kind: str = layer.attention_type
        self.attention_norm, self.mlp_norm = norm(layer.attn_norm), norm(layer.mlp_norm)
        bias = attention.Wqkv.bias
        self.qkv = product(
            _for_rotation(attention.Wqkv.weight, heads),
            None if bias is None else _for_rotation(bias, heads),
            dtype,
        )
        self.attention_out = product(attention.Wo.weight, attention.Wo.bias, dtype)
        weights = mlp.Wi.weight.chunk(2)
        biases = (None, None) if mlp.Wi.bias is None else mlp.Wi.bias.chunk(2)
        self.activation = product(weights[0], biases[0], dtype, gelu=True)
        self.gate = product(weights[1], biases[1], dtype)
        self.mlp_out = product(mlp.Wo.weight, mlp.Wo.bias, dtype)


def _for_rotation(qkv: Tensor, heads: int) -> Tensor:
    """Scales the queries, and puts the two outputs that RoPE turns together side by side.

    The rotation is then one complex product. Queries and keys move alike, so their dot products stay.
    """
    query, key, value = qkv.chunk(3)
    query, key = (part.unflatten(0, (heads, 2, -1)).transpose(1, 2).flatten(0, 2) for part in (query, key))
    return torch.cat([query * (len(query) // heads) ** -0.5, key, value])
