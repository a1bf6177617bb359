"""Starting afresh in a forked process, which inherits its parent's locks but none of its threads."""

import ctypes
import os
from typing import Protocol
from weakref import WeakSet


class Renewable(Protocol):
    def after_fork(self) -> None: ...


_renewables: WeakSet[Renewable] = WeakSet()


def renew_after_fork(owner: Renewable) -> None:
    """Have its `after_fork` called in every forked child, for as long as it lives."""
    _renewables.add(owner)


def abandon(owner_of_threads: object) -> None:
    """Keep an object for ever, since freeing it would wait for threads which exist only in the parent."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner_of_threads))


def _renew_all() -> None:
    for owner in list(_renewables):
        owner.after_fork()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(after_in_child=_renew_all)
