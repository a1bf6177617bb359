"""Loading onnxruntime on an ARM board that has cores offline, as a Jetson has in most power modes.

onnxruntime 1.23, the last for JetPack 6's Python, trusts Linux's list of present cores, and aborts the process on
import if some are offline. So it is loaded from a copy in memory that reads the list of online cores instead.
Unlike mounting one list over the other, that needs no privileges. The installed file is never changed.
"""

import atexit
import ctypes
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType

from underfoot.errors import UnderfootError

EXTENSION = "onnxruntime.capi.onnxruntime_pybind11_state"
PRESENT = Path("/sys/devices/system/cpu/present")
ONLINE = Path("/sys/devices/system/cpu/online")


def guard_onnxruntime() -> None:
    """Watch for the import of onnxruntime, which must not have happened yet. It costs nothing until then."""
    if sys.platform == "linux" and platform.machine() == "aarch64":
        sys.meta_path.insert(0, _Finder())


class _Finder:
    """An import hook that offers the adapted copy, only while some cores are offline."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != EXTENSION or not ONLINE.exists():
            return None
        online = ONLINE.read_text().strip()
        installed = PathFinder.find_spec(name, path)
        if online == PRESENT.read_text().strip() or not installed or not installed.origin:
            return None
        try:
            copy = _adapted_copy(online, Path(installed.origin))
        except OSError as error:
            raise UnderfootError(
                f"only cores {online} are online, and onnxruntime cannot be adapted to that ({error}); "
                "set TMPDIR to a writable folder, or choose a power mode with every core"
            ) from error
        return spec_from_file_location(name, copy)


def _adapted_copy(online: str, library: Path) -> Path:
    """A copy of the library that takes only these cores to be present."""
    # onnxruntime also takes a core's number to be less than their count, so the list must end at its first gap.
    first_range, _, _ = online.partition(",")
    cores = _in_memory(f"{first_range}\n".encode())
    old_name = os.fsencode(PRESENT) + b"\0"
    # The rest of the old name stays behind the new one, since the linker also uses it for the word "present".
    new_name = os.fsencode(cores) + b"\0"
    new_name += old_name[len(new_name) :]
    copy = _in_memory(library.read_bytes().replace(old_name, new_name))

    # It looks for its providers, such as CUDA's, in the folder that it was loaded from.
    folder = Path(tempfile.mkdtemp(prefix="underfoot-onnxruntime-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for neighbour in library.parent.iterdir():
        (folder / neighbour.name).symlink_to(copy if neighbour == library else neighbour)
    return folder / library.name


def _in_memory(content: bytes) -> Path:
    """A file that lasts as long as this process."""
    libc = ctypes.CDLL(None, use_errno=True)  # conda's Pythons lack os.memfd_create
    descriptor = libc.memfd_create(b"underfoot", 0)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    os.set_inheritable(descriptor, False)
    with open(descriptor, "wb", closefd=False) as file:
        file.write(content)
    return Path(f"/proc/self/fd/{descriptor}")
