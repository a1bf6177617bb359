"""What the gate lets through, and that a vehicle behind it stops."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.lockstep import Moved, Trial, follower, report_of, towards
from driving import START, cell_at, config_with, ground_of, labels_with, post
from fakes import output_processes
from underfoot import Gate, Loop, UnderfootError
from underfoot.classes import UNKNOWN
from underfoot.sim.course import Course
from underfoot.sim.course_view import CourseView
from underfoot.sources.memory import Frames
from underfoot_tools.board.trial import label_test_frames

CONFIG = config_with()
GROUND = ground_of(CONFIG)
STOP = (0, 0, 0)


def gate_before(labels, config=CONFIG, ground=GROUND):
    clock = Moved()
    gate = Gate(config, clock)
    report = report_of(ground, labels, clock.seconds)
    gate.see(report)
    return gate, clock, report.ground


def test_open_ground_passes_a_command_unchanged_and_caps_it_on_the_same_arc():
    gate, _, _ = gate_before(labels_with())
    assert gate.passed(1.5, 0.1) == (1.5, 0.1, 0)
    assert gate.passed(8, -0.4) == pytest.approx((2, -0.1, 0))


def test_a_slow_class_slows_only_the_arcs_that_cross_it():
    config = config_with(ground_speeds={"grass": 0.5})
    labels = np.where(labels_with() < 3, 1, labels_with()).astype(np.uint8)
    labels[90:, :100] = 2
    gate, _, _ = gate_before(labels, config, ground_of(config))
    assert gate.passed(1, 0.2).ahead == 0.5 and gate.passed(1, -0.2).ahead == 1


@given(st.floats(1.8, 6), st.floats(-2, 2), st.floats(-0.5, 0.5), st.floats(0, 0.14))
def test_what_passes_can_stop_before_the_first_lethal_cell_on_its_arc(x, y, curvature, age):
    """The twin drives the vehicle's width along the arc in small steps."""
    gate, clock, grid = gate_before(labels_with(post(x, y)))
    clock.seconds += age
    speed = gate.passed(2, 2 * curvature).ahead
    stopping_m = speed * (age + CONFIG.vehicle.reaction_s) + speed**2 / 2 / CONFIG.vehicle.braking
    along = np.arange(0, 9, 0.01)
    yaw = curvature * along
    aside = np.linspace(-0.399, 0.399, 41)[:, None]
    xs = np.cumsum(0.01 * np.cos(yaw)) - aside * np.sin(yaw)
    ys = np.cumsum(0.01 * np.sin(yaw)) + aside * np.cos(yaw)
    rows, columns, inside = cell_at(grid, xs, ys)
    hits = np.broadcast_to(along, xs.shape)[inside][grid.costs[rows, columns] == 100]
    room_m = hits.min(initial=99) - grid.seen_from_m - CONFIG.vehicle.margin_m
    assert stopping_m <= max(room_m, 0) + 0.05


def test_an_obstacle_on_the_left_slows_a_left_turn_and_no_right_one():
    gate, _, _ = gate_before(labels_with(post(2.3, 0.9)))
    assert gate.passed(2, 0.6).ahead < 1 and gate.passed(2, -0.3).ahead == 2


def test_hidden_ground_stops_it_and_an_arc_out_of_the_picture_only_creeps():
    hidden = labels_with()
    hidden[170:200] = UNKNOWN
    assert gate_before(hidden)[0].passed(1, 0) == STOP
    assert gate_before(labels_with())[0].passed(0.4, 0.48) == pytest.approx((0.3, 0.36, 0))


def test_a_vehicle_before_a_wall_can_back_and_turn_but_only_slowly():
    labels = labels_with(post(1.6, 0))
    gate, _, _ = gate_before(labels)
    assert gate.passed(1, 0.1) == gate.passed(0.02, 0) == STOP
    assert gate.passed(-1, 0.5) == pytest.approx((-0.3, 0.15, 0))
    assert gate.passed(0, -2) == (0, -0.5, 0)
    assert gate.passed(0, 0, 1) == (0, 0, 0.3)
    forbidden, _, _ = gate_before(labels, config_with(gate_reverse_speed=0, gate_turn_rate=0))
    assert forbidden.passed(-1, 0) == forbidden.passed(0, 1) == STOP


