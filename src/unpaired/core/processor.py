"""Which products this processor has instructions for. Without them they are far slower."""

import torch


def has_bfloat16() -> bool:
    """Whether products and convolutions in bfloat16 are faster than in float32 on this CPU."""
    return _has("avx512_bf16")


def has_int8() -> bool:
    """Whether `torch._int_mm` is faster than a product in float32 on this CPU."""
    return _has("avx512_vnni")


def _has(instructions: str) -> bool:
    # Only oneDNN uses them, and it or torch may have been told to stay below AVX-512.
    return (
        bool(torch.cpu.get_capabilities().get(instructions))
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.backends.mkldnn.is_available()
        and bool(torch.backends.mkldnn.enabled)
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
