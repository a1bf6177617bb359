"""The simulated vehicle behind its gate, on a clock that waits for each frame."""

import math
import runpy
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from underfoot import Config, CostGrid, Gate, Report, Result
from underfoot.build import mounting_of
from underfoot.classes import TerrainClass
from underfoot.frames import Measure
from underfoot.products.base import Derived, Observation
from underfoot.products.decision import decide
from underfoot.products.ground import Ground
from underfoot.report import Status
from underfoot.sim.course import Course, Thing
from underfoot.sim.course_view import CourseView, Shot
from underfoot.sim.rover import Odometry, Rover
from underfoot.sim.scenery import TRAIL
from underfoot.sim.stereo import as_stereo
from underfoot.system.clock import Clock
from underfoot.vehicle.state import Pose, Vehicle

from .with_ros import ROOT

COURSE = ROOT / "examples/course.toml"
# For a shot's true labels, whose ids are their indices here.
CLASSES = [CourseView.classes.get(label, TerrainClass(f"unused{label}", "#000000")) for label in range(9)]
THING_X = 8.0
DELAY_S = 0.02  # from a capture to its command
Steer = Callable[[Odometry, CostGrid], tuple[float, float]]


class Moved(Clock):
    seconds = 100.0

    def now(self) -> float:
        return self.seconds


def true_labels(shot: Shot) -> np.ndarray:
    return shot.labels


def all_trail(shot: Shot) -> np.ndarray:
    """As a model that sees no hazard at all."""
    return np.full_like(shot.labels, TRAIL)


def follower() -> Steer:
    steer = runpy.run_path(str(COURSE.with_name("follow_trail.py")))["steer"]
    return lambda _, grid: steer(grid.costs, grid.cell_m, grid.origin)


def towards(x: float, y: float) -> Steer:
    """At full speed."""
    return lambda at, _: (2.0, 2 * math.remainder(math.atan2(y - at.y, x - at.x) - at.yaw, math.tau))


def report_of(
    ground: Ground,
    labels: np.ndarray,
    now: float,
    status: Status = "ok",
    *,
    fps: float = 30.0,
    pose: Pose | None = None,
    measure: Measure | None = None,
) -> Report:
    result = Result(labels, labels, np.zeros((1, 1, 1), np.float32))
    usable = status in ("ok", "late")
    pose = pose or Pose()
    seen = Observation(result=result, pixels=None, usable=usable, captured=now, pose=pose, measure=measure, earlier={})
    return report_with(seen, {"ground": ground(seen)}, status, fps=fps)


def report_with(seen: Observation, products: dict[str, Derived], status: Status = "ok", *, fps: float) -> Report:
    drive, products = decide(status, "as the trial says", products)
    return Report(
        result=seen.result,
        status=status,
        number=0,
        name="",
        captured=seen.captured,
        unix_time=seen.captured,
        age_ms=0,
        age_is_exact=True,
        dropped=0,
        budget_ms=33,
        drive=drive,
        fps=fps,
        products=products,
        pose=seen.pose,
    )


@dataclass(kw_only=True)
class Trial:
    config: Config
    course: Course
    steer: Steer
    label: Callable[[Shot], np.ndarray] = true_labels
    classes: tuple[TerrainClass, ...] = tuple(CLASSES)
    with_depth: bool = False
    drift: float | None = None  # of the odometry's distance and turning, as a share; None gives no odometry
    size: tuple[int, int] = CourseView.size
    fps: float = 15.0

    def __post_init__(self) -> None:
        self._clock = Moved()
        self.rover = Rover(self.course, self._clock)

    def frames(self, seconds: float) -> Iterator[tuple[Odometry, CostGrid]]:
        """Each frame's true place and its grid, until the time is up or the course has ended."""
        clock = self._clock
        view = CourseView(self.course, *self.size)
        ground = Ground(self.config.ground, mounting_of(self.config), self.classes)
        gate = Gate(self.config, clock)
        vehicle = Vehicle(clock)
        rng = np.random.default_rng(self.course.seed)
        last = self.rover.odometry()
        believed, heading = 0j, 0.0
        for _ in range(round(seconds * self.fps)):
            at = self.rover.odometry()
            if self.rover.hit or self.rover.finished:
                return
            if self.drift is not None:
                step = complex(at.x - last.x, at.y - last.y) * np.exp(1j * (heading - last.yaw))
                believed += step * (1 + self.drift)
                heading += (at.yaw - last.yaw) * (1 + self.drift)
                vehicle.tell_odometry(believed.real, believed.imag, math.degrees(heading))
                last = at
            shot = view.render(at)
            measure = Measure(depth=as_stereo(shot.depth, rng)) if self.with_depth else None
            now = clock.seconds
            report = report_of(ground, self.label(shot), now, fps=self.fps, pose=vehicle.pose(now), measure=measure)
            assert report.ground
            clock.seconds += DELAY_S
            gate.see(report)
            self.rover.command(*gate.passed(*self.steer(at, report.ground)))
            clock.seconds = now + 1 / self.fps
            yield at, report.ground

    def stops(self, seconds: float, *, until_x: float = math.inf, standing_s: float = 3.0) -> int:
        """How often it comes to a stand. It gives up once it has stood for `standing_s`."""
        stops = standing = 0
        has_moved = False
        for at, _ in self.frames(seconds):
            standing = 0 if at.speed else standing + 1
            has_moved |= at.speed != 0
            stops += has_moved and standing == 1
            if standing > standing_s * self.fps or at.x > until_x:
                break
        return stops


def course_with(seed: int, kind: str) -> Course:
    """With nothing on it but one thing of this kind, `THING_X` ahead of the vehicle."""
    rng = np.random.default_rng(seed)
    course = Course(seed)
    course.trees = []
    x = THING_X + rng.uniform(0, 1)
    y = float(course.middle(x))
    course.hazards = {
        "wall": [Thing(kind="wall", x=x, y=y, size=(0.3, 3, 1), look=None)],
        "rock": [Thing(kind="rock", x=x, y=y, size=(0.4, 0.4, 0.2), look=None)],
        "ditch": [Thing(kind="ditch", x=x, y=y, size=(0.5, 20, 0.5), look=None, bottom=-0.5)],
        "branch": [Thing(kind="branch", x=x, y=y, size=(0.25, 10, 0.25), look=0.3, bottom=1.6)],
        "slope": [],
    }[kind]
    if kind == "slope":
        course.ramp = x, 10.0
    return course
