"""Taking a place for an output, so that no two commands write to one."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from underfoot.errors import UnderfootError

from .files import check_space


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Keep every other command off this path for the block. The system ends the claim if the process dies."""
    from filelock import FileLock, Timeout

    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise UnderfootError(f"{path.parent}: no permission to write here; choose another folder")
    lock = FileLock(_lock_of(path), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise UnderfootError(
            f"{path} is being written by another command; wait for it, or choose another name"
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            os.unlink(lock.lock_file)
        lock.release()


def _lock_of(path: Path) -> Path:
    digest = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]  # the name itself may leave no room
    return path.with_name(f".underfoot-{digest}.lock")


@contextmanager
def claimed_file(path: Path, overwrite: bool) -> Iterator[None]:
    """A claim for work that ends in writing this file. It refuses before the work starts, rather than after it."""
    if path.is_dir():
        raise UnderfootError(f"{path}: expected a file to write, found a folder; add a file name")
    with claimed(path):
        if path.exists() and not overwrite:
            raise UnderfootError(f"{path} exists already; choose another name, or pass --overwrite")
        check_space(path.parent)
        yield


@contextmanager
def claimed_folder(folder: Path) -> Iterator[None]:
    """A claim for work that fills a new or empty folder. If it writes nothing, no new folder is left."""
    existed = folder.exists()
    inside = folder / "contents"  # a name to claim, so that the lock lies within the folder
    taken = UnderfootError(f"{folder} exists already, and may hold your work; choose a new folder")
    if existed and not folder.is_dir():
        raise taken
    try:
        with claimed(inside):
            if any(entry.name != _lock_of(inside).name for entry in folder.iterdir()):
                raise taken
            yield
    finally:
        if not existed:
            with suppress(OSError):
                folder.rmdir()


def _stamped_names(folder: Path, stem: str, suffix: str) -> Iterator[Path]:
    now = time.strftime("%Y-%m-%d_%H-%M-%S")
    name = f"{stem}_{now}" if stem else now
    yield folder / f"{name}{suffix}"
    for number in count(1):
        yield folder / f"{name}_{number}{suffix}"


def stamped(folder: Path, stem: str = "", suffix: str = "") -> Path:
    """A dated name that is free now. A board with no clock battery starts each boot at much the same time."""
    return next(path for path in _stamped_names(folder, stem, suffix) if not path.exists())


@contextmanager
def new_stamped(folder: Path, stem: str = "", suffix: str = "") -> Iterator[Path]:
    """A new empty file, or with no suffix a folder, that nobody else can get. It goes again if it stays empty."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in _stamped_names(folder, stem, suffix):
        with suppress(FileExistsError):
            if suffix:
                path.touch(exist_ok=False)
            else:
                path.mkdir()
            break
    try:
        yield path
    finally:
        with suppress(OSError):
            if not suffix:
                path.rmdir()
            elif not path.stat().st_size:
                path.unlink()
            folder.rmdir()
