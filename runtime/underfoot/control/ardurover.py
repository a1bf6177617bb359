"""What an ArduRover is told: where the obstacles are, how fast it may go, and when to hold."""

import logging
import math
from typing import Any

import numpy as np

from underfoot.config.settings import Settings
from underfoot.mavlink.link import Link, dialect
from underfoot.products.cost_grid import SCAN_ANGLES, CostGrid
from underfoot.report import Report

from . import rover_parameters
from .arcs import Arcs
from .sight import Sight

log = logging.getLogger(__name__)

HOLD = 4
# Loiter, Follow, Dock, Circle, Auto, RTL, SmartRTL and Guided. In any other mode a pilot drives, or nobody.
SELF_DRIVING = (5, 6, 8, 9, 10, 11, 12, 15)
MODE_KNOWN_S = 2.5  # after a heartbeat; any later, a pilot may have taken over
DISTANCES_EVERY_S = 0.07
SPEED_EVERY_S = 0.5
GROUND_SPEED = 1  # as MAV_CMD_DO_CHANGE_SPEED names it
BINS = 72
BEAMS_IN_A_BIN = 5
NOT_SEEN_CM = 65535
TEXT_BYTES = 50


def is_ardurover(heartbeat: Any) -> bool:
    rovers = (dialect.MAV_TYPE_GROUND_ROVER, dialect.MAV_TYPE_SURFACE_BOAT)
    return heartbeat.autopilot == dialect.MAV_AUTOPILOT_ARDUPILOTMEGA and heartbeat.type in rovers


class ArduRover:
    """It never asks for any mode but Hold, so only a person makes the rover drive again."""

    def __init__(self, link: Link, settings: Settings, sight: Sight) -> None:
        self.parameters: dict[str, float] = {}
        self._link = link
        self._settings = settings
        self._sight = sight
        self._arcs = Arcs(settings)
        self._is_rover: bool | None = None
        self._drives_itself = False
        self._heard_at = -math.inf
        self._must_hold = False  # until the rover is seen to have left its mode
        self._asked_to_hold = False  # since its last heartbeat
        self._distances_at = -math.inf
        self._speed_at = math.inf

    def hear(self, message: Any, now: float) -> None:
        if message.get_type() == "PARAM_VALUE" and message.param_id in rover_parameters.NAMES:
            self.parameters[message.param_id] = message.param_value
        if message.get_type() != "HEARTBEAT":
            return
        if self._is_rover is None:
            self._speed_at = now  # which leaves it time to say its own speed
        self._is_rover = is_ardurover(message)
        self._drives_itself = self._is_rover and message.custom_mode in SELF_DRIVING
        self._heard_at = now
        self._must_hold &= self._drives_itself
        self._asked_to_hold = False

    def ask_for_parameters(self) -> None:
        for name in rover_parameters.NAMES:
            self._link.ask_for_parameter(name)

    def complaint(self, grid: CostGrid | None) -> str:
        """Why this autopilot would not stop, as far as is known."""
        if self._is_rover is False:
            return "mavlink.avoid is for an ArduRover, and this autopilot is none, so it is not commanded"
        least_margin = rover_parameters.least_margin_m(self._settings, grid) if grid else 0
        faults = rover_parameters.faults(self.parameters, least_margin)
        return f"the rover may not stop for obstacles; {', '.join(faults)}" if faults else ""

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

    def hold(self, reason: str, now: float) -> None:
        """It asks once for each heartbeat, so that no request follows a pilot's taking over."""
        if self._asked_to_hold or not self._may_command(now):
            return
        self._asked_to_hold = True
        self._link.command(dialect.MAV_CMD_DO_SET_MODE, dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, HOLD)
        if not self._must_hold:
            self._must_hold = True
            text = f"underfoot: hold, {reason}".encode("ascii", "replace")[:TEXT_BYTES]
            self._link.send.statustext_send(dialect.MAV_SEVERITY_CRITICAL, text)
            log.warning("The rover is told to hold (%s).", reason)

    def _may_command(self, now: float) -> bool:
        return self._drives_itself and now - self._heard_at <= MODE_KNOWN_S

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
