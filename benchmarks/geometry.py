"""Depth, lidar and the rolling map: what they stop, what they let pass, and what they cost."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from underfoot import Config, GroundConfig, Labeler, Loop, Mounting, load_config
from underfoot.build import mounting_of
from underfoot.frames import Measure
from underfoot.products.cost_grid import LETHAL
from underfoot.products.ground import Ground
from underfoot.sim.course import Course, Thing
from underfoot.sim.course_view import CourseView
from underfoot.sim.rover import Odometry
from underfoot.sim.stereo import as_stereo
from underfoot.sources.memory import Frames
from underfoot.vehicle.odometry import Place
from underfoot.vehicle.state import Pose
from underfoot_tools.reports.tables import Table

from . import numpy_geometry
from .common import Setup, race
from .lockstep import CLASSES, COURSE, THING_X, Trial, all_trail, course_with, follower, report_of, towards

TRIALS = 20
DRIFT = 0.02
POINTS = 130_000
PAST_M = 4.0


def run(setup: Setup) -> Iterator[Table]:
    folder = setup.folder("lidar-views")
    yield costs(np.load(folder / "points.npy") if folder else None)
    if folder:
        yield Table("A lidar in a wood", ["View", "Tall cells", "Of those, free", "Free cells"], list(wood(folder)), 0)
    config = load_config(COURSE)
    rows = [[kind, *outcomes(config, kind)] for kind in ("wall", "rock", "ditch", "slope", "branch")]
    yield Table("With stereo depth, and labels that see nothing", ["Thing", "Stopped", "Passed", "Hit"], rows, 0)
    errors = [remembered_error(config, seed) for seed in range(TRIALS)]
    yield Table(
        "A post in the near zone",
        ["Drift", "Its nearest lethal cell, at worst, in cells"],
        [[f"{DRIFT:.0%}", max(errors)]],
        2,
    )
    shipped = load_config(COURSE, {"model.name": "offroad"})
    rows = [
        ["The example's model", *courses(config)],
        ["The same, with the map", *courses(config, drift=DRIFT)],
        ["offroad", *courses(shipped)],
        ["offroad, with depth and the map", *courses(shipped, drift=DRIFT, with_depth=True)],
    ]
    yield Table("Following the trail", ["", "Finished", "Hit", "Stops"], rows, 0)


def outcomes(config: Config, kind: str, seeds: range = range(TRIALS)) -> list[int]:
    """How often the vehicle was stopped, passed without a stop, and hit it."""
    found = []
    for seed in seeds:
        course = course_with(seed, kind)
        aim = course.hazards[0] if course.hazards else None
        start = np.array([0, course.middle(0)])
        beyond = start + 9 * (np.array([aim.x, aim.y] if aim else [THING_X, course.middle(THING_X)]) - start)
        steer = towards(aim.x, aim.y) if aim and kind == "rock" else towards(*beyond)
        trial = Trial(config=config, course=course, steer=steer, label=all_trail, with_depth=True)
        stops = trial.stops(20, until_x=THING_X + PAST_M, standing_s=2)
        has_passed = trial.rover.odometry().x > THING_X + PAST_M
        hit = bool(trial.rover.hit)
        found.append([stops > 0 and not hit, has_passed and not stops, hit])
    return list(np.sum(found, axis=0).tolist())


def remembered_error(config: Config, seed: int) -> float:
    """While a post passes beside the vehicle, the most that the nearest lethal cell is from it, in cells."""
    course = Course(seed)
    y = float(course.middle(0))
    post = Thing(kind="post", x=THING_X, y=y + (-1) ** seed * 0.9, size=(0.2, 0.2, 1.2), look=0)
    course.hazards, course.trees = [post], []
    trial = Trial(config=config, course=course, steer=lambda at, _: (2, 3 * (0.5 * (y - at.y) - at.yaw)), drift=DRIFT)
    errors = []
    for at, grid in trial.frames(12):
        offset = complex(post.x - at.x, post.y - at.y) * np.exp(-1j * at.yaw)
        if offset.real < grid.cell_m:
            break
        if offset.real < grid.seen_from_m:
            rows, columns = np.nonzero(grid.costs == LETHAL)
            middles = (columns + 0.5) * grid.cell_m + 1j * ((rows + 0.5) * grid.cell_m + grid.origin[1])
            errors.append(np.abs(middles - offset).min(initial=math.inf) / grid.cell_m)
    return float(max(errors, default=math.inf))


def courses(config: Config, *, drift: float | None = None, with_depth: bool = False) -> list[int]:
    """Every course leaves a way round each hazard, so any stop is needless."""
    labeler = Labeler(config.model.name or "")
    found = []
    for seed in range(TRIALS):
        trial = Trial(
            config=config,
            course=Course(seed),
            steer=follower(),
            label=lambda shot: labeler(shot.frame).labels,
            classes=labeler.spec.classes,
            drift=drift,
            with_depth=with_depth,
            fps=10,
        )
        stops = trial.stops(120)
        found.append([trial.rover.finished, bool(trial.rover.hit), stops])
    return list(np.sum(found, axis=0).tolist())


def wood(folder: Path) -> Iterator[list[Any]]:
    """Each camera is taken to look ahead, with the cloud turned to suit."""
    cloud = np.load(folder / "points.npy")
    poses = json.loads((folder / "poses.json").read_text())
    for view in ("front", "left", "rear", "right"):
        pose = np.array(poses[view])
        turn = cv2.Rodrigues(np.array([0, 0, -math.atan2(pose[1, 2], pose[0, 2])]))[0]
        ahead, left, up = turn @ pose[:3, 3]
        points = cloud @ turn.T
        settings = GroundConfig(height_m=up, pitch_deg=0, ahead_m=ahead, left_m=left, vehicle_height_m=1)
        source = Frames([np.asarray(cv2.imread(str(folder / f"{view}.jpg")))], points=[points])
        (report,) = Loop(source, mounting=Mounting(calibration=folder / f"{view}.yaml"), ground=settings, budget_ms=999)
        assert report.ground
        low, top = numpy_geometry.extremes(points[points[:, 2] < 1], report.ground.costs.shape, settings.cell_m)
        free = report.ground.speeds > 0
        yield [view, int((top - low >= 0.5).sum()), int((free & (top - low >= 0.5)).sum()), int(free.sum())]


def costs(cloud: np.ndarray | None) -> Table:
    """On the default grid, beside the same frame with labels alone. With no real cloud, the depth gives one."""
    config = load_config(COURSE, {"ground.cell_m": 0.2, "ground.range_m": 10, "ground.width_m": 10})
    mounting = mounting_of(config)
    ground = Ground(config.ground, mounting, CLASSES)
    twin = numpy_geometry.Twin(config.ground, mounting)
    rng = np.random.default_rng(0)
    course = Course(0)
    view = CourseView(course)
    frames = []
    for x in np.arange(8, 11, 0.1).tolist():
        at = Odometry(x=x, y=float(course.middle(x)), yaw=course.heading(x))
        shot = view.render(at)
        depth = as_stereo(shot.depth, rng)
        points = twin.points(depth, stride=1) if cloud is None else cloud
        points = points[np.linspace(0, len(points) - 1, POINTS).astype(int)]
        place = Place(at.x, at.y, math.degrees(at.yaw), x / 2, 0)
        grid = report_of(ground, shot.labels, 0).ground
        frames.append({"labels": shot.labels, "depth": depth, "points": points, "place": place, "grid": grid})

    def ours(frame: Any, **more: Any) -> None:
        report_of(ground, frame["labels"], 0, **more)

    alone, *times = race(
        [
            ours,
            lambda frame: ours(frame, measure=Measure(depth=frame["depth"])),
            lambda frame: twin.steps(twin.points(frame["depth"], stride=2)),
            lambda frame: ours(frame, measure=Measure(points=frame["points"])),
            lambda frame: twin.steps(frame["points"]),
            lambda frame: ours(frame, pose=Pose(place=frame["place"])),
            lambda frame: twin.remembered(frame["grid"].costs, frame["place"]),
        ],
        frames,
    )
    jobs = ("Depth at 640x480", f"{POINTS:,} points", "A 20 m map")
    rows = [[job, own - alone, other] for job, own, other in zip(jobs, times[::2], times[1::2], strict=True)]
    return Table("What each adds to a frame", ["Job", "underfoot, ms", "NumPy and OpenCV, ms"], rows, 2)
