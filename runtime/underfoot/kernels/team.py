"""Splitting one kernel call between threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

# Waking a thread takes about as long as this many pixels of the lightest kernel.
PIXELS_PER_THREAD = 400_000


class Team:
    """The calling thread and its helpers, `threads` in all."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self.renew()

    def renew(self) -> None:
        """Take new helpers, whose threads start when they are first needed."""
        self._helpers = ThreadPoolExecutor(max(1, self.threads - 1), "underfoot-kernel")

    def run(self, kernel: Callable[..., None], pixels: int, /, **arguments: Any) -> None:
        """Call the kernel with these arguments and each `part` of `parts`. `pixels` is the size of the job."""
        parts = max(1, min(self.threads, pixels // PIXELS_PER_THREAD))
        others = [self._helpers.submit(kernel, **arguments, part=part, parts=parts) for part in range(1, parts)]
        kernel(**arguments, part=0, parts=parts)
        for other in others:
            other.result()


ALONE = Team()
