"""The cost grid, against scenes ray-traced with OpenCV's own lens models and SciPy's rotations."""

from functools import cache

import cv2
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from fakes import observed, write_calibration
from underfoot import Loop, Mounting, UnderfootError
from underfoot.camera.calibration import read_lens
from underfoot.classes import TerrainClass
from underfoot.config.sections import GroundConfig
from underfoot.products.ground import Ground
from underfoot.products.points import GroundPoints
from underfoot.sources.memory import Frames
from underfoot.vehicle.state import Pose, Vehicle

TRAIL, GRASS, ROCK, SKY = range(4)
CLASSES = [
    TerrainClass(name, "#000000", role)
    for name, role in (("trail", "drivable"), ("grass", "drivable"), ("rock", ""), ("sky", "sky"))
]
LENSES = {
    "plain": (512.0, (0, 0, 0, 0, 0), "plumb_bob"),
    "barrel": (520.0, (-0.25, 0.07, 0.002, -0.001, 0), "plumb_bob"),
    "fisheye": (330.0, (-0.03, 0.01, -0.002, 0), "equidistant"),
}
HEIGHT, PITCH = 1.4, 12.0
ROCKS = [(3.1, -0.9, 0.3), (5.5, 1.3, 0.5), (7.2, -2.0, 0.4), (9.0, 0.2, 0.5), (6.0, -0.3, 0.15)]  # x, y and radius


@cache
def rays_of(lens):
    focal, distortion, model = LENSES[lens]
    matrix = np.array([[focal, 0, 319.5], [0, focal, 239.5], [0, 0, 1]])
    pixels = np.dstack(np.meshgrid(np.arange(640.0), np.arange(480.0))).reshape(-1, 1, 2)
    undistort = cv2.fisheye.undistortPoints if model == "equidistant" else cv2.undistortPoints
    flat = undistort(pixels, matrix, np.array(distortion, float)).reshape(-1, 2)
    return np.c_[np.ones(len(flat)), -flat]  # ahead, left, up


def traced(lens, pitch=PITCH, roll=0.0, vehicle=(0, 0)):
    """Where each pixel meets the ground."""
    turn = Rotation.from_euler("YX", vehicle, degrees=True) * Rotation.from_euler("YX", (pitch, roll), degrees=True)
    rays = turn.apply(rays_of(lens)).reshape(480, 640, 3)
    return np.where(rays[..., 2:] < 0, -HEIGHT * rays[..., :2] / rays[..., 2:], np.nan)


def world(x, y, heading=0.0, rocks=ROCKS):
    labels = np.where(np.abs(y - 0.2 - np.tan(np.radians(heading)) * (x - 3)) < 0.7, TRAIL, GRASS)
    for rock_x, rock_y, radius in rocks:
        labels[np.hypot(x - rock_x, y - rock_y) < radius] = ROCK
    return np.where(np.isnan(x), SKY, labels).astype(np.uint8)


def seen(lens="plain", heading=0.0, rocks=ROCKS, **pose):
    return world(*traced(lens, **pose).transpose(2, 0, 1), heading, rocks)


def true_cells(label):
    """Whether any part of each cell is of this class."""
    x, y = np.meshgrid((np.arange(500) + 0.5) * 0.02, (np.arange(500) + 0.5) * 0.02 - 5)
    return (world(x, y) == label).reshape(50, 10, 50, 10).any((1, 3))


class Rigged:
    def __init__(self, settings, mounting):
        self._ground = Ground(settings, mounting, CLASSES)
        self.points = GroundPoints(settings, mounting)

    def __call__(self, labels, usable, pose):
        return self._ground(observed(labels, usable=usable, pose=pose))


@pytest.fixture
def ground(tmp_path):
    def make(lens="plain", rotation=0, crop=None, mask=None, **settings):
        focal, distortion, model = LENSES[lens]
        path = write_calibration(tmp_path / "c.yaml", (640, 480), focal, distortion, model)
        settings = {"height_m": HEIGHT, "pitch_deg": PITCH, "tilt_tolerance_deg": 0, "live_tolerance_deg": 0} | settings
        return Rigged(GroundConfig(**settings), Mounting(rotation, crop, mask, calibration=path))

    return make


