"""Learning from one driven minute, on simulated ground that `offroad` calls blocked."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from underfoot import Labeler, load_config
from underfoot.classes import labels_with_role
from underfoot.sim.course import Course
from underfoot.sim.course_view import OBSTACLE, WATER, CourseView
from underfoot.sim.noise import fractal, tinted
from underfoot.sim.rover import Odometry
from underfoot.sim.scenery import TILE, TRAIL
from underfoot.sim.stereo import as_stereo
from underfoot_tools.reports.tables import Table

from .bags import odometry, picture, write_bag
from .common import Setup
from .lockstep import COURSE, Trial, follower

# Each one's colour in BGR, its contrast, and the slope of its noise's spectrum.
GROUNDS = {"Dark rubble": ((60, 60, 70), 0.7, 1.0), "Lava": ((48, 48, 52), 0.9, 1.1)}
SECONDS = 60
FPS = 5


def run(setup: Setup) -> Iterator[Table]:
    rows = []
    for ground, (colour, contrast, slope) in GROUNDS.items():
        soil = tinted(1 + contrast * fractal(np.random.default_rng(0), TILE, TILE, slope), np.array(colour))
        rows.append([f"{ground}, offroad", *drivable(Labeler(), soil)])
        with TemporaryDirectory() as scratch:
            bag = write_bag(Path(scratch, "bag"), drive(soil))
            for name, flags in (("odometry", ["--topic", "/image"]), ("with depth", ["--depth", "/depth"])):
                folder, model = Path(scratch, name), Path(scratch, f"{name}.onnx")
                _underfoot("pick", bag, "--driven", "--config", COURSE, "--odometry", "/odom", *flags, "-o", folder)
                _underfoot("train", folder, "-o", model)
                rows.append([f"{ground}, {name}", *drivable(Labeler(model), soil)])
    yield Table("Called drivable on other courses, %", ["", "The ground", "Obstacles", "Water"], rows)


def _underfoot(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "underfoot_tools", *map(str, arguments)], check=True, capture_output=True)


def drive(soil: np.ndarray) -> Iterator[tuple[str, Any]]:
    """The example's follower stands for the person who drives."""
    course = Course(0)
    view = CourseView(course, soil=soil)
    rng = np.random.default_rng(0)
    trial = Trial(config=load_config(COURSE), course=course, steer=follower(), size=(320, 240), fps=2 * FPS)
    for number, (at, _) in enumerate(trial.frames(SECONDS)):
        seconds = 1 + number / (2 * FPS)
        yield "/odom", odometry(seconds, at.x, at.y, at.yaw)
        if number % 2:
            shot = view.render(at)
            yield "/image", picture(seconds, shot.frame)
            yield "/depth", picture(seconds, np.rint(1000 * as_stereo(shot.depth, rng)).astype(np.uint16))


def drivable(labeler: Labeler, soil: np.ndarray) -> list[float]:
    """Within 8 m, before each hazard of ten other courses."""
    counts = np.zeros((2, 256))
    for course in map(Course, range(1, 11)):
        view = CourseView(course, soil=soil)
        for number, hazard in enumerate(course.hazards):
            x = hazard.x - 2.5 - number % 3
            shot = view.render(Odometry(x=x, y=float(course.middle(x)), yaw=course.heading(x)))
            result = labeler(shot.frame)
            is_free = np.isin(result.labels, labels_with_role(labeler.spec.classes, "drivable"))
            near = shot.depth < 8
            counts[0] += np.bincount(shot.labels[near & is_free], minlength=256)
            counts[1] += np.bincount(shot.labels[near], minlength=256)
    return [100 * counts[0, label] / counts[1, label] for label in (TRAIL, OBSTACLE, WATER)]
