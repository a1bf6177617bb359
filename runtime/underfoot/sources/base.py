"""What a source is."""

import math
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.frames import Measure
from underfoot.limits import Kind
from underfoot.system.clock import SYSTEM_CLOCK, Clock
from underfoot.vehicle.state import Pose

# A codec's key frame brings the sensor's noise, even in a still scene. Cameras send one every few seconds.
KEY_FRAME_S = 10.0


@dataclass(frozen=True, slots=True)
class Frame:
    pixels: np.ndarray | None  # None if the frame cannot be read; `problem` then says why
    number: int  # rises by one for each frame that the sensor took, so a gap is a drop
    time: float | None = None  # of capture, on its source's clock; None if the sensor gives none
    name: str = ""  # for output files; by default, the number
    problem: str = ""
    position: float | None = None  # seconds into a recording
    exact: bool = True  # False if `time` leaves out a delay of unknown length
    header: tuple[int, str] | None = None  # a ROS image's stamp in ns, and its frame id
    pose: Pose | None = None  # if the source knows it better than the vehicle does, as a recording does
    measure: Measure | None = None  # the depth or points that came with it


class Source:
    """Subclasses set what differs, and write `frames`. The loop supplies threads, deadlines and reopening."""

    name: str  # safe to show: it holds no password
    live = True  # frames come whether or not anyone reads them
    stills = False  # frames are unrelated, so none may influence another
    compressed = False  # a still scene may give identical frames, as from a video codec or a simulator
    still_s = math.inf  # the longest that it then may, before it counts as frozen
    kind: Kind | None = None  # if the source knows more than its pixels' type and shape tell
    simulated = False
    sensors: tuple[str, ...] = ()  # "depth" or "points", if every frame must come with that
    fps = 30.0
    size = (640, 480)  # as far as is known before the first frame
    count: int | None = None
    opening_s = 3.0  # the longest that a first frame may take
    pause_s = 0.0  # the longest that a healthy sensor stops, as for a thermal camera's shutter
    clock: Clock = SYSTEM_CLOCK

    def frames(self) -> Generator[Frame, None, None]:
        """Open, yield frames that the reader may keep, and close. Raise `SensorError` on losing the sensor."""
        raise NotImplementedError

    def check_mounting(self, mounting: Mounting) -> None:
        """Raise if its calibration, mask or crop may have been made for another view than this source gives."""

    def unwrapped(self) -> "Source":
        """The sensor or the file that the frames come from in the end."""
        return self


class Wrapper(Source):
    """A source that changes another's frames. It starts with every fact that `Source` declares as the other has it."""

    def __init__(self, inner: Source) -> None:
        self.inner = inner
        for fact, default in vars(Source).items():
            if not (fact.startswith("_") or callable(default)):
                setattr(self, fact, getattr(inner, fact))

    def check_mounting(self, mounting: Mounting) -> None:
        self.inner.check_mounting(mounting)

    def unwrapped(self) -> Source:
        return self.inner.unwrapped()