def assert_right_to_one_cell(grid):
    rocks, found = true_cells(ROCK), grid.costs == 100
    assert not (found & ~ndimage.binary_dilation(rocks, np.ones((3, 3)))).any()
    assert not (rocks & ~ndimage.binary_dilation(found, np.ones((3, 3)))).any()
    assert (grid.costs[20:30, 49] == 0).all()  # out to 10 m


@pytest.mark.parametrize("lens", LENSES)
def test_the_grid_is_right_to_one_cell_and_the_points_lie_under_their_pixels(ground, lens):
    made = ground(lens, roll_deg=3)
    grid = made(seen(lens, roll=3), True, Pose())
    assert_right_to_one_cell(grid)
    points, wanted = made.points(grid, (480, 640)), traced(lens, roll=3)
    near = np.hypot(*wanted.transpose(2, 0, 1)) < 9.8
    assert np.abs(points[near] - np.c_[wanted[near], np.zeros(near.sum())]).max() < 0.05
    assert np.isnan(points[~(np.hypot(*wanted.transpose(2, 0, 1)) < 10.2)]).all()


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_turned_and_cropped_camera_gives_the_same_ground(ground, rotation):
    upright = np.ascontiguousarray(np.rot90(seen(roll=rotation)[10:470, 20:600], -rotation // 90))
    made = ground(rotation=rotation, crop=(20, 10, 580, 460))
    assert_right_to_one_cell(grid := made(upright, True, Pose()))
    points = made.points(grid, upright.shape)
    known = ~np.isnan(points[..., 0])
    assert (world(*points[known].T[:2]) == upright[known]).mean() > 0.995


def test_the_vehicles_own_tilt_is_followed(ground):
    assert_right_to_one_cell(ground(tilt_tolerance_deg=2)(seen(vehicle=(-4, 6)), True, Pose((-4, 6))))
    vehicle = Vehicle()
    vehicle.tell_tilt(1, 2, at=5.0)
    vehicle.tell_tilt(float("nan"), 2, at=5.02)
    vehicle.tell_tilt(3, 4, at=5.08)
    assert [vehicle.pose(captured).tilt for captured in (5.02, 5.05, 6)] == [(1, 2), (3, 4), None]


@pytest.mark.parametrize("lens", LENSES)
@pytest.mark.parametrize("error", [(-2, 0), (2, 0), (1, -2), (-2, 2)])
def test_within_the_tolerance_no_obstacle_lies_in_a_free_cell(ground, lens, error):
    grid = ground(lens, tilt_tolerance_deg=2)(seen(lens, vehicle=error), True, Pose())
    free = (grid.costs >= 0) & (grid.costs < 100)
    assert not (free & true_cells(ROCK)).any() and free.sum() > 200
    further = HEIGHT / np.tan(np.arctan(HEIGHT / grid.range_m) - np.radians(2))
    assert further - grid.range_m == pytest.approx(2) and (grid.costs[:, 40:] == -1).all()


@pytest.mark.parametrize("lens", LENSES)
@pytest.mark.parametrize("heading", [-20, -7, 0, 3, 15])
def test_the_trails_heading_is_right_to_two_degrees(ground, lens, heading):
    grid = ground(lens, tilt_tolerance_deg=2)(seen(lens, heading, rocks=()), True, Pose())
    x, y = grid.centre_line.T
    assert grid.heading_deg == pytest.approx(heading, abs=2) and len(x) > 15
    assert np.abs(y - 0.2 - np.tan(np.radians(heading)) * (x - 3)).max() < 0.2


def test_costs_speeds_and_the_way_ahead(ground, tmp_path):
    made = ground(costs={"Grass": 40}, speeds={"grass": 0.5, "trail": 3}, vehicle_width_m=0.4)
    grid = made(labels := seen(), True, Pose())
    assert set(zip(grid.costs.flat, grid.speeds.flat, strict=True)) == {(-1, 0), (0, 3), (40, 0.5), (100, 0)}
    assert 5.6 <= grid.free_m <= 5.86 and grid.speed_limit == 3 and grid.seen_from_m == pytest.approx(2, abs=0.21)
    for doubtful in (
        made(labels, False, Pose()),
        made(np.full_like(labels, 255), True, Pose()),
        made(labels * 0 + SKY, True, Pose()),
    ):
        assert (
            (doubtful.costs == -1).all() and not doubtful.speeds.any() and doubtful.free_m == doubtful.speed_limit == 0
        )
    assert np.isnan(made.points(made(labels, False, Pose()), (48, 64))).all()
    labels[400:] = 255
    cv2.imwrite(str(bonnet := tmp_path / "bonnet.png"), (labels == 255) * np.uint8(255))
    assert ground(mask=bonnet, tilt_tolerance_deg=2, vehicle_width_m=0.4)(labels, True, Pose()).free_m > 4
    for settings, message in (
        ({"speeds": {"rock": 1}}, "not free"),
        ({"costs": {"lava": 1}}, "lava"),
        ({"pitch_deg": -40}, "positive"),
    ):
        with pytest.raises(UnderfootError, match=message):
            ground(**settings)


@pytest.mark.parametrize("label", [ROCK, SKY, 255])
@pytest.mark.parametrize("rows", [slice(455, 480), slice(420, 440), slice(370, 390)])
def test_whatever_is_seen_nearer_than_the_whole_width_stops_the_vehicle(ground, label, rows):
    made, labels = ground(height_m=0.5, pitch_deg=20, tilt_tolerance_deg=2), np.full((480, 640), TRAIL, np.uint8)
    labels[:60] = SKY
    free = made(labels, True, Pose())
    assert free.speed_limit == 1 and free.seen_from_m >= 0.8
    labels[rows, 290:350] = label  # 0.5 to 0.7 m ahead
    grid = made(labels, True, Pose())
    assert grid.speed_limit == grid.free_m == 0 and grid.seen_from_m == free.seen_from_m
    assert (grid.costs[:, :4] == 100).any() == (label == ROCK)


def test_slow_ground_counts_however_near_and_hidden_ground_is_not_skipped(ground):
    made, labels = ground(height_m=0.5, pitch_deg=20, speeds={"grass": 0.25}), np.full((480, 640), TRAIL, np.uint8)
    labels[430:] = GRASS
    assert made(labels, True, Pose()).speed_limit == 0.25
    labels[300:] = 255
    assert made(labels, True, Pose()).speed_limit == 0


def test_the_loop_frees_nothing_on_a_blind_frame_and_guesses_no_lens(scene, tmp_path):
    settings = GroundConfig(height_m=1.4, pitch_deg=4)
    mounting = Mounting(calibration=write_calibration(tmp_path / "c.yaml"))
    sound, blind = Loop(Frames([scene[0], scene[0] * 0]), mounting=mounting, ground=settings)
    assert sound.row()["ground"]["free_m"] > 6 and (blind.ground.costs == -1).all()
    with pytest.raises(UnderfootError, match="calibration's size, 640x480"):
        Loop(Frames([scene[0][::2, ::2]]), mounting=mounting, ground=settings).run()
    with pytest.raises(UnderfootError, match="guessed"):
        Loop(Frames([]), ground=settings)


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
def test_opencvs_own_calibration_files_are_read(tmp_path, suffix):
    matrix, path = np.array([[500.0, 0, 320], [0, 510, 240], [0, 0, 1]]), tmp_path / f"c{suffix}"
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for key, value in {
        "image_width": 640,
        "image_height": 480,
        "K": matrix,
        "distCoeffs": np.full((4, 1), 1e-2),
    }.items():
        storage.write(key, value)
    storage.release()
    lens = read_lens(path, "fisheye")
    assert (lens.matrix == matrix).all() and lens.size == (640, 480) and lens.fisheye
    with pytest.raises(UnderfootError, match=r"mounting\.lens"):
        read_lens(path)


@pytest.mark.parametrize(
    ("old", "new"),
    [("image_width", "wide"), ("512.0", "0"), ("plumb_bob", "omni"), (": 640", ": [")],
)
def test_a_bad_calibration_is_named(tmp_path, old, new):
    path = write_calibration(tmp_path / "c.yaml")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UnderfootError, match=r"c\.yaml: expected"):
        read_lens(path)
