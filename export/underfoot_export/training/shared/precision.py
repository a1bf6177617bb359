"""Where torch computes, and in which floats."""

from functools import cache

import torch


def quick_device() -> torch.device:
    """A CUDA GPU if torch has one. Nothing needs it."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache  # forked workers may not ask CUDA
def quick_floats() -> torch.dtype:
    """bfloat16 where there are instructions for it. Elsewhere it is emulated, and far slower than float32."""
    if torch.cuda.is_available():
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        capabilities = torch.cpu.get_capabilities()
        is_native = bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    return torch.bfloat16 if is_native else torch.float32


def in_quick_floats() -> torch.autocast:
    """A block whose products are computed in those floats."""
    return torch.autocast(quick_device().type, torch.bfloat16, enabled=quick_floats() == torch.bfloat16)
