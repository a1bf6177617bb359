"""A simulated scene, paced like a camera."""

import logging
from collections import deque
from collections.abc import Generator

import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.config.sections import SourceConfig
from underfoot.errors import UnderfootError
from underfoot.limits import Kind
from underfoot.sim import SCENES, Flight, Scene, landscape
from underfoot.sim.course import LENGTH_M, Course
from underfoot.sim.course_view import CourseView
from underfoot.sim.descent import FPS, Descent
from underfoot.sim.rover import Rover
from underfoot.sources.base import Frame
from underfoot.system.address import Address
from underfoot.vehicle.odometry import Place
from underfoot.vehicle.state import Pose

from .base import Camera

log = logging.getLogger(__name__)

USUAL_SCENE = "drive"
HOVERS_S = 2.0  # after an aborted descent, before the scene ends


class _Paced(Camera):
    simulated = True

    def __init__(self, address: Address, settings: SourceConfig) -> None:
        super().__init__(address, settings)
        self.name = f"sim:{address.rest or USUAL_SCENE} (simulated)"
        self.size = self.picture_size(address, settings, Mounting())
        self._start: float | None = None
        self._pose: Pose | None = None  # for the last picture, if the scene tells it

    def frames(self) -> Generator[Frame, None, None]:
        # The scene goes on while the camera is closed, as a real one would.
        if self._start is None:
            self._start = self.clock.now()
        number = 0
        while True:
            number = max(number, int((self.clock.now() - self._start) * self.fps))
            seconds = number / self.fps
            captured = self._start + seconds
            self.clock.sleep(captured - self.clock.now())
            pixels = self._picture(seconds)
            if pixels is None:
                return
            yield Frame(pixels, number, time=captured, pose=self._pose)
            number += 1

    def _picture(self, seconds: float) -> np.ndarray | None:
        """None once the scene has ended."""
        raise NotImplementedError


class Simulated(_Paced):
    """A scene that takes its own way."""

    def __init__(self, address: Address, settings: SourceConfig) -> None:
        super().__init__(address, settings)
        self._scene = _scene_class(address)(0, *self.size)

    @classmethod
    def picture_size(cls, address: Address, settings: SourceConfig, mounting: Mounting) -> tuple[int, int]:
        return settings.size or _scene_class(address).size

    @classmethod
    def picture_kind(cls, address: Address) -> Kind | None:
        return "thermal" if _scene_class(address) is Flight else None

    def _picture(self, seconds: float) -> np.ndarray:
        return self._scene.render(seconds)[0]


class SimulatedCourse(_Paced):
    """The camera of a vehicle that waits to be steered. It ends with its course, or when the vehicle hits something."""

    def __init__(self, address: Address, settings: SourceConfig) -> None:
        super().__init__(address, settings)
        course = Course(_seed(address))
        self.rover = Rover(course, self.clock)
        self._view = CourseView(course, *self.size)
        self._depths: deque[tuple[float, np.ndarray]] = deque(maxlen=1)

    def take_depth(self) -> tuple[float, np.ndarray] | None:
        """The newest frame's time and true depth, unless it was taken already."""
        return self._depths.pop() if self._depths else None

    def _picture(self, seconds: float) -> np.ndarray | None:
        at = self.rover.odometry()
        if self.rover.hit:
            log.warning("The simulated vehicle hit the %s at %.0f m.", self.rover.hit.kind, at.x)
        elif self.rover.finished:
            log.info("The simulated vehicle finished its %.0f m.", LENGTH_M)
        else:
            captured = self.clock.now()
            shot = self._view.render(at)
            self._depths.append((captured, shot.depth))
            return shot.frame
        return None


class SimulatedDescent(_Paced):
    """The camera of a copter that waits to be guided down. It ends on the ground, or soon after an abort."""

    kind = "thermal"
    size = landscape.SIZE
    fps = FPS

    def __init__(self, address: Address, settings: SourceConfig) -> None:
        super().__init__(address, settings)
        self.descent = Descent(_seed(address), self.clock)

    @classmethod
    def picture_size(cls, address: Address, settings: SourceConfig, mounting: Mounting) -> tuple[int, int]:
        return cls.size

    def _picture(self, seconds: float) -> np.ndarray | None:
        with self.descent.now() as copter:
            true, told, people = copter.viewpoint(), copter.estimate(), self.descent.people()
        if copter.landed:
            room_m = self.descent.land.room_at(true.x, true.y)
            log.info("The simulated copter has landed, with %.1f m of open ground around it.", room_m)
        elif self.descent.aborted_at and copter.seconds > self.descent.aborted_at + HOVERS_S:
            log.info("The simulated copter holds at %.1f m.", true.height)
        else:
            place = Place(told.x, told.y, told.heading_deg, at=self.clock.now(), epoch=0)
            self._pose = Pose(tilt=(told.pitch_deg, told.roll_deg), altitude=told.height, place=place)
            return self.descent.land.render(true, people)[0]
        return None


def _seed(address: Address) -> int:
    last = address.rest.rpartition(":")[2]
    return int(last) if last.isdigit() else 0


def _scene_class(address: Address) -> type[Scene]:
    name = address.rest or USUAL_SCENE
    if name not in SCENES:
        known = ", ".join(f"sim:{scene}" for scene in SCENES)
        raise UnderfootError(f"sim:{name}: no such scene; use {known}, sim:flight:down, or with a seed sim:course:7")
    return SCENES[name]
