"""Keeping the scheduler and the garbage collector out of a frame's time."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from underfoot.errors import ConfigError

LINUX = sys.platform == "linux"  # elsewhere, these calls are missing or reach the whole process
SWITCH_INTERVAL_S = 1e-4
Undo = Callable[[], object]


class ProcessWide:
    """A change to the whole process, which holds from when its first user enters until its last has left."""

    def __init__(self, change: Callable[[], Undo]) -> None:
        self._change = change
        self._undo: Undo = lambda: None
        self._users = 0
        self._lock = threading.RLock()  # a collection may end an abandoned loop at any point

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._undo = self._change()

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._undo()


def _stop_collecting() -> Undo:
    was_collecting = gc.isenabled()
    gc.disable()
    return gc.enable if was_collecting else gc.disable


def _freeze_heap() -> Undo:
    """Start-up leaves some 100,000 objects, which a full collection on any thread would take 30 ms to walk."""
    gc.freeze()
    return gc.unfreeze


def _switch_quickly() -> Undo:
    """Another thread may otherwise keep the interpreter for 5 ms, each time that a kernel hands it back."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    return partial(sys.setswitchinterval, before)


no_collection = ProcessWide(_stop_collecting)
frozen_heap = ProcessWide(_freeze_heap)
quick_switching = ProcessWide(_switch_quickly)


@contextmanager
def realtime_thread(cpus: Sequence[int], priority: int | None) -> Iterator[None]:
    """Pins the calling thread and gives it a real-time priority, for the block."""
    if (cpus or priority) and not LINUX:
        raise ConfigError("pinning and real-time priority need Linux; leave them out")
    with ExitStack() as undo:
        if cpus:
            undo.callback(_pin(cpus))
        if priority:
            undo.callback(_take_priority(priority))
        with frozen_heap, quick_switching:
            yield


def _pin(cpus: Sequence[int]) -> Undo:
    before = os.sched_getaffinity(0)
    if not set(cpus) <= before:
        raise ConfigError(f"expected to pin to cores among {sorted(before)}, found {list(cpus)}")
    os.sched_setaffinity(0, cpus)
    return partial(os.sched_setaffinity, 0, before)


def _take_priority(priority: int) -> Undo:
    policy = os.sched_getscheduler(0)
    parameters = os.sched_getparam(0)
    try:  # threads that this one starts fall back to normal priority
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(priority))
    except OSError as error:
        raise ConfigError(
            f"cannot take real-time priority {priority} ({error.strerror}); "
            "raise rtprio in /etc/security/limits.conf or LimitRTPRIO in the unit, or leave it out"
        ) from None
    return partial(os.sched_setscheduler, 0, policy | os.SCHED_RESET_ON_FORK, parameters)


def unpinner() -> Callable[[], None]:
    """A function that gives its caller the cores that this thread has now; threads inherit their starter's pinning."""
    if not LINUX:
        return lambda: None
    return partial(os.sched_setaffinity, 0, os.sched_getaffinity(0))


def give_way() -> None:
    """Lets labelling go first whenever it shares a core with the calling thread."""
    if LINUX:
        os.nice(5)
        with suppress(PermissionError):  # as under `chrt --idle`
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # on waking, it interrupts no other thread
