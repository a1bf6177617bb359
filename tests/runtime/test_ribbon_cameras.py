"""Ribbon cameras on a Raspberry Pi and a Jetson. Blue tells a pixel's place across the sensor, and green down it."""

import os
import subprocess
import sys
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import fake_sensors
from fakes import write_calibration
from places import SUPPORT
from underfoot import Loop, Mounting, UnderfootError, load_config, open_source
from underfoot.errors import SensorError


@pytest.fixture
def pi(monkeypatch):
    down, across = np.meshgrid(np.linspace(0, 255, 960), np.linspace(0, 255, 1280), indexing="ij")
    scene = np.dstack([across, down, np.zeros_like(down)]).round().astype(np.uint8)
    camera = type("Picamera2", (fake_sensors.Picamera2,), {"scene": scene, "instances": [], "sleep": lambda *_: None})
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=camera))
    return camera


@pytest.fixture
def jetson(tmp_path, monkeypatch):
    launcher = tmp_path / "gst-launch-1.0"
    launcher.write_text(f'#!/bin/sh\nexec {sys.executable} -IS {SUPPORT / "fake_argus.py"} "$@"\n')
    launcher.chmod(0o755)
    (tmp_path / "sensor").write_text("imx219")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("FAKE_ARGUS", str(tmp_path))
    return tmp_path


@pytest.fixture
def attach(pi, jetson):
    def attached(scheme, model="imx219"):
        pi.model = model
        (jetson / "sensor").write_text(model)
        return f"{scheme}:0"

    return attached


def take(source, count=1):
    with closing(source.frames()) as frames:
        return list(islice(frames, count))


def view(source):
    """The picture's size, and the shares of the sensor's width and height that it shows."""
    pixels = take(source)[0].pixels
    across = (pixels[:, -1, 0].mean() - pixels[:, 0, 0].mean()) / 255
    down = (pixels[-1, :, 1].mean() - pixels[0, :, 1].mean()) / 255
    return (pixels.shape[1], len(pixels)), pytest.approx((across, down), abs=0.02)


@pytest.mark.parametrize(
    ("scheme", "model", "size"),
    [
        ("picamera2", "imx219", (640, 480)),
        ("picamera2", "imx708", (640, 360)),
        ("jetson", "imx219", (640, 480)),
        ("jetson", "imx477", (640, 360)),
    ],
)
def test_the_default_is_the_whole_view_in_the_sensors_shape(attach, scheme, model, size):
    assert view(open_source(attach(scheme, model))) == (size, (1, 1))


@pytest.mark.parametrize(("scheme", "model"), [("picamera2", "imx708"), ("jetson", "imx477")])
def test_another_shape_is_cut_from_the_middle_and_not_squeezed(attach, scheme, model):
    assert view(open_source(attach(scheme, model), size=(640, 480))) == ((640, 480), (0.75, 1))


@pytest.mark.parametrize(("scheme", "shares"), [("picamera2", (0.39, 0.39)), ("jetson", (0.585, 0.44))])
def test_auto_is_the_drivers_crop(attach, scheme, shares):
    assert view(open_source(attach(scheme), sensor_mode="auto")) == ((640, 480), shares)


@pytest.mark.parametrize(
    ("size", "fps", "mode"),
    [(None, 15, (1640, 1232)), ((1920, 1440), 15, (3280, 2464)), ((1920, 1440), 30, (1640, 1232))],
)
def test_the_mode_is_the_smallest_that_will_do_and_is_chosen_once(pi, size, fps, mode):
    source = open_source("picamera2:0", size=size, fps=fps)
    take(source)
    take(source)
    assert [camera.mode[0] for camera in pi.instances] == [mode, mode]
    assert pi.listings == 1


def test_a_rate_too_high_for_the_whole_view_never_narrows_a_view_that_was_asked_for(pi, caplog):
    with pytest.raises(UnderfootError, match="up to 42 frames a second") as refusal:
        take(open_source("picamera2:0", fps=90, sensor_mode="full"))
    assert not isinstance(refusal.value, SensorError)
    assert view(open_source("picamera2:0", fps=90)) == ((640, 480), (0.39, 0.39))
    assert "narrower" in caplog.text


