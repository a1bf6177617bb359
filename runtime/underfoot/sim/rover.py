"""A simulated vehicle with inertia, on a course."""

import math
import threading
from collections import deque
from dataclasses import dataclass

import numpy as np

from underfoot.system.clock import SYSTEM_CLOCK, Clock

from .course import LENGTH_M, Course, Thing

BODY_M = (0.9, 0.7)  # its length and width, around its origin
DELAY_S = 0.1  # before a command takes effect
ACCELERATION = 1.5  # m/s^2, also in braking
TURN_ACCELERATION = 4.0  # rad/s^2
STEP_S = 0.01
_BODY = np.reshape(np.meshgrid(*(np.linspace(-side / 2, side / 2, 19) for side in BODY_M)), (2, -1))


@dataclass(frozen=True, slots=True, kw_only=True)
class Odometry:
    x: float
    y: float
    yaw: float
    speed: float = 0.0
    turn: float = 0.0


class Rover:
    """Like the worst of real ones, it keeps to its last command for ever. Any thread may use it."""

    def __init__(self, course: Course, clock: Clock = SYSTEM_CLOCK) -> None:
        self.course = course
        self.hit: Thing | None = None  # it stands for good, once it has hit something
        self._clock = clock
        self._lock = threading.Lock()
        self._odometry = Odometry(x=0.0, y=float(course.middle(0)), yaw=course.heading(0))
        self._time = clock.now()
        self._coming: deque[tuple[float, float, float]] = deque()  # commands, after the time that each takes effect
        self._wanted = (0.0, 0.0)

    @property
    def finished(self) -> bool:
        return self._odometry.x >= LENGTH_M

    def command(self, ahead: float, turn: float, left: float = 0.0) -> None:
        """In m/s, and rad/s to the left. It cannot move sideways."""
        if math.isfinite(ahead + turn):
            self._coming.append((self._clock.now() + DELAY_S, ahead, turn))

    def odometry(self) -> Odometry:
        with self._lock:
            before = self._odometry
            while self._time + STEP_S <= self._clock.now() and not self.hit:
                self._step()
                if math.hypot(self._odometry.x - before.x, self._odometry.y - before.y) > BODY_M[0] / 4:
                    before = self._odometry
                    self._feel()
            if self._odometry != before:
                self._feel()
            return self._odometry

    def _step(self) -> None:
        self._time += STEP_S
        while self._coming and self._coming[0][0] <= self._time:
            self._wanted = self._coming.popleft()[1:]
        last = self._odometry
        speed = _towards(last.speed, self._wanted[0], ACCELERATION * STEP_S)
        turn = _towards(last.turn, self._wanted[1], TURN_ACCELERATION * STEP_S)
        self._odometry = Odometry(
            x=last.x + speed * STEP_S * math.cos(last.yaw),
            y=last.y + speed * STEP_S * math.sin(last.yaw),
            yaw=last.yaw + turn * STEP_S,
            speed=speed,
            turn=turn,
        )

    def _feel(self) -> None:
        at = self._odometry
        cos, sin = math.cos(at.yaw), math.sin(at.yaw)
        ahead, left = _BODY
        self.hit = self.course.thing_at(at.x + cos * ahead - sin * left, at.y + sin * ahead + cos * left)
        if self.hit:
            self._odometry = Odometry(x=at.x, y=at.y, yaw=at.yaw)


def _towards(value: float, wanted: float, most: float) -> float:
    return value + min(max(wanted - value, -most), most)
