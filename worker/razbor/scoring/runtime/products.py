"""The two steps that every layer is made of, with their weights copied out of the checkpoint."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from razbor.scoring.runtime.batches import TOKENS_PER_THREAD
from razbor.scoring.runtime.cpu import can_pack

Step = Callable[[Tensor], Tensor]


def product(weight: Tensor, bias: Tensor | None, dtype: torch.dtype, *, gelu: bool = False) -> Step:
    """A linear layer that takes any float and gives `dtype`, its weight laid out once for oneDNN."""
    weight = weight.to(dtype)
    bias = None if bias is None else bias.to(dtype, copy=True)
    if not can_pack(dtype):
        linear: Step = lambda x: functional.linear(x.to(dtype), weight, bias)  # noqa: E731
        return (lambda x: functional.gelu(linear(x))) if gelu else linear
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), TOKENS_PER_THREAD)
    # oneDNN's "none" algorithm is the exact GELU. Its fused sums and gates are slower than separate passes.
    after, algorithm = ("gelu", "none") if gelu else ("none", "")
    return lambda x: torch.ops.mkldnn._linear_pointwise(x.to(dtype), packed, bias, after, [], algorithm)


def norm(module: nn.Module) -> Step:
    """Always with a weight and a bias: torch vectorises only that case, so folding them away is slower."""
    if not isinstance(module, nn.LayerNorm):
        return module
    weight = module.weight.clone()
    bias = torch.zeros_like(weight) if module.bias is None else module.bias.clone()
    shape, eps = module.normalized_shape, module.eps
    return lambda x: torch.layer_norm(x, shape, weight, bias, eps)
