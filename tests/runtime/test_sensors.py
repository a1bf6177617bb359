import shutil
import subprocess
import sys
import time
from contextlib import closing
from itertools import islice
from pkgutil import resolve_name
from types import SimpleNamespace

import cv2
import numpy as np
import psutil
import pytest

import fake_sensors
from fakes import rtsp_server
from underfoot import Labeler, Loop, Mounting, UnderfootError, open_source
from underfoot.camera.lens import Lens
from underfoot.config.sections import SourceConfig
from underfoot.errors import SensorError
from underfoot.sources.cameras import usb
from underfoot.sources.cameras.base import Camera
from underfoot.sources.cameras.rtsp import StreamClock
from underfoot.sources.opening import CAMERAS, Picture, expected_picture
from underfoot.system.address import Address

needs_gstreamer = pytest.mark.skipif(not shutil.which("gst-launch-1.0"), reason="needs GStreamer")


@pytest.fixture
def patched(scene, tmp_path):
    """A scene with a red patch, in a file."""
    frame = scene[0].copy()
    frame[290:390, 280:350] = (30, 30, 200)
    cv2.imwrite(str(tmp_path / "patch.png"), frame)
    return tmp_path / "patch.png"


@pytest.fixture
def picamera2(patched, monkeypatch):
    camera = type("Picamera2", (fake_sensors.Picamera2,), {"scene": cv2.imread(str(patched)), "instances": []})
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=camera))
    return camera


def take(address, count, **options):
    with closing(open_source(address, **options).frames()) as frames:
        return list(islice(frames, count))


def assert_labels_as_from_the_file(frame, patched):
    labeler = Labeler()
    blue, _, red = frame.pixels[340, 315, :3]
    assert red > 170 and blue < 60
    assert (labeler(frame.pixels).labels == labeler(cv2.imread(str(patched))).labels).mean() > 0.98


def test_picamera2_gives_bgr_and_the_time_of_exposure(picamera2, patched):
    frames = take("picamera2:0", 9)
    assert_labels_as_from_the_file(frames[-1], patched)
    assert frames[-1].time < time.monotonic() - 0.01
    assert picamera2.instances[0].closed
    with pytest.raises(SensorError, match="no such camera"):
        take("picamera2:1", 1)


def test_a_stalled_picamera2_is_closed_cleanly(picamera2):
    picamera2.stall_after = 2
    with pytest.raises(SensorError, match="stopped"):
        take("picamera2:", 3)
    assert picamera2.instances[0].closed


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        ("import libcamera_missing", "--system-site-packages"),
        ("raise ValueError('numpy.dtype size changed')", "numpy<2"),
    ],
)
def test_a_broken_picamera2_gets_its_remedy_and_other_sources_work(underfoot, tmp_path, monkeypatch, failure, remedy):
    (tmp_path / "picamera2.py").write_text(failure)
    monkeypatch.syspath_prepend(tmp_path)
    assert remedy in underfoot.fails("run", "picamera2:0", "--no-output")
    assert "Frames  2" in underfoot("run", "sim:", "--frames", 2, "--no-output")


@pytest.mark.parametrize("fourcc", ["MJPG", "BGR3"])
def test_a_webcam_gives_its_drivers_time_and_notices_an_unplug(patched, monkeypatch, fourcc):
    monkeypatch.setattr(cv2, "VideoCapture", fake_sensors.v4l2([cv2.imread(str(patched))], fourcc))
    (frame,) = take("0", 1)
    assert frame.time < time.monotonic() - 0.04
    assert_labels_as_from_the_file(frame, patched)
    with pytest.raises(SensorError, match="stopped"):
        take("/dev/video0", 2)


