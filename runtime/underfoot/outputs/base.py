"""What an output is, and all that it may know."""

import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from underfoot.camera.mounting import Mounting
from underfoot.classes import TerrainClass
from underfoot.config.settings import Settings
from underfoot.report import Report


class Sink(Protocol):
    """Each sink runs on a thread of its own. In a live run, one that falls behind misses reports."""

    def write(self, report: Report) -> None: ...

    def close(self) -> None: ...


@dataclass
class Losses:
    """What the sinks have missed, by their names."""

    skipped: Counter[str] = field(default_factory=Counter)  # reports
    errors: dict[str, str] = field(default_factory=dict)  # of those that fail now, in a loop that outlives them


@dataclass(frozen=True, kw_only=True, eq=False)
class RunInfo:
    """A run, as plain data."""

    settings: Settings  # as resolved, so with a recording's own under the user's
    classes: tuple[TerrainClass, ...]
    models: dict[str, str]  # each one's SHA-256 by its name, the main one first
    fallbacks: tuple[str, ...]
    mounting: Mounting
    fps: float
    live: bool
    simulated: bool
    service_folder: Path | None  # only the service has one; it outlives an output that fails
    zenoh_guest: bool = False  # another process of this program listens on `ros.listen`
    resumed: bool = False  # the outputs' process was restarted, so they go on from what is there
    losses: Losses = field(default_factory=Losses)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True, kw_only=True)
class Pace:
    """How a sink is fed in a live run."""

    backlog: int = 12  # reports that may wait for it
    urgent: bool = False  # it goes before the others, and its process is restarted if it hangs
    closing_s: float = 0.9


@dataclass(frozen=True, kw_only=True)
class Output:
    name: str  # in the summary and the service's status
    sink: str  # "module:Class". The class takes a RunInfo, and must not change the reports that it gets
    wanted: Callable[[Settings, bool], bool]  # by these settings; the second argument is True in the service
    extra: str | None = None  # that brings its libraries
    needs_pixels: bool = False  # or reports may come without `pixels`, `raw`, `measure` and `past`
    commands: bool = False  # it can move the vehicle, so no other kind shares its process; its reports have no maps
    tells: bool = False  # its sink takes a second argument: a function for the vehicle's readings
    takes_requests: bool = False  # its sink has `request()`, for when the loop fails or is asked to save
    pace: Pace = field(default_factory=Pace)