@given(*[st.floats()] * 3)
def test_no_command_comes_out_faster_or_other_than_a_number(ahead, turn, left):
    passed = gate_before(labels_with())[0].passed(ahead, turn, left)
    assert all(map(math.isfinite, passed)) and -0.3001 <= passed.ahead <= 2.0001
    assert passed == STOP or all(abs(out) <= abs(asked) for out, asked in zip(passed, (ahead, turn, left), strict=True))


@pytest.mark.parametrize("status", ["late", "stale", "blind", "unfamiliar"])
def test_any_other_status_stops_every_motion_and_a_fault_is_waited_out(status):
    labels = labels_with()
    gate, clock, _ = gate_before(labels)
    gate.see(report_of(GROUND, labels, clock.seconds, status))
    assert gate.passed(1, 0) == gate.passed(-1, 0) == gate.passed(0, 1) == STOP
    speeds = []
    for _ in range(6):
        clock.seconds += 0.11
        gate.see(report_of(GROUND, labels, clock.seconds))
        speeds.append(gate.passed(1, 0).ahead)
    assert speeds == ([1] * 6 if status == "late" else [0, 0, 0, 0, 1, 1])


@pytest.mark.parametrize(("fps", "patience"), [(30, 0.15), (5, 0.3)])
def test_it_stops_before_the_first_report_and_when_they_cease(fps, patience):
    clock = Moved()
    gate = Gate(CONFIG, clock)
    assert gate.passed(-1, 0) == STOP
    gate.see(report_of(GROUND, labels_with(), clock.seconds, fps=fps))
    clock.seconds += patience - 0.01
    assert gate.passed(1, 0).ahead == 1
    clock.seconds += 0.02
    assert gate.passed(1, 0) == STOP


def drive(course, steer, seconds):
    trial = Trial(config=CONFIG, course=course, steer=steer, size=(320, 240), fps=10)
    trial.stops(seconds)
    return trial.rover


@pytest.mark.parametrize("kind", ["rock", "post", "wall", "water"])
def test_a_vehicle_that_steers_at_a_hazard_is_stopped_short_of_it(kind):
    course = next(course for course in map(Course, range(99)) if course.hazards[0].kind == kind)
    hazard = course.hazards[0]
    rover = drive(course, towards(hazard.x, hazard.y), 11)
    at = rover.odometry()
    assert not rover.hit and at.speed == 0 and math.hypot(hazard.x - at.x, hazard.y - at.y) < 4


def test_the_examples_follower_passes_two_hazards():
    rover = drive(Course(3), follower(), 18)
    at = rover.odometry()
    assert not rover.hit and at.x > rover.course.hazards[1].x + 2 and abs(at.y - rover.course.middle(at.x)) < 2


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"gate_enabled": True, "ros_topics": {"cmd_vel": "/underfoot/cmd_vel_in"}}, "to differ"),
        ({"mavlink_avoid": True}, "needs mavlink.address"),
        ({"mavlink_address": "udpin:0.0.0.0:14550"}, "loopback"),
        ({"mavlink_address": "/dev/ttyUSB0,57600"}, "mavlink.baud"),
        ({"mavlink_address": "udpin:127.0.0.1:9", "vehicle_mavlink_port": 9}, "found both"),
    ],
)
def test_settings_that_would_command_wrongly_are_refused(settings, cause):
    with pytest.raises(UnderfootError, match=cause):
        label_test_frames(config_with(**settings), 1)


def test_a_gate_needs_a_grid(underfoot):
    assert "needs a cost grid" in underfoot.fails("run", "sim:", "--gate")


def test_files_command_no_vehicle(caplog):
    config = config_with(gate_enabled=True, mavlink_address="/dev/no-such-port", mavlink_avoid=True)
    loop = Loop(Frames([CourseView(Course(0)).render(START).frame]), config=config)
    assert loop.run().frames == 1 and not output_processes() and "command no vehicle" in caplog.text
