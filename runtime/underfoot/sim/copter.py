"""A simulated multicopter, which leans to move and to stand in the wind."""

import cmath
import math
from dataclasses import replace

import numpy as np

from .landscape import Viewpoint

STEP_S = 0.02
GRAVITY = 9.81
DRAG = 0.3  # m/s^2 for each m/s of air
MOST_LEAN = math.tan(math.radians(20))
LEAN_S = 0.2  # that it takes to lean
FEEL_S = 0.8  # that it takes to notice a gust
MOST_WIND = 7.0  # m/s
GUST = 0.7  # m/s, for each of three
FASTEST = 3.0  # m/s, sideways
SINKS = (0.5, 4.0)  # m/s, near the ground and high up
BRAKING = 4.0  # m/s^2, of its sinking
SINKS_WITHIN_M = 2.5  # of its goal
LEGS_M = 0.15  # the camera's height on the ground
# How far its own estimates are off, as standard deviations.
TILT_ERROR_DEG = 0.2
DRIFT = 0.01  # m/s


def sink_at(height: float) -> float:
    return min(max((height - 3) / 2, SINKS[0]), SINKS[1])


class Copter:
    """It flies to its `goal`, and comes down there while it is `landing`. Places and speeds are x + iy on the land."""

    def __init__(self, rng: np.random.Generator, *, sees: complex, height: float) -> None:
        """It starts by hovering, with the place that it `sees` in the middle of its picture."""
        self.seconds = 0.0
        self.height = height
        self.velocity = 0j
        self.sink = 0.0
        self.landing = False
        self._wind = cmath.rect(rng.uniform(0, MOST_WIND), rng.uniform(0, math.tau))
        self._gusts = [(rng.uniform(-1.5, 1.5), rng.uniform(0, math.tau)) for _ in range(3)]  # rad/s, and a phase
        self._heading_deg = rng.uniform(-180, 180)
        self._tilt_errors = rng.normal(0, TILT_ERROR_DEG, 2).tolist()
        self._drift = complex(*rng.normal(0, DRIFT, 2))
        self._felt = DRAG * self._air()  # the wind's push, as far as it has noticed
        self._lean = -self._felt / GRAVITY  # the tangent of its tilt, and its direction
        self.place = sees + height * self._lean
        self.goal = self.place  # by its own estimate

    @property
    def landed(self) -> bool:
        return self.height <= LEGS_M

    def viewpoint(self) -> Viewpoint:
        heading_deg = self._heading_deg + 5 * math.sin(self.seconds / 3)
        lean = self._lean * cmath.rect(1, -math.radians(heading_deg))
        pitch = math.atan(lean.real)
        return Viewpoint(
            x=self.place.real,
            y=self.place.imag,
            height=self.height,
            heading_deg=heading_deg,
            pitch_deg=math.degrees(pitch),
            roll_deg=-math.degrees(math.atan(lean.imag * math.cos(pitch))),
        )

    def estimate(self) -> Viewpoint:
        """Where it takes itself to be."""
        true, place = self.viewpoint(), self._estimated_place()
        pitch_error, roll_error = self._tilt_errors
        return replace(
            true,
            x=place.real,
            y=place.imag,
            pitch_deg=true.pitch_deg + pitch_error,
            roll_deg=true.roll_deg + roll_error,
        )

    def stay(self) -> None:
        """Gives up its goal for where it can stop."""
        self.goal = self._estimated_place() + self.velocity

    def step(self) -> None:
        self.seconds += STEP_S
        if self.landed:
            self.velocity, self.sink = 0j, 0.0
            return
        way = self.goal - self._estimated_place()
        push = DRAG * (self._air() - self.velocity)
        self._felt += (push - self._felt) * STEP_S / FEEL_S
        wanted = 2 * (_at_most(0.7 * way, FASTEST) - self.velocity) - self._felt
        self._lean += (_at_most(wanted / GRAVITY, MOST_LEAN) - self._lean) * STEP_S / LEAN_S
        self.velocity += (GRAVITY * self._lean + push) * STEP_S
        self.place += self.velocity * STEP_S
        sink = sink_at(self.height) if self.landing and abs(way) < SINKS_WITHIN_M else 0
        self.sink += _at_most(sink - self.sink, BRAKING * STEP_S).real
        self.height = max(self.height - self.sink * STEP_S, LEGS_M)

    def _estimated_place(self) -> complex:
        return self.place + self._drift * self.seconds

    def _air(self) -> complex:
        return self._wind + sum(cmath.rect(GUST, rate * self.seconds + phase) for rate, phase in self._gusts)


def _at_most(vector: complex, length: float) -> complex:
    return vector * length / max(abs(vector), length)
