"""The simulated vehicle, and that its camera is the one that the example's config describes."""

import numpy as np
import pytest

from benchmarks.lockstep import COURSE, Moved
from driving import config_with, ground_of, labels_with, post
from fakes import observed
from underfoot import Labeler
from underfoot.sim.course import Course
from underfoot.sim.course_view import CourseView
from underfoot.sim.rover import Odometry, Rover


def test_the_vehicle_has_a_delay_and_inertia_and_turns_left_for_a_positive_rate():
    clock = Moved()
    rover = Rover(Course(0), clock)
    start = rover.odometry()
    rover.command(2, 0.1)
    clock.seconds += 1.1
    at = rover.odometry()
    assert (at.speed, at.yaw - start.yaw) == pytest.approx((1.5, 0.1), abs=0.03)
    assert np.hypot(at.x - start.x, at.y - start.y) == pytest.approx(0.75, abs=0.03)


def test_it_hits_even_a_thin_post_between_two_looks():
    clock = Moved()
    course = Course(0)
    rover = Rover(course, clock)
    at = rover.odometry()
    course.hazards = [post(at.x + 5 * np.cos(at.yaw), at.y + 5 * np.sin(at.yaw) + 0.3)]
    rover.command(3, 0)
    clock.seconds += 4
    assert rover.odometry().speed == 0 and rover.hit is course.hazards[0]


def test_a_post_is_where_the_grid_and_the_depth_put_it():
    grid = ground_of(config_with(ground_tilt_tolerance_deg=0))(observed(labels_with(post(3.05, -1.05))))
    rows, columns = np.nonzero(grid.costs == 100)
    assert columns.min() * 0.1 == pytest.approx(2.9, abs=0.11)
    assert rows[columns == columns.min()].mean() * 0.1 + grid.origin[1] == pytest.approx(-1.1, abs=0.11)

    course = Course(0)
    course.hazards = [post(3.4, 0)]
    shot = CourseView(course).render(Odometry(x=0, y=0, yaw=0))
    pitch = np.radians(15)
    assert shot.depth[240, 320] == pytest.approx(3 / np.cos(pitch), rel=0.01) and np.isinf(shot.depth[0, 320])
    assert shot.depth[240, 100] == pytest.approx(1 / np.sin(pitch), rel=0.01)


def test_the_examples_model_sees_each_kind_of_hazard():
    labeler = Labeler(COURSE.with_name("course.onnx"))
    hazards = [labeler.classes.index(name) for name in ("obstacle", "puddle")]
    course = Course(1)
    view = CourseView(course)
    for hazard in course.hazards[:4]:
        shot = view.render(Odometry(x=hazard.x - 4, y=hazard.y, yaw=0))
        assert np.isin(labeler(shot.frame).labels[np.isin(shot.labels, (4, 5))], hazards).mean() > 0.8


def test_a_run_ends_with_the_vehicles_fate(caplog):
    loop = config_with(source_address="sim:course:5").loop()
    rover = loop.source.rover
    at = rover.odometry()
    rover.course.hazards = [post(at.x + 0.8 * np.cos(at.yaw), at.y + 0.8 * np.sin(at.yaw))]
    for _ in loop:
        rover.command(2, 0)
    assert "hit the post" in caplog.text and rover.course.seed == 5
