"""Landing sites against a flat world whose true places are known, seen from any height and tilt."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from fakes import observed
from underfoot import Result
from underfoot.camera.lens import Lens
from underfoot.camera.mounting import Mounting
from underfoot.classes import TerrainClass
from underfoot.config.sections import AerialConfig
from underfoot.config.settings import Settings
from underfoot.kernels.sites import clearance, worst_in_cells
from underfoot.kernels.steady import blend
from underfoot.loop.smoothing import CHANGE, JUMP, KEEP
from underfoot.products.aerial import Aerial, aerial_for
from underfoot.products.base import Rig
from underfoot.products.decision import decide
from underfoot.sim.landscape import FOCAL_LENGTH, SIZE, Viewpoint
from underfoot.vehicle.odometry import Place
from underfoot.vehicle.state import Pose

GRASS, TREES, PERSON, CAR = range(4)
CLASSES = (
    TerrainClass("grass", "#000000", "landable"),
    *(TerrainClass(name, "#000000") for name in ("trees", "person", "parked_cars")),
)
LENS = Lens(SIZE, np.array([[FOCAL_LENGTH, 0, 319.5], [0, FOCAL_LENGTH, 255.5], [0, 0, 1]]), np.zeros(5))
GLADE = (104.0, 97.0, 9.0, GRASS)  # x, y, radius and label, in a wood
ABOVE = Viewpoint(x=100, y=100, height=60)
METRES = 0.1  # to a pixel of the world's map
TEXTURE = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (2000, 2000), np.uint8), (0, 0), 2)


def result_of(labels):
    return Result(labels, labels, np.eye(len(CLASSES), dtype="f4")[labels[4::8, 4::8]])


def seen_from(viewpoint, discs=(GLADE,), *, odometry=True, **told):
    world = np.full(TEXTURE.shape, TREES, np.uint8)
    for x, y, radius, label in discs:
        cv2.circle(world, (round(x / METRES), round(y / METRES)), round(radius / METRES), label, cv2.FILLED)
    to_map = np.diag([1 / METRES, 1 / METRES, 1]) @ viewpoint.to_land()
    labels, picture = (
        cv2.warpPerspective(plane, to_map, SIZE, flags=flags | cv2.WARP_INVERSE_MAP, borderValue=TREES)
        for plane, flags in ((world, cv2.INTER_NEAREST), (TEXTURE, cv2.INTER_LINEAR))
    )
    place = Place(viewpoint.x, viewpoint.y, viewpoint.heading_deg, 0, 0) if odometry else None
    pose = Pose(tilt=(viewpoint.pitch_deg, viewpoint.roll_deg), altitude=viewpoint.height, place=place)
    return observed(result_of(labels), picture[..., None], pose=replace(pose, **told))


def on_land(site, viewpoint):
    offset = complex(site.ahead_m, site.left_m) * np.exp(1j * math.radians(viewpoint.heading_deg))
    return viewpoint.x + offset.real, viewpoint.y + offset.imag


def product(*, stills=False, lens=LENS, **settings):
    return Aerial(AerialConfig(**{"frames": 1} | settings), Mounting(calibration=lens), CLASSES, stills=stills)


def following(**settings):
    aerial = product(**settings)
    return aerial, aerial(seen_from(ABOVE)).sites[0]


@pytest.mark.parametrize("pitch, roll, heading", [(0, 0, 0), (20, 0, 0), (-12, 15, 130), (5, -35, -60)])
def test_a_site_is_at_its_place_on_the_ground_under_any_tilt(pitch, roll, heading):
    viewpoint = replace(ABOVE, pitch_deg=pitch, roll_deg=roll, heading_deg=heading)
    x, y, weight = viewpoint.to_land() @ (300, 230, 1)
    glade = (x / weight, y / weight, 9, GRASS)
    (site,) = product(stills=True)(seen_from(viewpoint, [glade])).sites
    assert on_land(site, viewpoint) == pytest.approx(glade[:2], abs=0.6)
    assert 7 < site.radius_m <= 9 and site.down_m == 60
    assert (site.x, site.y) == pytest.approx((300, 230), abs=7)


@pytest.mark.parametrize("fisheye, distortion", [(False, [-0.25, 0.05, 0.002, -0.001, 0]), (True, [0.05, 0, 0, 0])])
def test_the_lens_the_crop_and_the_turn_are_allowed_for(fisheye, distortion):
    lens = Lens(SIZE, np.array([[420, 0, 345.0], [0, 420, 240.0], [0, 0, 1]]), np.array(distortion), fisheye)
    mounting = Mounting(calibration=lens, rotation=90, crop=(20, 0, 600, 500))
    rim = 14 + 5j + 8 * np.exp(1j * np.linspace(0, 2 * np.pi, 90))
    # The camera's picture is turned clockwise to be upright, so the nose is at its left, and the left at its bottom.
    rays = np.column_stack([-rim.real, rim.imag, np.full(len(rim), 40.0)])[:, None]
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    pixels, _ = project(rays, np.zeros(3), np.zeros(3), lens.matrix, lens.distortion)
    labels = cv2.fillPoly(np.full(SIZE[::-1], TREES, np.uint8), [pixels.round().astype(np.int32)], GRASS)
    labels = mounting.upright(labels[..., None])
    aerial = Aerial(AerialConfig(), mounting, CLASSES, stills=True)
    (site,) = aerial(observed(result_of(labels[..., 0]), labels, pose=Pose(altitude=40))).sites
    assert (site.ahead_m, site.left_m) == pytest.approx((14, 5), abs=0.6) and 6 < site.radius_m <= 8


def test_a_gimbal_keeps_the_tilt_out_and_the_horizon_is_no_ground():
    (site,) = product(gimbal=True)(seen_from(ABOVE, tilt=(20, -15))).sites
    assert on_land(site, ABOVE) == pytest.approx(GLADE[:2], abs=0.5)
    meadow = seen_from(ABOVE, [(100, 100, 99, GRASS)])
    for tilt in ((0, 85), (-85, 0), (0, 180)):
        assert not product()(replace(meadow, pose=Pose(tilt=tilt, altitude=60))).sites


@pytest.mark.parametrize("link", [{"mavlink.address": "udpin:127.0.0.1:1"}, {"vehicle.range": "/range"}])
def test_a_linked_vehicle_gets_no_site_without_its_altitude_or_tilt(link):
    def made(values):
        settings = Settings().with_values({"aerial.frames": 1} | values)
        return aerial_for(Rig(settings=settings, mounting=Mounting(calibration=LENS), classes=CLASSES, stills=False))

    for lacking in ("altitude", "tilt"):
        survey = made(link)(seen_from(ABOVE, **{lacking: None}))
        assert not survey.sites and survey.row()["reason"] == f"the {lacking} is not known"
    assert made(link | {"aerial.gimbal": True})(seen_from(ABOVE, tilt=None)).sites
    (in_pixels,) = made({})(seen_from(ABOVE, altitude=None)).sites
    assert in_pixels.radius_m is None and 100 < in_pixels.radius <= 9 * FOCAL_LENGTH / 60


def test_an_altitude_once_given_is_needed_and_a_number_never_returns():
    aerial, first = following()
    assert not aerial(seen_from(ABOVE, altitude=None)).sites
    second = aerial(seen_from(ABOVE)).sites[0]
    assert not aerial(replace(seen_from(ABOVE), usable=False)).sites
    assert len({first.number, second.number, aerial(seen_from(ABOVE)).sites[0].number}) == 3


@pytest.mark.parametrize("odometry, lowest, tolerance", [(True, 0.2, 0.001), (False, 5, 0.3)])
def test_a_site_is_followed_down_though_a_larger_one_appears(odometry, lowest, tolerance):
    aerial = product()
    first = aerial(seen_from(ABOVE, odometry=odometry)).sites[0]
    place = on_land(first, ABOVE)
    counts = []
    for step, height in enumerate(np.geomspace(60, lowest, 40)):
        share = height / 60
        viewpoint = Viewpoint(
            x=104 - 4 * share,
            y=97 + 3 * share,
            height=height,
            heading_deg=2 * step,
            pitch_deg=15 * math.sin(step / 4),
            roll_deg=-10 * math.sin(step / 3),
        )
        survey = aerial(seen_from(viewpoint, [GLADE, (93, 114, 11, GRASS)], odometry=odometry))
        sites = survey.sites
        assert sites, (survey.reason, height)
        assert sites[0].number == first.number and sites[0].down_m == height and 5 <= sites[0].radius_m <= 9
        assert on_land(sites[0], viewpoint) == pytest.approx(place, abs=tolerance)
        counts.append(len(sites))
    assert counts[0] == 2 and counts[-1] == 1


def test_a_long_shift_is_followed_and_a_cut_is_not():
    aerial = product(lens=None)
    first = aerial(seen_from(ABOVE)).sites[0]
    site = aerial(seen_from(replace(ABOVE, y=88))).sites[0]
    assert site.number == first.number
    assert (site.x, site.y) == pytest.approx((first.x - 12 * FOCAL_LENGTH / 60, first.y), abs=2)
    assert aerial(seen_from(replace(ABOVE, x=40, y=40))).reason == "the ground's motion was lost"


def test_a_jump_of_the_odometry_does_not_move_the_site():
    aerial, first = following()
    moved = replace(ABOVE, x=101)
    site = aerial(seen_from(moved, place=Place(500, -20, 90, 0, 1))).sites[0]
    assert site.number == first.number and on_land(site, moved) == pytest.approx(on_land(first, ABOVE), abs=0.15)


def test_a_site_outlasts_a_tilt_that_hides_it_but_is_not_dragged_along():
    aerial, first = following()
    assert aerial(seen_from(replace(ABOVE, pitch_deg=30))).sites[0].number == first.number
    assert aerial(seen_from(replace(ABOVE, x=160))).reason == "the site is out of sight"


@pytest.mark.parametrize("label, name", [(PERSON, "person"), (CAR, "vehicle")])
@pytest.mark.parametrize("distance, height, where", [(2, 60, "on"), (7.5, 60, "near"), (0.2, 1, "on")])
def test_an_intruder_withdraws_the_site_in_that_frame(label, name, distance, height, where):
    aerial, first = following()
    viewpoint = Viewpoint(x=104, y=97, height=height)
    assert aerial(seen_from(viewpoint, [GLADE, (104, 106.5, 0.3, label)])).sites[0].number == first.number
    survey = aerial(seen_from(viewpoint, [GLADE, (104, 97 + distance, 0.3, label)]))
    assert not survey.sites and survey.reason == f"a {name} is {where} the site"


def test_people_keep_their_margin_from_a_new_site():
    def gap(label, **told):
        site = product(stills=True, margin_m=4)(
            seen_from(ABOVE, [(100, 100, 15, GRASS), (100, 110, 0.3, label)], **told)
        )
        x, y, radius = site.sites[0].x, site.sites[0].y, site.sites[0].radius
        return (math.hypot(x - 320 + 10 * FOCAL_LENGTH / 60, y - 256) - radius) * 60 / FOCAL_LENGTH - 0.3

    assert 0 <= gap(TREES) < 1.5 and 4 <= gap(PERSON) < 5.5
    assert gap(PERSON, altitude=None) >= 0.03 * 640 * 60 / FOCAL_LENGTH


def test_smoothing_does_not_delay_a_withdrawal():
    picture = np.zeros((1, 16, 16), np.uint8)
    seen = seen_from(ABOVE)
    for earlier in (0, 0.25, 0.3, 0.36):
        past = np.ascontiguousarray(seen.result.memberships.transpose(2, 0, 1))
        now = past.copy()
        for planes, share in ((past, earlier), (now, 0.51)):
            planes[[GRASS, PERSON], 25:28, 44:47] = np.array([1 - share, share])[:, None, None]
        smoothed = blend(now, past, picture, picture, KEEP, JUMP, CHANGE).transpose(1, 2, 0)
        aerial = Aerial(AerialConfig(frames=1), None, CLASSES, stills=False)
        assert aerial(seen).sites
        assert aerial(replace(seen, result=replace(seen.result, memberships=smoothed))).reason.startswith("a person")


def test_terrain_withdraws_a_site_only_if_it_is_large_and_stays():
    aerial, first = following()
    low = Viewpoint(x=104, y=97, height=3)
    clear, bush, twig = (seen_from(ABOVE, [GLADE, (104, 97, *disc)]) for disc in ((1, GRASS), (1, TREES), (0.1, TREES)))
    for seen in [bush] * 6 + [clear] + [bush] * 6 + [twig] * 12 + [seen_from(low, [])] * 12:
        assert aerial(seen).sites[0].number == first.number
    assert [aerial(bush).reason for _ in range(10)] == [""] * 9 + ["the site's ground is not clear"]


def test_a_new_site_must_have_been_seen_whole():
    assert not product()(seen_from(Viewpoint(x=104, y=97, height=14))).sites  # the picture is 9.4 m from top to bottom
    assert product()(seen_from(Viewpoint(x=104, y=97, height=17))).sites


def test_a_late_frame_keeps_the_identity():
    aerial, first = following()
    _, products = decide("late", "slow", {"aerial": aerial(seen_from(ABOVE))})
    assert not products["aerial"].sites and products["aerial"].reason == "late: slow"
    assert aerial(seen_from(ABOVE)).sites[0].number == first.number


@pytest.mark.parametrize("height, width, rows, columns", [(512, 640, 102, 128), (75, 131, 73, 128), (9, 9, 20, 31)])
def test_the_kernels_agree_with_plain_arithmetic(rng, height, width, rows, columns):
    labels = np.where(rng.random((height, width)) < 0.002, rng.integers(0, 256, (height, width)), 0).astype(np.uint8)
    kinds = (np.arange(256) % 5).astype(np.uint8)
    cells = worst_in_cells(labels, kinds, rows, columns)
    down, across = (
        [slice(i * length // count, -(-(i + 1) * length // count)) for i in range(count)]
        for count, length in ((rows, height), (columns, width))
    )
    assert cells.tolist() == [[kinds[labels[y, x]].max() for x in across] for y in down]
    free = (cells == 0).view(np.uint8)
    expected = cv2.distanceTransform(np.pad(free, 1), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
    assert np.abs(clearance(free, 0.0, 128.0)[:, :columns] - expected).max() < 1e-3
