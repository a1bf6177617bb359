"""Where the loop's reports go."""

from typing import Protocol

from underfoot.report import Report


class Sink(Protocol):
    """Each sink runs on a thread of its own. In a live run, one that falls behind misses reports.

    A sink gets copies of its own, unless it promises not to change them by setting `reads_only`.
    """

    def write(self, report: Report) -> None: ...

    def close(self) -> None: ...