@pytest.mark.parametrize(
    ("scheme", "shape", "above", "below", "fourcc"),
    [
        ("lepton", (120, 160), 0, 2, "Y16 "),
        ("lepton", (120, 160), 0, 0, "Y16 "),
        ("lepton", (60, 80), 0, 3, "Y16 "),
        ("boson", (512, 640), 0, 0, "Y16 "),
        ("boson", (512, 640), 2, 0, "Y16 "),
        ("boson", (256, 320), 0, 2, "Y16 "),
        ("p2pro", (192, 256), 192, 0, "YUYV"),
    ],
)
def test_thermal_cameras_give_raw_counts_without_other_rows(rng, monkeypatch, scheme, shape, above, below, fourcc):
    counts = rng.integers(29_000, 30_000, shape, np.uint16)
    monkeypatch.setattr(cv2, "VideoCapture", fake_sensors.v4l2([np.pad(counts, ((above, below), (0, 0)))], fourcc))
    np.testing.assert_array_equal(take(f"{scheme}:0", 1)[0].pixels, counts)


def test_a_leptons_frames_behind_its_shutter_are_skipped(monkeypatch):
    frames = [np.full((122, 160), 29_000 + state, np.uint16) for state in range(4)]
    for state, frame in enumerate(frames):
        frame[120, 3] = state << 4
    monkeypatch.setattr(cv2, "VideoCapture", fake_sensors.v4l2(frames, "Y16 "))
    assert [frame.pixels[0, 0] for frame in take("lepton:0", 3)] == [29_000, 29_001, 29_003]


