"""The example's vehicle, and what it sees of open ground with a few things on it."""

from functools import cache

import numpy as np

from benchmarks.lockstep import CLASSES, COURSE
from underfoot import load_config
from underfoot.build import mounting_of
from underfoot.products.ground import Ground
from underfoot.sim.course import Course, Thing
from underfoot.sim.course_view import CourseView
from underfoot.sim.rover import Odometry

START = Odometry(x=0.0, y=0.0, yaw=0.0)


def config_with(**changes):
    return load_config(COURSE, {key.replace("_", ".", 1): value for key, value in changes.items()})


def post(x, y):
    return Thing(kind="post", x=x, y=y, size=(0.2, 0.2, 1.2), look=0.0)


@cache
def _bare_course():
    course = Course(0)
    course.hazards, course.trees = [], []
    return course, CourseView(course, 320, 240)


def shot_with(*things, at=START, ramp=(0.0, 0.0)):
    course, view = _bare_course()
    course.hazards, course.ramp = things, ramp
    return view.render(at)


def labels_with(*things):
    return shot_with(*things).labels


def ground_of(config):
    return Ground(config.ground, mounting_of(config), CLASSES)


def cell_at(grid, x, y):
    """The row and column of each point, and whether it lies on the grid."""
    rows = np.floor((y - grid.origin[1]) / grid.cell_m).astype(int)
    columns = np.floor((x - grid.origin[0]) / grid.cell_m).astype(int)
    inside = (rows >= 0) & (rows < grid.costs.shape[0]) & (columns >= 0) & (columns < grid.costs.shape[1])
    return rows[inside], columns[inside], inside
