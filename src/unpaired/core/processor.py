"""Which products this processor has instructions for. Without them they are far slower."""

import torch
from torch import Tensor


def has_bfloat16() -> bool:
    """Whether products and convolutions in bfloat16 are faster than in float32 on this CPU."""
    return _has("avx512_bf16")


def has_int8() -> bool:
    """Whether `torch._int_mm` is faster than a product in float32 on this CPU."""
    return _has("avx512_vnni")


def rough_product(a: Tensor, b: Tensor) -> Tensor:
    """a @ b to two or three digits, in bfloat16 where the matrices are large enough to gain."""
    large = a.numel() * b.shape[1] >= 2**24 and min(*b.shape, len(a)) >= 48
    fast = large and a.is_cpu and a.dtype == torch.float32 and has_bfloat16()
    return (a.bfloat16() @ b.bfloat16()).float() if fast else a @ b


def _has(instructions: str) -> bool:
    # Only oneDNN uses them, and it or torch may have been told to stay below AVX-512.
    return (
        bool(torch.cpu.get_capabilities().get(instructions))
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.backends.mkldnn.is_available()
        and bool(torch.backends.mkldnn.enabled)
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
