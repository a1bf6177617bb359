import json
import socket
import time

import cv2
import numpy as np
import pytest
from pymavlink.dialects.v20 import common as mavlink

from fakes import eventually, free_port, observed, write_calibration
from underfoot import Loop, Result, load_config
from underfoot.camera.mounting import Mounting
from underfoot.classes import TerrainClass
from underfoot.config.sections import AerialConfig
from underfoot.products.aerial import Aerial
from underfoot.sources import Frame, Source
from underfoot.vehicle.mavlink import mavlink_feed
from underfoot.vehicle.state import Pose, Vehicle

FIELD, FOREST, BUILDING, ROAD = range(4)
CLASSES = [
    TerrainClass("field", "#000000", "landable"),
    *(TerrainClass(n, "#000000") for n in ("forest", "building", "road")),
]


@pytest.fixture
def land(rng):
    """Labels, and a picture with something to track."""
    labels = np.full((400, 600), FOREST, np.uint8)
    cv2.circle(labels, (150, 100), 50, FIELD, -1)
    cv2.circle(labels, (260, 200), 24, FIELD, -1)
    cv2.rectangle(labels, (230, 20), (290, 60), BUILDING, -1)
    cv2.line(labels, (0, 150), (400, 350), ROAD, 12)
    return labels, cv2.GaussianBlur(rng.integers(0, 256, labels.shape, np.uint8), (0, 0), 2)


def survey(aerial, land, left=0, pose=Pose(), usable=True):  # noqa: B008
    labels, picture = (np.ascontiguousarray(plane[:256, left : left + 320]) for plane in land)
    return aerial(
        observed(Result(labels, labels, np.eye(4, dtype="f4")[labels[2::4, 2::4]]), picture[..., None], usable, pose)
    )


def test_sites_are_the_largest_clear_circles_in_metres(land, tmp_path):
    mounting = Mounting(calibration=write_calibration(tmp_path / "c.yaml", (320, 256), 400.0))
    aerial = Aerial(AerialConfig(), mounting, CLASSES, stills=True)
    first, second = survey(aerial, land, pose=Pose(altitude=120)).sites
    assert (first.x, first.y, second.x, second.y) == pytest.approx((150, 100, 260, 200), abs=3)
    assert 13 < first.radius_m <= 15 and (first.ahead_m, first.left_m) == pytest.approx((8.4, 3), abs=1)
    assert len(survey(aerial, land, pose=Pose(altitude=60)).sites) == 1
    assert survey(aerial, land, pose=Pose(altitude=20)).row()["landing_sites"] == "none"
    assert survey(aerial, land).sites[0].radius_m is None


def test_a_site_must_persist_while_the_ground_moves(land):
    aerial = Aerial(AerialConfig(frames=5), None, CLASSES, stills=False)
    found = [survey(aerial, land, 8 * frame).sites for frame in range(7)]
    assert [bool(sites) for sites in found] == [False] * 4 + [True] * 3
    assert found[-1][0].radius > 40 and found[-1][0].x == pytest.approx(150 - 48, abs=4)
    land[0][100, 180] = FOREST
    site = survey(aerial, land, 56).sites[0]
    assert site.number == found[-1][0].number and 20 < site.radius <= np.hypot(site.x - 124, site.y - 100)
    assert not survey(aerial, land, 64, usable=False).sites and not survey(aerial, land, 72).sites


def test_buildings_are_outlined_and_one_road_is_kept(land):
    aerial = Aerial(AerialConfig(), None, CLASSES, stills=False)
    (outline,) = survey(aerial, land).buildings
    assert cv2.boundingRect(outline.astype("f4")) == pytest.approx((230, 20, 61, 41), abs=4)
    cv2.line(land[0], (0, 8), (600, 8), ROAD, 8)  # longer, and new
    for frame in range(1, 6):
        road = survey(aerial, land, 8 * frame).road
        x, y = road.line.T
        assert np.abs(y - 150 - (x + 8 * frame) / 2).max() < 4 and np.ptp(x) > 100
        assert road.frames == frame + 1 and road.heading_deg == pytest.approx(63.4, abs=3)


def test_a_flight_reports_its_sites(underfoot, flight, thermal_model, tmp_path):
    underfoot("run", flight / "train/images", "--model", thermal_model, "--budget-ms", 1e4, "--out", tmp_path / "run")
    rows = [json.loads(line)["aerial"] for line in (tmp_path / "run/frames.jsonl").read_text().splitlines()]
    assert sum(row["landing_sites"] != "none" for row in rows) > 6


def test_a_late_frame_offers_no_site(flight, thermal_model):
    reports = list(Loop(flight / "train/images", thermal_model, budget_ms=1e-4))
    assert {report.status for report in reports} == {"late"} and not any(report.aerial.sites for report in reports)


def test_a_replay_offers_and_withholds_the_same_sites(thermal_frame, thermal_model, clock, rng, tmp_path):
    class Hovering(Source):
        name, fps = "hovering", 10.0

        def frames(self):
            for number in range(14):
                clock.sleep(0.1)
                if number >= 7:
                    loop.vehicle.tell_tilt(4, -3)
                    loop.vehicle.tell_altitude(120)
                yield Frame(thermal_frame + rng.integers(0, 3, thermal_frame.shape, np.uint16), number, clock.now())

    source = Hovering()
    source.clock = clock
    settings = {
        "mounting.calibration": str(write_calibration(tmp_path / "c.yaml", thermal_frame.shape[1::-1], 400.0)),
        "vehicle.mavlink_port": free_port(),
        "record.file": str(tmp_path / "r.mcap"),
        "record.raw": True,
        "output.own_process": False,
        "budget.ms": 1e4,
    }
    loop = Loop(source, thermal_model, config=load_config(None, settings))
    live = {report.number: report.aerial for report in loop}
    assert live[6].reason == "the altitude is not known" and live[13].sites[0].down_m == 120
    replayed = {report.number: report.aerial for report in Loop(tmp_path / "r.mcap", budget_ms=1e4)}
    assert [survey.sites for survey in replayed.values()] == [survey.sites for survey in live.values()]


def test_an_autopilot_gives_tilt_and_altitude():
    vehicle, port, autopilot = Vehicle(), free_port(), mavlink.MAVLink(None)
    with mavlink_feed(port, vehicle), socket.socket(type=socket.SOCK_DGRAM) as link:

        def tell(*messages):
            for message in messages:
                link.sendto(message.pack(autopilot), ("127.0.0.1", port))
            return vehicle.pose(time.monotonic())

        position = autopilot.global_position_int_encode(0, 0, 0, 0, 42_000, 0, 0, 0, 0)
        eventually(lambda: tell(position).altitude == 42)
        eventually(
            lambda: tell(autopilot.distance_sensor_encode(0, 10, 5000, 3000, 0, 0, 25, 0), position).altitude == 30
        )
        tilt = eventually(lambda: tell(autopilot.attitude_encode(0, 0.2, 0.1, 0, 0, 0, 0)).tilt)
    assert tilt == pytest.approx(np.degrees([-0.1, 0.2]))
