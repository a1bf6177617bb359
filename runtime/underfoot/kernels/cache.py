"""Where compiled kernels are kept."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from underfoot.system.files import cache_home


def _cache_folder() -> str:
    # Numba notices edits to a kernel's own file only, so the folder is named after all of them.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    version = hashlib.sha256(sources + str(numba.config.BOUNDSCHECK).encode()).hexdigest()[:16]
    return os.path.join(numba.config.CACHE_DIR or cache_home(), "underfoot", version)


CACHE_FOLDER = _cache_folder()


class KernelCache(FunctionCache):
    """Numba's cache, made quicker to start from and unable to stop a vehicle."""

    def __init__(self, function: Callable[..., Any]) -> None:
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = CACHE_FOLDER
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = users_folder

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import its whole compiler, and SciPy, where cached code needs only its allocator.
        rtsys.initialize(target_context)
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # a power cut can leave any bytes here
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # as on a full disk, or a damaged cache that is read-only
            super().save_overload(sig, data)
