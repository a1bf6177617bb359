"""What an ArduRover is told: where the obstacles are, how fast it may go, and when to hold."""

import math
from typing import Any

import numpy as np

from underfoot.config.settings import Settings
from underfoot.mavlink.link import Link, dialect
from underfoot.products.cost_grid import SCAN_ANGLES, CostGrid
from underfoot.report import Report

from . import rover_parameters
from .arcs import Arcs
from .commander import Commander
from .sight import Sight

HOLD = 4
# Loiter, Follow, Dock, Circle, Auto, RTL, SmartRTL and Guided. In any other mode a pilot drives, or nobody.
SELF_DRIVING = (5, 6, 8, 9, 10, 11, 12, 15)
DISTANCES_EVERY_S = 0.07
SPEED_EVERY_S = 0.5
GROUND_SPEED = 1  # as MAV_CMD_DO_CHANGE_SPEED names it
BINS = 72
BEAMS_IN_A_BIN = 5
NOT_SEEN_CM = 65535


def is_ardurover(heartbeat: Any) -> bool:
    rovers = (dialect.MAV_TYPE_GROUND_ROVER, dialect.MAV_TYPE_SURFACE_BOAT)
    return heartbeat.autopilot == dialect.MAV_AUTOPILOT_ARDUPILOTMEGA and heartbeat.type in rovers


class ArduRover(Commander):
    def __init__(self, link: Link, settings: Settings, sight: Sight) -> None:
        super().__init__(link, sight)
        self.grid: CostGrid | None = None  # the first; later ones reach nearer and further as the vehicle rocks
        self._settings = settings
        self._arcs = Arcs(settings)
        self._distances_at = -math.inf
        self._speed_at = math.inf

    @property
    def _is_rover(self) -> bool:
        return bool(self._heartbeat) and is_ardurover(self._heartbeat)

    def see(self, report: Report) -> None:
        self.grid = self.grid or report.ground

    def hear(self, message: Any, now: float) -> None:
        if message.get_type() == "HEARTBEAT" and not self._heartbeat:
            self._speed_at = now  # which leaves it time to say its own speed
        super().hear(message, now)

    def complaint(self) -> str:
        if self._heartbeat and not self._is_rover:
            return "mavlink.avoid is for an ArduRover, and this autopilot is none, so it is not commanded"
        least_margin = rover_parameters.least_margin_m(self._settings, self.grid) if self.grid else 0
        faults = rover_parameters.faults(self.parameters, least_margin)
        return f"the rover may not stop for obstacles; {', '.join(faults)}" if faults else ""

    def unanswered(self) -> list[str]:
        return rover_parameters.unanswered(self.parameters)

    def act(self, now: float) -> None:
        trouble = self._sight.trouble(now, bears_lateness=True)
        if trouble or self._must_hold:
            self.hold(trouble, now)
        report = self._sight.report
        if trouble or not (self._is_rover and report and report.ground):
            return  # a made-up wall would have it back away, over ground that nobody sees
        if now - self._distances_at >= DISTANCES_EVERY_S:
            self._distances_at = now
            self._send_distances(report, report.ground)
        if now - self._speed_at >= SPEED_EVERY_S and self._may_command(now) and report.status == "ok":
            self._speed_at = now
            limit = self._arcs.cruising_limit(report.ground, age_s=now - report.captured + SPEED_EVERY_S)
            # The command sets a speed, so a limit above the rover's own would make it faster.
            speed = min(limit, rover_parameters.mission_speed(self.parameters))
            self._link.command(dialect.MAV_CMD_DO_CHANGE_SPEED, GROUND_SPEED, speed, -1)

    def _may_be_held(self) -> bool:
        return self._is_rover and self._heartbeat.custom_mode in SELF_DRIVING

    def _hold_mode(self) -> tuple[int, ...]:
        return (HOLD,)

    def _parameter_names(self) -> tuple[str, ...]:
        return rover_parameters.NAMES

    def _send_distances(self, report: Report, grid: CostGrid) -> None:
        farthest_cm = min(math.ceil(100 * np.hypot(*grid.costs.shape) * grid.cell_m), NOT_SEEN_CM - 2)
        angles = -np.degrees(_binned(SCAN_ANGLES))  # MAVLink's run clockwise
        self._link.send.obstacle_distance_send(
            time_usec=round(report.unix_time * 1e6),
            sensor_type=dialect.MAV_DISTANCE_SENSOR_UNKNOWN,
            distances=bins_cm(grid, farthest_cm).tolist(),
            increment=0,
            min_distance=1,
            max_distance=farthest_cm,
            increment_f=angles[1, 0] - angles[0, 0],
            angle_offset=angles[0].mean(),
            frame=dialect.MAV_FRAME_BODY_FRD,
        )


def bins_cm(grid: CostGrid, farthest_cm: int) -> np.ndarray:
    """The nearest obstacle in each bin, from the left to the right. ArduPilot drives over what is not known."""
    nearest_m = np.fmin.reduce(_binned(grid.scan.obstacle_m), axis=1)
    without = np.where(np.isfinite(_binned(grid.scan.free_m)).all(axis=1), farthest_cm + 1, NOT_SEEN_CM)
    return np.where(np.isnan(nearest_m), without, np.clip(100 * nearest_m, 1, farthest_cm)).astype(np.uint16)


def _binned(beams: np.ndarray) -> np.ndarray:
    """Bins x their beams. The last bin is one beam short, and takes its outermost twice."""
    return np.pad(beams[::-1], (0, BINS * BEAMS_IN_A_BIN - len(beams)), "edge").reshape(BINS, BEAMS_IN_A_BIN)
