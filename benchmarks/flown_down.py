"""The simulated copter under the real control code, on a clock that waits for each frame."""

import math
import queue
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace

import cv2
import numpy as np

from underfoot import Config, Loop, Report, Result
from underfoot.build import mounting_of
from underfoot.control.lander import Lander
from underfoot.control.sight import Sight
from underfoot.mavlink.link import Link
from underfoot.products.base import Observation, Rig
from underfoot.products.registry import products_for
from underfoot.sim import landscape
from underfoot.sim.copter import STEP_S
from underfoot.sim.copter_autopilot import CopterAutopilot
from underfoot.sim.descent import FPS, Descent
from underfoot.sim.landscape import Viewpoint
from underfoot.sources.memory import Frames
from underfoot.vehicle.mavlink import Telemetry
from underfoot.vehicle.state import Vehicle

from .lockstep import Moved, report_with
from .with_ros import ROOT

DESCENT = ROOT / "examples/descent.toml"
AGE_S = 0.06  # from a capture to its report
SEARCH_S = 10.0  # of hovering, after which it counts as having found no site
LONGEST_S = 90.0
CELL = 4  # pixels to a side of the true memberships' cells
# It is told of the vehicle, and gives a report for each frame with its true labels.
Eye = tuple[Vehicle, Callable[[np.ndarray, np.ndarray], Report]]
OpenEye = Callable[[Config, Moved], AbstractContextManager[Eye]]


@contextmanager
def whole_loop(config: Config, clock: Moved) -> Iterator[Eye]:
    """The config's model, and all that a run does with it."""
    frames: queue.SimpleQueue[np.ndarray | None] = queue.SimpleQueue()

    def waited_for() -> Iterator[np.ndarray]:
        while (frame := frames.get()) is not None:
            yield frame

    def look(frame: np.ndarray, _: np.ndarray) -> Report:
        frames.put(frame)
        return next(reports)

    source = Frames(waited_for())
    source.clock, source.fps, source.size, source.kind = clock, FPS, landscape.SIZE, "thermal"
    loop = Loop(source, config=config.unconnected())
    with closing(loop.shared_reports()) as reports:
        try:
            yield loop.vehicle, look
        finally:
            frames.put(None)


