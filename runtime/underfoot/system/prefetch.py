"""Reading ahead on other threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Loaded = TypeVar("Loaded")
THREADS = min(4, os.cpu_count() or 1)
REUSED_BYTES = 16 << 20


def prefetched(load: Callable[[Item], Loaded], items: Iterable[Item]) -> Iterator[Loaded]:
    """Like `map`, with a few items loading on other threads. Unlike `Executor.map`, it holds only those few."""
    _reuse_freed_memory()
    with ThreadPoolExecutor(THREADS, "underfoot-read") as pool:
        waiting: deque[Future[Loaded]] = deque()
        for item in items:
            waiting.append(pool.submit(load, item))
            if len(waiting) > THREADS:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _reuse_freed_memory() -> None:
    """Keep glibc from returning each frame's memory to the system, which adds half to the time of decoding a JPEG.

    Once it has freed one large block, it keeps blocks up to that size for reuse: see M_MMAP_THRESHOLD in mallopt(3).
    """
    bytes(REUSED_BYTES)