@pytest.mark.parametrize("scheme", ["picamera2", "jetson"])
@pytest.mark.parametrize("key", ["calibration", "mask", "crop"])
def test_what_was_made_for_one_view_needs_its_mode_said(attach, tmp_path, scheme, key):
    Image.fromarray(np.tri(480, 640, -400, bool)).save(tmp_path / "body.png")
    made = {
        "calibration": write_calibration(tmp_path / "c.yaml"),
        "mask": tmp_path / "body.png",
        "crop": (0, 0, 64, 64),
    }
    mounting = Mounting(**{key: made[key]})
    with pytest.raises(UnderfootError, match=r'sensor_mode.*"auto".*"full"'):
        Loop(attach(scheme), mounting=mounting)
    for mode in ("auto", "full"):
        kept = Loop(open_source(attach(scheme), sensor_mode=mode), mounting=mounting).mounting
        assert (kept.frame_size, kept.crop) == (mounting.frame_size, mounting.crop)
    assert Loop(attach(scheme), mounting=Mounting(rotation=180)).mounting.rotation == 180


def test_a_wide_sensor_gives_a_grid_with_a_calibration_of_its_whole_view(pi, scene, tmp_path):
    pi.model, pi.scene = "imx708", scene[0]
    settings = {
        "source.address": "picamera2:0",
        "source.sensor_mode": "full",
        "mounting.calibration": str(write_calibration(tmp_path / "c.yaml", size=(640, 360))),
        "ground.height_m": 1.4,
        "ground.pitch_deg": 5,
        "budget.ms": 1e4,
        "budget.max_age_ms": 1e4,
    }
    report = next(report for report in load_config(overrides=settings).loop(frames=50) if report.status == "ok")
    assert report.labels.shape == (360, 640) and report.ground is not None


def test_trying_a_missing_pi_camera_leaks_nothing(pi):
    pi.attached = False
    for _ in range(3):
        with pytest.raises(SensorError, match="no such camera"):
            take(open_source("picamera2:0"))
    assert pi.leaked == 0


def test_a_busy_pi_camera_ends_the_run_once_no_file_can_be_opened(pi):
    pi.busy, pi.leaked = True, 1021
    with pytest.raises(UnderfootError, match="open files"):
        list(islice(Loop("picamera2:0", wait_for_sensor=True), 150))


@pytest.mark.parametrize("fps", [8, 2, 0.5])
def test_a_slow_pi_camera_is_waited_for(pi, fps):
    source = open_source("picamera2:0", fps=fps)
    assert len(take(source, 3)) == 3
    assert source.opening_s > 8 / fps


def test_a_usb_camera_is_not_listed_as_a_ribbon_camera(underfoot, pi):
    pi.global_camera_info = lambda: [{"Model": "imx708", "Id": "/base/i2c@88000"}, {"Model": "C920", "Id": "/base/usb"}]
    listed = underfoot("cameras")
    assert "picamera2:0" in listed and "picamera2:1" not in listed


def test_a_jetson_camera_opens_again_after_it_was_closed(jetson):
    assert [len(take(open_source("jetson:0"), 2)) for _ in range(2)] == [2, 2]


def test_a_program_that_exits_while_reading_releases_a_jetson_camera(jetson):
    program = "import underfoot; frames = underfoot.open_source('jetson:0').frames(); next(frames)"
    subprocess.run([sys.executable, "-c", program], check=True)
    assert not (jetson / "session").exists()


def test_a_wedged_camera_daemon_is_restarted_after_repeated_failures_but_not_at_each(jetson, monkeypatch):
    request = jetson / "restart"
    monkeypatch.setenv("UNDERFOOT_CAMERA_RESTART", str(request))
    (jetson / "session").touch()
    source, asked = open_source("jetson:0"), []
    for _ in range(6):
        with pytest.raises(SensorError, match="CaptureSession"):
            take(source)
        asked.append(request.exists())
        request.unlink(missing_ok=True)
    assert asked == [False, False, False, True, False, False]
    (jetson / "session").unlink()
    assert len(take(source)) == 1
