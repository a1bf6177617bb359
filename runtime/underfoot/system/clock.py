"""The time that frames are stamped with and deadlines are kept by."""

import threading
import time


class Clock:
    """The system's monotonic clock. A test gives its source another, and the loop then follows that."""

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(0, seconds))

    def wait(self, condition: threading.Condition, seconds: float) -> None:
        """As `condition.wait`. It may return early."""
        condition.wait(seconds)


SYSTEM_CLOCK = Clock()
