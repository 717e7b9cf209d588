"""What this CPU can do, and the settings of the whole process that scoring needs."""

import torch

from razbor.scoring.scorer import Precision


def prepare_process(threads: int | None) -> None:
    if threads is not None:
        torch.set_num_threads(threads)


def product_dtype(precision: Precision) -> torch.dtype:
    """`auto` takes bf16 only where the CPU multiplies it natively: emulated, it is slower than fp32."""
    if precision == "auto":
        features = torch.cpu.get_capabilities()
        native = any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
        return torch.bfloat16 if native and has_onednn(torch.bfloat16) else torch.float32
    return torch.bfloat16 if precision == "bf16" else torch.float32


def has_onednn(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available():
        return False
    return dtype == torch.float32 or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
