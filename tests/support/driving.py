"""The example's vehicle, with reports made from a course's true labels on a clock that the test moves."""

from functools import cache

import numpy as np

from fakes import observed
from places import ROOT
from underfoot import Report, load_config
from underfoot.build import mounting_of
from underfoot.classes import TerrainClass
from underfoot.products.decision import decide
from underfoot.products.ground import Ground
from underfoot.sim.course import Course, Thing
from underfoot.sim.course_view import CourseView
from underfoot.sim.rover import Odometry
from underfoot.system.clock import Clock

COURSE = ROOT / "examples/course.toml"
CLASSES = [CourseView.classes.get(label, TerrainClass(f"unused{label}", "#000000")) for label in range(9)]
START = Odometry(x=0.0, y=0.0, yaw=0.0)


class Moved(Clock):
    seconds = 100.0

    def now(self):
        return self.seconds


def config_with(**changes):
    return load_config(COURSE, {key.replace("_", ".", 1): value for key, value in changes.items()})


def post(x, y):
    return Thing(kind="post", x=x, y=y, size=(0.2, 0.2, 1.2), look=0.0)


@cache
def _bare_course():
    course = Course(0)
    course.hazards, course.trees = [], []
    return course, CourseView(course, 320, 240)


def labels_with(*things):
    """Of open ground with these things on it, from `START`."""
    course, view = _bare_course()
    course.hazards = [*things, post(-9, 0)]
    return view.render(START).labels


def ground_of(config):
    return Ground(config.ground, mounting_of(config), CLASSES)


def report_of(ground, labels, now, status="ok", fps=30.0):
    seen = observed(labels, usable=status in ("ok", "late"))
    drive, products = decide(status, "as the test says", {"ground": ground(seen)})
    times = {"captured": now, "unix_time": now, "age_ms": 0.0, "age_is_exact": True, "budget_ms": 33.0, "fps": fps}
    return Report(
        result=seen.result, status=status, number=0, name="", dropped=0, drive=drive, products=products, **times
    )


def cell_at(grid, x, y):
    """The row and column of each point, and whether it lies on the grid."""
    rows = np.floor((y - grid.origin[1]) / grid.cell_m).astype(int)
    columns = np.floor((x - grid.origin[0]) / grid.cell_m).astype(int)
    inside = (rows >= 0) & (rows < grid.costs.shape[0]) & (columns >= 0) & (columns < grid.costs.shape[1])
    return rows[inside], columns[inside], inside
