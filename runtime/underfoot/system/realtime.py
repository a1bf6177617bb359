"""Keeping the scheduler and the garbage collector out of a frame's time."""

import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from underfoot.errors import UnderfootError

LINUX = sys.platform == "linux"  # elsewhere, these calls are missing or reach the whole process


@contextmanager
def favoured(cpus: Sequence[int], priority: int | None) -> Iterator[None]:
    """Pin the calling thread and give it a real-time priority, for the block."""
    with ExitStack() as undo:
        if (cpus or priority) and not LINUX:
            raise UnderfootError("pinning and real-time priority need Linux; leave them out")
        if cpus:
            before = os.sched_getaffinity(0)
            if not set(cpus) <= before:
                raise UnderfootError(f"expected to pin to cores among {sorted(before)}, found {list(cpus)}")
            os.sched_setaffinity(0, cpus)
            undo.callback(os.sched_setaffinity, 0, before)
        if priority:
            policy, parameters = os.sched_getscheduler(0), os.sched_getparam(0)
            try:  # threads that this one starts fall back to normal priority
                os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(priority))
            except OSError as error:
                raise UnderfootError(
                    f"cannot take real-time priority {priority} ({error.strerror}); "
                    "raise rtprio in /etc/security/limits.conf or LimitRTPRIO in the unit, or leave it out"
                ) from None
            undo.callback(os.sched_setscheduler, 0, policy | os.SCHED_RESET_ON_FORK, parameters)
        # Start-up leaves some 100,000 objects, which a full collection on any thread would take 30 ms to walk.
        gc.freeze()
        undo.callback(gc.unfreeze)
        # A sink's thread may otherwise keep the interpreter for 5 ms, each time that a kernel hands it back.
        undo.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1e-4)
        yield


def unpinner() -> Callable[[], None]:
    """A function that gives its caller the cores that this thread has now; threads inherit their starter's pinning."""
    return partial(os.sched_setaffinity, 0, os.sched_getaffinity(0)) if LINUX else lambda: None


def give_way() -> None:
    """Let labelling go first whenever it shares a core with the calling thread."""
    if LINUX:
        os.nice(5)


@contextmanager
def no_collection() -> Iterator[None]:
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
