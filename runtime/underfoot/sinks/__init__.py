"""Where the loop's reports go."""

from typing import Protocol

from ..report import Report


class Sink(Protocol):
    """Each sink runs on a thread of its own. In a live run, one that falls behind misses reports."""

    def write(self, report: Report) -> None: ...

    def close(self) -> None: ...
