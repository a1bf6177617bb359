"""Keeping a long run's memory small."""

import ctypes
import platform

M_ARENA_MAX = -8


def share_one_arena() -> None:
    """glibc would otherwise keep megabytes of freed frames for each thread. It is for programs, not for libraries."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