@contextmanager
def true_labels(config: Config, clock: Moved) -> Iterator[Eye]:
    """As a model that is never wrong."""
    classes = tuple(landscape.CLASSES.values())
    aerial = products_for(Rig(settings=config, mounting=mounting_of(config), classes=classes, stills=False))["aerial"]
    vehicle = Vehicle(clock)

    def look(frame: np.ndarray, labels: np.ndarray) -> Report:
        memberships = np.eye(len(classes), dtype=np.float32)[labels[CELL // 2 :: CELL, CELL // 2 :: CELL]]
        result = Result(labels, np.full_like(labels, 255), memberships)
        now = clock.now()
        seen = Observation(
            result=result, pixels=frame[..., None], usable=True, captured=now, pose=vehicle.pose(now), earlier={}
        )
        return report_with(seen, {"aerial": aerial(seen)}, fps=FPS)

    yield vehicle, look


@dataclass(kw_only=True)
class Outcome:
    seed: int
    end: str = "no site"  # or "touchdown", "abort" or "no end"
    frames: int = 0
    height_m: float = math.nan  # the least that it came down to
    most_tilt_deg: float = 0.0
    off_centre_m: float = math.nan  # at touchdown, from where the site's centre truly lay when it was first offered
    room_m: float = math.nan  # at touchdown, to the nearest person or ground that is not open
    person_came: bool = False  # into the picture before an abort, or to the site at all before a touchdown
    said: str = ""  # to the pilot


class WireEnd:
    """One end of a wire in memory."""

    def __init__(self, incoming: bytearray, outgoing: bytearray) -> None:
        self._incoming = incoming
        self._outgoing = outgoing

    def read(self) -> bytes:
        data = bytes(self._incoming)
        self._incoming.clear()
        return data

    def answer_last_sender(self) -> None:
        pass

    def write(self, data: bytes) -> None:
        self._outgoing += data

    def close(self) -> None:
        pass


def fly_down(config: Config, seed: int, open_eye: OpenEye = whole_loop) -> Outcome:
    """Underfoot and the copter share nothing but the pictures, and bytes of MAVLink."""
    clock = Moved()
    with open_eye(config, clock) as eye:
        return _Flight(config, seed, clock, eye).fly()


class _Flight:
    def __init__(self, config: Config, seed: int, clock: Moved, eye: Eye) -> None:
        up, down = bytearray(), bytearray()
        vehicle, self._look = eye
        self._clock = clock
        self._descent = Descent(seed, clock)
        self._autopilot = CopterAutopilot(self._descent, WireEnd(up, down))
        self._link = Link(config.mavlink, WireEnd(down, up))
        self._telemetry = Telemetry(vehicle.hear)
        self._sight = Sight()
        self._lander = Lander(self._link, config, self._sight)
        self._outcome = Outcome(seed=seed)
        self._centres: dict[int | None, complex] = {}  # of each site that was offered first, by its number
        self._chosen: complex | None = None  # that of the site on which the landing began

    def fly(self) -> Outcome:
        descent, copter, outcome = self._descent, self._descent.copter, self._outcome
        self._wait_until(self._clock.now() + 0.2)
        start = self._clock.now()
        while not (descent.aborted_at or copter.landed) and copter.seconds < (LONGEST_S if self._chosen else SEARCH_S):
            report = self._take_frame()
            self._wait_until(report.captured + AGE_S)
            self._sight.see(report)
            self._lander.see(report)
            self._wait_until(start + outcome.frames / FPS)
        if descent.aborted_at:
            outcome.end, outcome.said = "abort", descent.said
            self._wait_until(self._clock.now() + 2)
        if copter.landed:  # even if it was told not to
            people = [abs(complex(*place) - copter.place) - landscape.PERSON_RADIUS_M for place in descent.people()]
            outcome.end, outcome.person_came = "touchdown", bool(people)
            outcome.off_centre_m = abs(copter.place - self._chosen) if self._chosen else math.inf
            outcome.room_m = min([descent.land.room_at(copter.place.real, copter.place.imag), *people])
        elif self._chosen and not descent.aborted_at:
            outcome.end = "no end"
        outcome.height_m = copter.height
        return outcome

    def _take_frame(self) -> Report:
        copter, outcome = self._descent.copter, self._outcome
        viewpoint = copter.viewpoint()
        frame, labels = self._descent.land.render(viewpoint, self._descent.people())
        report = replace(self._look(frame, labels), age_ms=1000 * AGE_S)
        outcome.frames += 1
        outcome.most_tilt_deg = max(outcome.most_tilt_deg, math.degrees(math.acos(viewpoint.turn()[2, 2])))
        outcome.person_came |= bool(self._descent.people()) and bool((labels == landscape.PERSON).any())
        if report.aerial and report.aerial.sites:
            site = report.aerial.sites[0]
            centre = self._centres.setdefault(site.number, _on_land(viewpoint, site.x, site.y))
            if copter.landing and self._chosen is None:
                self._chosen = centre
        return report

    def _wait_until(self, seconds: float) -> None:
        while self._clock.now() + STEP_S / 2 < seconds:
            self._clock.seconds += STEP_S
            now = self._clock.now()
            self._autopilot.take_turn()
            for message in self._link.receive():
                self._telemetry.hear(message, now)
                self._lander.hear(message, now)
            self._lander.act(now)


def _on_land(viewpoint: Viewpoint, x: float, y: float) -> complex:
    """A site's pixels count from the frame's corner, and the renderer's from its first pixel's middle."""
    return complex(*cv2.perspectiveTransform(np.array([[[x - 0.5, y - 0.5]]]), viewpoint.to_land())[0, 0])
