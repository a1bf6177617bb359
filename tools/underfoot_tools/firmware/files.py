"""Links and locks that stay sound through a power cut."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from underfoot import UnderfootError


def relink(link: Path, target: str | Path) -> None:
    """Points a link at a target in one step, whether or not the link exists."""
    fresh = link.with_name(f".{link.name}.new")
    fresh.unlink(missing_ok=True)
    fresh.symlink_to(target)
    fresh.replace(link)


@contextmanager
def locked(place: Path, *, refusal: str) -> Iterator[None]:
    """Holds a lock on a file, folder or card that exists, or raises `refusal`. The lock ends with its process."""
    import fcntl  # which a laptop with Windows lacks

    descriptor = os.open(place, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UnderfootError(refusal) from None
        yield
    finally:
        os.close(descriptor)
