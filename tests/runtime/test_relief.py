"""Depth and points under the labels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.geometry import outcomes
from benchmarks.lockstep import report_of
from benchmarks.numpy_geometry import Twin, extremes
from driving import cell_at, config_with, ground_of, shot_with
from underfoot import Loop, Mounting, UnderfootError
from underfoot.build import mounting_of
from underfoot.frames import Measure
from underfoot.kernels.heights import cell_heights, depth_points
from underfoot.sim.course import Course, Thing
from underfoot.sim.course_view import CourseView
from underfoot.sim.rover import Odometry
from underfoot.sources.memory import Frames

CONFIG = config_with(ground_cell_m=0.2, ground_costs={}, budget_ms=999)
GROUND = ground_of(CONFIG)
TRAIL = np.ones((240, 320), np.uint8)
FLOOR = np.dstack([*np.meshgrid(np.arange(0.51, 7, 0.04), np.arange(-3.99, 4, 0.04)), np.zeros((200, 163))]).reshape(
    -1, 3
)


def grid_of(labels=TRAIL, ground=GROUND, **measure):
    return report_of(ground, labels, 0, measure=Measure(**measure).checked(labels.shape)).ground


def cost_at(grid, x, y):
    rows, columns, _ = cell_at(grid, np.array([x]), np.array([y]))
    return grid.costs[rows[0], columns[0]]


def floor_at(heights):
    return np.column_stack([FLOOR[:, :2], heights(*FLOOR.T[:2])])


@pytest.mark.parametrize("seed", range(3))
def test_heights_match_their_twin_whatever_the_points_hold(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform((-1, -3, -1), (5, 3, 1), (999, 3)).astype(np.float32)
    spoilt = np.vstack([points, np.float32([[np.nan, 0, 0], [1, np.inf, 0], [1, 1, np.nan], [1e30, -1e30, 0]])])
    found = cell_heights(spoilt, np.eye(3, 4, dtype=np.float32), 8, 9, 0.5, np.float32([-1, 0, 9, 0.3]))
    np.testing.assert_array_equal(found[:2], extremes(points, (8, 9), 0.5))


@given(st.integers(0, 9999))
def test_no_cell_whose_points_span_half_a_metre_is_free(seed):
    rng = np.random.default_rng(seed)
    points = floor_at(lambda x, y: rng.normal(0, 0.1) * x + rng.normal(0, 0.1) * y)
    points = np.vstack([points, rng.uniform((0, -4, -2), (7, 4, 1.5), (40, 3))]).astype(np.float32)
    grid = grid_of(points=points)
    low, top = extremes(points[points[:, 2] < 1.5], grid.costs.shape, 0.2)
    assert not grid.speeds[top - low >= 0.5].any()


@pytest.mark.parametrize(
    ("heights", "free_m"),
    [
        (lambda x, y: 0 * x, 7),
        (lambda x, y: np.maximum(x - 3, 0) * 0.27, 7),  # 15 degrees
        (lambda x, y: np.maximum(x - 3, 0) * -0.18, 7),
        (lambda x, y: 0.1 * (x > 3), 7),
        (lambda x, y: 0.2 * (x > 3), 3),
        (lambda x, y: -0.2 * (x > 3), 3),
        (lambda x, y: np.maximum(x - 3, 0) * 0.5, 3.2),  # 27 degrees
        (lambda x, y: np.maximum(x - 3, 0) * -0.5, 3.2),
        (lambda x, y: y * 0.5, 0),
    ],
)
def test_steps_slopes_and_drops_are_lethal_only_beyond_the_vehicles_limits(heights, free_m):
    assert grid_of(points=floor_at(heights)).free_m == pytest.approx(free_m, abs=0.25)


def test_a_hole_is_unknown_and_blocks_the_way_but_a_lidars_blind_ring_does_not():
    depth = shot_with().depth
    depth[130:170, 130:190] = np.resize([0, np.nan, np.inf], (40, 60))
    grid = grid_of(depth=depth)
    assert cost_at(grid, 2.7, 0) == -1 and cost_at(grid, 2.7, 1.5) == 0 and grid.free_m < 2.5
    beyond_ring = grid_of(points=FLOOR[np.hypot(*FLOOR.T[:2]) > 2])
    assert beyond_ring.free_m == 7 and beyond_ring.seen_from_m >= 2
    assert not grid_of(points=np.empty((0, 3))).speed_limit and not grid_of(depth=np.zeros_like(depth)).speed_limit


@pytest.mark.parametrize(("bottom", "cost"), [(1.6, 0), (1.3, 100)])
def test_a_branch_counts_only_below_the_vehicles_top(bottom, cost):
    shot = shot_with(Thing(kind="branch", x=4.1, y=0, size=(0.1, 9, 0.3), look=0.3, bottom=bottom))
    assert cost_at(grid_of(shot.labels, depth=shot.depth), 4.1, 0) == cost


def test_labels_lie_where_the_ground_really_is():
    """On a rising slope, flat ground would put the water much further away."""
    shot = shot_with(ramp=(1.0, 10.0))
    points = Twin(CONFIG.ground, mounting_of(CONFIG)).points(np.kron(shot.depth, np.ones((2, 2))), stride=2)
    labels = np.where((np.abs(points[:, 0] - 3.5) < 0.3).reshape(240, 320), np.uint8(4), TRAIL)
    assert grid_of(labels, depth=shot.depth).free_m == pytest.approx(3.1, abs=0.15)
    assert report_of(GROUND, labels, 0).ground.free_m > 4


def test_geometry_frees_no_label_and_only_a_named_class_is_pushed_through():
    tuft = Thing(kind="wall", x=3.1, y=0, size=(0.1, 2, 0.5), look=0.3)
    shot = shot_with(tuft)
    as_grass = np.where(shot.labels == 5, np.uint8(2), TRAIL)
    pushing = ground_of(config_with(ground_cell_m=0.2, ground_push_through=["grass"], ground_costs={}))
    assert cost_at(grid_of(as_grass, depth=shot.depth), 3.1, 0) == 100
    assert cost_at(grid_of(as_grass, pushing, depth=shot.depth), 3.1, 0) == 50
    assert cost_at(grid_of(TRAIL, pushing, depth=shot.depth), 3.1, 0) == 100
    assert cost_at(grid_of(4 * TRAIL, points=FLOOR), 3.1, 0) == 100


@pytest.mark.parametrize("kind", ["wall", "rock", "ditch", "slope", "branch"])
def test_in_the_closed_loop_with_stereo_noise(kind):
    assert outcomes(config_with(), kind, range(50, 51)) == ([0, 1, 0] if kind in ("slope", "branch") else [1, 0, 0])


@pytest.fixture(scope="module")
def shot():
    course = Course(0)
    course.hazards = [Thing(kind="wall", x=3.1, y=0.8, size=(0.1, 1, 0.5), look=None)]
    return CourseView(course).render(Odometry(x=0, y=0, yaw=0))


def test_frames_take_depths_and_a_missing_one_stops_the_vehicle(shot):
    source = Frames([shot.frame] * 3, depths=[shot.depth.astype(float), None])
    first, *others = Loop(source, config=CONFIG)
    assert first.status == "ok" and cost_at(first.ground, 3.1, 0.8) == 100
    assert {(report.status, report.reason) for report in others} == {("stale", "no depth came for this frame")}
    assert not any(report.ground.speeds.any() for report in others)


def test_depth_follows_a_camera_that_is_turned_and_masked(shot, tmp_path):
    body = np.zeros((480, 640), bool)
    body[:40] = True
    Image.fromarray(body).save(tmp_path / "body.png")
    depth = np.where(body, 0.9, shot.depth[::-1, ::-1])
    mounting = Mounting(rotation=180, mask=tmp_path / "body.png")
    (report,) = Loop(Frames([shot.frame[::-1, ::-1]], depths=[depth]), config=CONFIG, mounting=mounting)
    assert cost_at(report.ground, 3.1, 0.8) == 100 and cost_at(report.ground, 3.1, -0.8) == 0
    assert (report.ground.costs[:, :7] != 100).all()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"depths": [np.ones((480, 640), np.uint16)]}, "divide millimetres"),
        ({"depths": [np.ones((480, 848))]}, "aligned with the frame"),
        ({"points": [np.ones((3, 99))]}, "points as Nx3"),
    ],
)
def test_a_wrong_array_is_named(shot, given, cause):
    with pytest.raises(UnderfootError, match=cause):
        Loop(Frames([shot.frame], **given), config=CONFIG).run()


def test_depth_without_a_grid_is_refused(shot):
    with pytest.raises(UnderfootError, match="a cost grid needs"):
        Loop(Frames([shot.frame], depths=[shot.depth]))


def test_a_messages_read_only_depth_needs_no_further_compiling():
    depth = shot_with().depth
    grid_of(depth=depth)
    compiled = len(depth_points.signatures)
    depth.flags.writeable = False
    assert grid_of(depth=depth).speed_limit and len(depth_points.signatures) == compiled