def test_a_webcam_is_not_taken_for_a_thermal_camera(scene, monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", fake_sensors.v4l2([scene[0]], "YUYV"))
    with pytest.raises(UnderfootError, match="Y16"):
        take("boson:0", 1)


def test_cameras_are_listed_with_their_sources(underfoot, picamera2, tmp_path, monkeypatch):
    nodes = [
        ("C920", "046d:082d", 0),
        ("C920", "046d:082d", 1),
        ("PureThermal", "1e4e:0100", 0),
        ("vi-output, imx219", "", 0),
        ("rp1-cfe-csi2", "", 0),
    ]
    for number, (name, usb_id, index) in enumerate(nodes):
        node, port = tmp_path / f"sys/video{number}", tmp_path / f"bus{number}"
        for folder in (node, port / "interface"):
            folder.mkdir(parents=True)
        (node / "device").symlink_to(port / "interface")
        for path, text in zip(
            (node / "name", node / "index", port / "idVendor", port / "idProduct"),
            (name, index, *usb_id.split(":")),
            strict=False,
        ):
            path.write_text(f"{text}\n")
    monkeypatch.setattr(usb, "SYSFS", tmp_path / "sys")
    monkeypatch.setattr(usb, "BY_ID", tmp_path / "none")
    listed = [line.split()[0] for line in underfoot("cameras").splitlines()[2:]]
    assert listed == ["jetson:0", "/dev/video0", "lepton:/dev/video2", "picamera2:0"]


@needs_gstreamer
def test_a_real_gstreamer_pipeline(patched):
    children = set(psutil.Process().children())
    spaced = patched.rename(patched.with_name("a $(b); c.png"))
    frames = take(f"gst:filesrc location='{spaced}' ! pngdec ! imagefreeze ! video/x-raw,framerate=30/1", 3)
    assert_labels_as_from_the_file(frames[-1], spaced)
    assert set(psutil.Process().children()) == children
    (report,) = Loop(open_source("gst:videotestsrc is-live=true", size=(321, 241)), frames=1)
    assert report.labels.shape == (241, 321) and not report.age_is_exact


@needs_gstreamer
def test_gstreamers_own_complaint_is_passed_on(underfoot):
    assert 'no element "nosuchsrc"' in underfoot.fails("run", "gst:nosuchsrc", "--no-output")
    assert "nvarguscamerasrc" in underfoot.fails("run", "jetson:0", "--no-output")


def test_a_real_rtsp_stream_is_picked_up_again_and_its_password_never_shown(
    underfoot, patched, tmp_path, caplog, capfd
):
    with rtsp_server(patched) as port:
        address = f"rtsp://robot:s3cret@127.0.0.1:{port}/cam"
        assert_labels_as_from_the_file(take(address, 20)[-1], patched)
        shown = underfoot(
            "profile",
            address,
            "--frames",
            60,
            "--budget-ms",
            1e4,
            "--out",
            tmp_path / "o",
            "--html",
            tmp_path / "o/p.html",
        )
        shown += underfoot.fails("run", address.replace("s3cret", "s3cret2"), "--no-output")
        shown += underfoot.fails("run", address.replace("rtsp", "rtps"), "--no-output")
        reports = iter(Loop(address, budget_ms=1e4))
        assert "ok" in (report.status for report in islice(reports, 100))
    lost = list(islice(reports, 30))[-1]
    assert lost.status == "stale"
    with rtsp_server(patched, port):
        assert "ok" in (report.status for report in islice(reports, 600))
    reports.close()
    shown += "".join((tmp_path / "o" / name).read_text() for name in ("frames.jsonl", "p.html"))
    assert "***@127.0.0.1" in shown
    assert "s3cret" not in shown + lost.reason + caplog.text + "".join(capfd.readouterr())


def test_a_streams_growing_delay_shows_in_its_timestamps():
    clock = StreamClock()
    ages = [
        now - clock(position, now) for position, now in ((0, 50.3), (0.1, 50.3), (0.2, 50.4), (0.3, 51.5), (0, 51.6))
    ]
    assert ages == pytest.approx([0, 0, 0, 1, 0], abs=1e-3)


def test_a_replay_keeps_its_pace_and_ends(scene, tmp_path):
    np.save(tmp_path / "clip.npy", [scene[0]] * 6)
    reports = list(Loop(open_source(f"replay:{tmp_path / 'clip.npy'}", fps=8), budget_ms=1e4))
    assert reports[-1].number == 5
    assert reports[-1].captured - reports[0].captured > 0.6


@pytest.mark.parametrize(
    ("scheme", "size", "fourcc"),
    [("lepton", None, "Y16 "), ("lepton", (80, 63), "Y16 "), ("boson", (320, 258), "Y16 "), ("p2pro", None, "YUYV")],
)
def test_a_thermal_camera_gives_the_picture_that_it_promised(monkeypatch, scheme, size, fourcc):
    width, height = open_source(f"{scheme}:0", size=size).size
    monkeypatch.setattr(cv2, "VideoCapture", fake_sensors.v4l2([np.zeros((height, width), np.uint16)], fourcc))
    (frame,) = take(f"{scheme}:0", 1, size=size)
    promised = expected_picture(SourceConfig(f"{scheme}:", size=size), Mounting())
    assert promised == Picture(frame.pixels.shape[::-1], "thermal")


@pytest.mark.parametrize(
    ("address", "picture"),
    [
        ("0", Picture((1280, 720), None)),
        ("rtsp://camera/", Picture((1280, 720), None)),
        ("gst:v4l2src", Picture((640, 480), None)),
        ("picamera2:0", Picture((640, 720), None)),
        ("sim:flight", Picture((320, 240), "thermal")),
    ],
)
def test_only_a_camera_that_chooses_its_size_is_expected_to_give_the_calibrations(address, picture):
    mounting = Mounting(calibration=Lens((1280, 720), np.eye(3), np.zeros(5)))
    assert expected_picture(SourceConfig(address), mounting) == picture
    assert expected_picture(SourceConfig(address, size=(96, 64)), mounting).size == (96, 64)


def test_every_scheme_has_the_form_of_one_and_names_a_camera():
    for scheme, name in CAMERAS.items():
        assert Address.parse(f"{scheme}:").scheme == scheme
        assert issubclass(resolve_name(name), Camera)


def test_only_the_camera_in_use_is_imported():
    program = "import sys, underfoot; underfoot.open_source('lepton:'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    cameras = {name.partition(":")[0] for name in CAMERAS.values()}
    assert loaded & cameras == {"underfoot.sources.cameras.thermal"}
