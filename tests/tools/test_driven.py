"""A bag with depth, a lidar and odometry: labelling it, replaying that, and learning from it."""

import json

import numpy as np
import pytest

from benchmarks.bags import odometry, picture, write_bag
from benchmarks.lockstep import COURSE
from benchmarks.numpy_geometry import Twin
from driving import config_with, post
from underfoot import Loop, UnderfootError, load_config
from underfoot.build import mounting_of
from underfoot.ros.cdr import header
from underfoot.ros.geometry import cloud
from underfoot.sim.course import Course
from underfoot.sim.course_view import CourseView
from underfoot.sim.rover import Odometry
from underfoot_export.data.opening import open_dataset
from underfoot_tools.teach.workbook import Workbook

FRAMES = 24
LIDAR_POSE = (0.2, 0, 0.8, 0, 0, 90)
CONFIG = config_with()


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    """It drives along the trail, past a post. Each sensor has stamps of its own, and the lidar ends early."""
    course = Course(0)
    course.hazards = [post(7, float(course.middle(7)) + 1.1)]
    view, twin = CourseView(course), Twin(CONFIG.ground, mounting_of(CONFIG))
    shots, messages = [], []

    def place(number):
        return Odometry(x=0.4 * number, y=float(course.middle(0.4 * number)), yaw=course.heading(0.4 * number))

    for number in range(FRAMES):
        seconds = 50 + number / 4
        shots.append(shot := view.render(place(number)))
        between = place(number - 0.4)
        messages += [("/odom", odometry(seconds - 0.1, between.x, between.y, between.yaw))]
        messages += [("/image", picture(seconds, shot.frame))]
        millimetres = np.where(shot.depth < 60, 1000 * shot.depth, 0).astype(np.uint16)
        messages += [("/depth", picture(seconds + 0.01, millimetres))]
        x, y, z = (twin.points(millimetres / np.float32(1000), stride=2) - LIDAR_POSE[:3]).T.astype(np.float32)
        if number < FRAMES - 2:
            messages += [("/lidar", cloud(header(round(1e9 * seconds) + 999, "lidar"), np.dstack([y, -x, z])))]
    return write_bag(tmp_path_factory.mktemp("drive") / "bag", messages), shots


def reports_of(bag, **changes):
    return list(config_with(source_address=str(bag), budget_ms=999, **changes).loop())


def test_a_turned_lidar_and_a_depth_camera_give_the_same_grid_and_silence_is_stale(drive):
    by_depth = reports_of(drive[0], source_depth="/depth")
    by_lidar = reports_of(drive[0], source_topic="/image", source_points="/lidar", source_points_pose=LIDAR_POSE)
    assert [report.status for report in by_lidar] == ["ok"] * (FRAMES - 2) + ["stale"] * 2
    assert (by_depth[10].ground.costs == by_lidar[10].ground.costs).mean() > 0.99 and by_depth[10].drive.go


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"source_topic": "/image", "source_points": "/lidar"}, "source.points_pose"),
        ({"source_depth": "/depth", "source_odometry": "/odometry"}, r"topics \(/odom\), found /odometry"),
        ({"source_depth": "/image"}, "expected depth as an Image in 32FC1 or 16UC1, found bgr8"),
    ],
)
def test_a_wrong_topic_is_named(drive, changes, cause):
    with pytest.raises(UnderfootError, match=cause):
        reports_of(drive[0], **changes)


def test_a_recording_replays_its_depth_and_its_map_exactly_from_any_part(drive, tmp_path):
    recording = {"record_file": str(tmp_path / "r.mcap"), "record_raw": True, "record_rotate_mb": 8}
    live = reports_of(drive[0], source_depth="/depth", source_odometry="/odom", **recording)
    assert (live[16].ground.costs[:, :10] == 100).any()
    for parts_lost in range(2):
        replayed = list(Loop(tmp_path / "r.mcap", config=load_config(None, {"budget.ms": 999})))
        assert (len(replayed) < FRAMES) == bool(parts_lost)
        for report in replayed:
            np.testing.assert_array_equal(report.ground.costs, live[report.number].ground.costs)
            np.testing.assert_array_equal(report.ground.behind, live[report.number].ground.behind)
        (tmp_path / "r.mcap").unlink(missing_ok=True)


def test_driven_strokes_lie_on_the_trail_and_on_the_post(underfoot, drive, tmp_path):
    bag, shots = drive
    flags = "--driven", "--config", COURSE, "--odometry", "/odom", "--depth", "/depth"
    assert "Wrote 8 frames" in underfoot("pick", bag, *flags, "-n", 8, "-o", tmp_path / "strokes")
    dataset = open_dataset(tmp_path / "strokes", ["train"], None)
    names = [entry.name for entry in dataset.table.classes]
    under = {"rough_trail": [], "obstacle": []}
    for sample in dataset.samples:
        truth = shots[int(sample.image.stem.rpartition("-")[2])].labels
        for name, found in under.items():
            found += truth[dataset.read(sample)[1] == names.index(name)].tolist()
    assert set(under["rough_trail"]) == {1} and np.mean(np.equal(under["obstacle"], 5)) > 0.6
    assert len(Workbook(tmp_path / "strokes", ()).names) == 8
    trained = underfoot("train", tmp_path / "strokes", "--steps", 20, "-o", tmp_path / "m.onnx")
    assert "rough_trail (drivable)" in trained and "puddle" in trained


def test_a_recording_with_odometry_needs_no_flags_and_one_without_is_refused(underfoot, drive, tmp_path):
    for name, odometry_topic in (("with", "/odom"), ("without", None)):
        recording = {"record_file": str(tmp_path / f"{name}.mcap"), "record_raw": True}
        reports_of(drive[0], source_topic="/image", source_odometry=odometry_topic, **recording)
    underfoot("pick", tmp_path / "with.mcap", "--driven", "-n", 2, "-o", tmp_path / "a")
    assert all(json.loads(path.read_text())["shapes"] for path in tmp_path.glob("a/*.json"))
    assert "expected odometry" in underfoot.fails("pick", tmp_path / "without.mcap", "--driven", "-o", tmp_path / "b")
