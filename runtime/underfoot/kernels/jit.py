"""How kernels are compiled, and where the compiled code is kept."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# No reassociation, so that every CPU adds in the same order whatever its vector width.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "nsz"}}


def _cache_folder() -> str:
    # Numba notices edits to a kernel's own file only, so the folder is named after all of them.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    version = hashlib.sha256(sources + str(numba.config.BOUNDSCHECK).encode()).hexdigest()[:16]
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(numba.config.CACHE_DIR or home, "underfoot", version)


CACHE_FOLDER = _cache_folder()


class _Cache(FunctionCache):
    """Numba's cache, made quicker to start from and unable to stop a vehicle."""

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


def kernel(function: Function) -> Function:
    """Compile on first call, and keep the result on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, CACHE_FOLDER
    with suppress(RuntimeError):  # no writable folder anywhere: compile at every start
        compiled._cache = _Cache(function)
    numba.config.CACHE_DIR = users_folder
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A piece of a kernel, compiled into its caller."""
    return cast(Function, numba.njit(forceinline=True, _nrt=False, **_OPTIONS)(function))


@inlined
def share(count: int, part: int, parts: int) -> tuple[int, int]:
    """The range of `count` items that one of several threads takes."""
    return count * part // parts, count * (part + 1) // parts
