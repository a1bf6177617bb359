"""A clock that moves only when every thread of the loop is waiting for it, so a test's times are exact."""

import math
import threading
import time

from underfoot.system.clock import Clock

READER = "underfoot-capture"
LEAST_STEP_S = 1e-9  # or rounding could keep a wait from ever ending


class ControlledClock(Clock):
    """The thread that makes it runs the loop, and moves the time. Labelling takes none, unless it sleeps."""

    def __init__(self):
        self._now = 1000.0
        self._loop = threading.current_thread()
        self._strangers = set(threading.enumerate())
        self._asleep = {}  # each reader's time to wake
        self._moved = threading.Condition()

    def now(self):
        return self._now

    def sleep(self, seconds):
        """`math.inf` is a driver that hangs."""
        until = self._now + seconds
        if threading.current_thread() is self._loop:
            while self._now < until:
                self._settle()
                self._step(until)
            self._settle()
            return
        with self._moved:
            self._asleep[threading.current_thread()] = until
            self._moved.wait_for(lambda: self._now >= until)
            del self._asleep[threading.current_thread()]

    def wait(self, condition, seconds):
        nothing_is_coming = self._is_settled()
        condition.release()
        if nothing_is_coming:
            self._step(self._now + max(seconds, LEAST_STEP_S))
        self._settle()
        condition.acquire()

    def end(self):
        """Wakes every reader, so that it can see that its loop is over."""
        with self._moved:
            self._now = math.inf
            self._moved.notify_all()

    def _step(self, until):
        with self._moved:
            self._now = max(self._now, min([until, *self._asleep.values()]))
            self._moved.notify_all()

    def _is_settled(self):
        readers = [thread for thread in set(threading.enumerate()) - self._strangers if thread.name == READER]
        with self._moved:
            return all(self._asleep.get(reader, -math.inf) > self._now for reader in readers)

    def _settle(self):
        deadline = time.monotonic() + 60
        while not self._is_settled():
            assert time.monotonic() < deadline, "a reader waits for something other than the clock"
            time.sleep(0.0001)
