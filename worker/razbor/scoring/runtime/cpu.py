"""What this CPU can do, and the settings of the whole process that scoring needs."""

import ctypes
import os
import platform

import torch

from razbor.scoring.scorer import Precision

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def prepare_process(threads: int | None) -> None:
    # oneDNN and torch each keep a kernel for every shape, 1,024 by default, and packed batches seldom repeat
    # a shape. This is still room for all the shapes of one batch, which its layers share.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "192")
    if threads is not None:
        torch.set_num_threads(threads)
    if platform.libc_ver()[0] == "glibc":
        # Otherwise glibc hands each layer's temporaries back to the kernel, and faults them in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)


def product_dtype(precision: Precision) -> torch.dtype:
    """`auto` takes bf16 only where oneDNN multiplies it natively: emulated, it is slower than fp32."""
    if precision == "auto":
        features = torch.cpu.get_capabilities()
        native = any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
        return torch.bfloat16 if native and _has_onednn(torch.bfloat16) else torch.float32
    return torch.bfloat16 if precision == "bf16" else torch.float32


def can_pack(dtype: torch.dtype) -> bool:
    """On ARM, torch's ordinary product goes to the platform's own library, which lays weights out itself."""
    return torch.cpu.get_capabilities()["architecture"] == "x86_64" and _has_onednn(dtype)


def _has_onednn(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available():
        return False
    return dtype == torch.float32 or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
