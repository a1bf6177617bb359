"""The floats that torch computes in."""

import torch


def quick_floats() -> torch.dtype:
    """bfloat16 where the CPU has instructions for it. Elsewhere it is emulated, and far slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    return torch.bfloat16 if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16") else torch.float32


def in_quick_floats() -> torch.autocast:
    """A block whose products are computed in those floats."""
    return torch.autocast("cpu", torch.bfloat16, enabled=quick_floats() == torch.bfloat16)
