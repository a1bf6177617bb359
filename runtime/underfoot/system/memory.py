"""Tuning glibc's allocator for a program that passes frames between threads. A library should leave it alone."""

import ctypes
import platform

# As in mallopt(3).
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_ARENA_MAX = -8
REUSED_BYTES = 16 << 20


def tune_allocator() -> None:
    """Keeps one pool of freed frames for all threads: a new frame costs no page faults, and memory stays small."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_ARENA_MAX, 1)
        mallopt(M_MMAP_THRESHOLD, REUSED_BYTES)
        mallopt(M_TRIM_THRESHOLD, 2 * REUSED_BYTES)
