import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.geometry import remembered_error
from benchmarks.lockstep import Moved, report_of
from driving import cell_at, config_with, ground_of, post, shot_with
from underfoot import Gate
from underfoot.classes import UNKNOWN
from underfoot.products.cost_grid import SCAN_ANGLES
from underfoot.products.rolling_map import RollingMap
from underfoot.sim.course import Thing
from underfoot.sim.rover import Odometry
from underfoot.vehicle.odometry import Place
from underfoot.vehicle.state import Pose, Vehicle

CONFIG = config_with()


class Drive:
    """The odometry's axes are turned and far from the course's, as they would be."""

    def __init__(self, config=CONFIG):
        self.ground = ground_of(config)
        self.clock = Moved()
        self.gate = Gate(config, self.clock)

    def see(self, x, *things, yaw=0.0, epoch=0, after_s=0.1, labels=None):
        self.clock.seconds += after_s
        place = Place(1234.5 + x * math.cos(2), -77 + x * math.sin(2), math.degrees(2 + yaw), self.clock.seconds, epoch)
        labels = shot_with(*things, at=Odometry(x=x, y=0, yaw=yaw)).labels if labels is None else labels
        report = report_of(self.ground, labels, self.clock.seconds, pose=Pose(place=place))
        self.gate.see(report)
        return report.ground

    def to(self, x, *things):
        return [self.see(step, *things) for step in np.linspace(0, x, round(5 * x))][-1]


def cost_at(grid, x, y):
    rows, columns, _ = cell_at(grid, np.array([x]), np.array([y]))
    return grid.costs[rows[0], columns[0]]


def stone(x, y):
    return Thing(kind="rock", x=x, y=y, size=(0.4, 0.4, 0.02), look=0)


def test_what_has_left_the_picture_is_known_to_the_grid_the_scan_and_the_gate():
    drive = Drive()
    grid = drive.to(4, stone(4.7, 0))
    assert cost_at(grid, 0.7, 0) == 100 and cost_at(grid, 0.5, -1.5) in (0, 30)
    assert np.nanmin(grid.scan.obstacle_m[np.abs(SCAN_ANGLES) < 0.1]) < 0.6
    assert not grid.speed_limit and drive.gate.passed(1, 0) == (0, 0, 0) and drive.gate.passed(-1, 0).ahead == -0.3


def test_it_does_not_reverse_into_what_it_has_turned_away_from():
    drive = Drive()
    drive.to(3, stone(3.9, 0.4))
    drive.see(3, yaw=math.pi)
    assert drive.gate.passed(-1, 0) == (0, 0, 0) and drive.gate.passed(1, 0).ahead == 1


def test_a_speck_shows_at_once_and_is_gone_in_the_next_frame_while_an_obstacle_outlasts_a_miss():
    drive = Drive()
    drive.to(1)
    assert cost_at(drive.see(1, stone(3, 0)), 2, 0) == 100
    assert cost_at(drive.see(1), 2, 0) != 100
    drive.see(1, stone(2.5, 0))
    assert drive.see(1.8).free_m > 5  # though it has left the picture unrefuted
    for _ in range(5):
        drive.see(1.8, stone(4, 0))
    assert [cost_at(drive.see(1.8), 2.2, 0) == 100 for _ in range(5)] == [True, True, True, False, False]


def test_someone_who_crosses_before_a_waiting_vehicle_leaves_nothing_behind():
    drive = Drive()
    for y in np.repeat(np.arange(-1.5, 1.5, 0.15), 3):
        drive.see(0, post(1.0, y))
    grid = [drive.see(0) for _ in range(4)][-1]
    assert grid.free_m > 5 and not (grid.costs == 100).any()


def test_free_ground_expires_with_time_and_with_distance_and_an_obstacle_does_not():
    drive = Drive()
    drive.to(3, stone(3.6, 0.8))
    later = drive.see(3, after_s=21)
    assert cost_at(later, 0.6, -0.8) == -1 and cost_at(later, 0.6, 0.8) == 100
    assert cost_at(Drive(config_with(ground_free_m=0.5)).to(3), 0.1, 0) == -1 != cost_at(Drive().to(3), 0.1, 0)


def test_memory_never_frees_hidden_ground_and_a_jump_clears_it():
    drive = Drive()
    drive.to(3, stone(3.6, 0.8))
    assert cost_at(drive.see(3, labels=np.full((240, 320), UNKNOWN, np.uint8)), 2.5, 0) == -1
    assert (drive.see(3, epoch=1).costs[:, :10] == -1).all()


@given(st.floats(-180, 180), st.floats(-50, 50), st.floats(-60, 60))
def test_one_lethal_cell_stays_within_a_cell_of_its_place_at_any_angle(heading, x, turn):
    rolling = RollingMap(CONFIG.ground)
    costs = np.zeros((80, 70), np.int8)
    costs[50, 30] = 100
    for _ in range(2):
        rolling(costs, np.ones(costs.shape, np.float32), Place(x, 3.21, heading, 0, 0))
    known, _ = rolling(0 * costs - 1, np.zeros(costs.shape, np.float32), Place(x, 3.21, heading + turn, 0, 0))
    rows, columns = np.nonzero(known == 100)
    true = (30.5 + 10.5j) * np.exp(-1j * math.radians(turn))
    errors = np.abs(columns + 0.5 - rolling.behind + 1j * (rows + 0.5 - 40) - true)
    assert errors.min() < 1 and errors.max() < 2.2


def test_a_passing_post_stays_lethal_under_drift():
    assert remembered_error(CONFIG, 50) <= 1


def test_odometry_is_interpolated_to_the_capture_and_knows_its_jumps():
    vehicle = Vehicle()
    for step in range(10):
        vehicle.tell_odometry(0.3 * step, 1, math.remainder(170 + 4 * step, 360), at=step / 10)
    assert vehicle.pose(0.25).place == pytest.approx((0.75, 1, 180, 0.25, 0))
    assert vehicle.pose(0.95).place.x == pytest.approx(2.85) and vehicle.pose(1.5).place is None
    vehicle.tell_odometry(math.nan, 0, 0, at=0.95)
    epochs = []
    for x, heading, at in ((3, -150, 1), (4.2, -150, 1.1), (4.5, -150, 1.2), (4.8, -110, 1.3), (4.8, -110, 3)):
        vehicle.tell_odometry(x, 1, heading, at=at)
        epochs.append(vehicle.pose(at).place.epoch)
    assert epochs == [0, 1, 1, 2, 3]
