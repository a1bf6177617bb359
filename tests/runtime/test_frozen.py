"""A frozen camera is stale, and a parked vehicle is not."""

import shutil

import cv2
import numpy as np
import pytest

from fakes import noisy, rtsp_server
from underfoot import Loop, open_source
from underfoot.sources import Frame, Source


class Playing(Source):
    """Its clock runs on, whatever its pictures do."""

    name, fps = "camera", 20.0

    def __init__(self, picture, compressed=False, stamp=None):
        self._picture, self._stamp, self.compressed, self.given = picture, stamp, compressed, 0

    def frames(self):
        while True:
            self.clock.sleep(1 / self.fps)
            self.given += 1
            header = self._stamp and (self._stamp(self.given), "camera")
            yield Frame(self._picture(self.given - 1), self.given, self.clock.now(), header=header)


@pytest.fixture(autouse=True)
def on_a_controlled_clock(clock):
    Playing.clock = clock


def labelled(source, results):
    """How many of these results were of a frame."""
    return sum(report.pixels is not None for report in Loop(source, frames=results, max_age_ms=1e4))


def never_frozen(source):
    reasons, count = [], 0
    for report in Loop(source, max_age_ms=1e4):
        reasons.append(report.reason)
        count += report.pixels is not None
        if count == 25 or "repeats" in report.reason:
            break
    return "repeats" not in reasons[-1]


@pytest.fixture
def small(scene):
    return scene[0][::2, ::2]


def with_clock(picture, number):
    return cv2.putText(
        picture.copy(), f"2027-01-04 12:00:{number:05d}", (4, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255)
    )


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("buffers", [2, 4, 8])
def test_a_ring_of_buffers_is_labelled_for_one_turn_even_if_the_sensor_is_reopened(small, rng, buffers, compressed):
    ring = [noisy(small, rng) for _ in range(buffers)]
    assert labelled(Playing(lambda number: ring[number % buffers], compressed), buffers + 22) <= buffers


@pytest.mark.parametrize("buffers", [1, 3])
def test_a_running_clock_does_not_hide_a_frozen_picture(small, rng, buffers):
    ring = [noisy(small, rng) for _ in range(buffers)]
    assert labelled(Playing(lambda number: with_clock(ring[number % buffers], number)), 15) <= buffers


def test_an_image_that_comes_again_with_its_stamp_from_another_clock_is_frozen(small):
    assert labelled(Playing(lambda _: small, compressed=True, stamp=lambda _: 5_000_000_006), 10) == 1


def test_a_codec_may_hold_a_picture_only_until_its_next_key_frame(small):
    source = Playing(lambda number: with_clock(small, number), compressed=True)
    source.still_s = 0.3
    assert labelled(source, 25) <= 8


@pytest.mark.skipif(not shutil.which("gst-launch-1.0"), reason="needs GStreamer")
@pytest.mark.parametrize("tail", ["jpegdec", "decodebin"])
def test_one_jpeg_that_loops_through_gstreamer_is_frozen(scene, tmp_path, tail):
    cv2.imwrite(str(tmp_path / "one.jpg"), scene[0])
    pipeline = f"gst:multifilesrc location={tmp_path}/one.jpg loop=true caps=image/jpeg,framerate=30/1 ! {tail}"
    assert labelled(open_source(pipeline), 15) == 1


@pytest.mark.parametrize("habit", ["faint noise", "hard JPEG", "clipped sky", "night in BGRx", "clock"])
def test_a_parked_camera_is_never_frozen(small, rng, habit):
    def picture(number):
        frame = np.clip(
            np.rint(small + rng.normal(0, 0.25 if habit == "faint noise" else 1, small.shape)), 0, 255
        ).astype(np.uint8)
        if habit == "hard JPEG":
            return cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], cv2.IMREAD_COLOR)
        if habit == "clipped sky":
            frame[:215] = 255
        if habit == "night in BGRx":
            frame[:215] = 0
            return cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA)
        return with_clock(frame, number) if habit == "clock" else frame

    assert never_frozen(Playing(picture))


def test_a_real_stream_of_a_still_scene_is_never_frozen(scene, tmp_path):
    cv2.imwrite(str(tmp_path / "still.png"), scene[0])
    with rtsp_server(tmp_path / "still.png") as port:
        assert never_frozen(open_source(f"rtsp://robot:s3cret@127.0.0.1:{port}/cam"))


def test_a_parked_stream_and_a_parked_simulator_are_never_frozen(small, rng):
    key, refined = noisy(small, rng), noisy(small, rng)
    assert never_frozen(Playing(lambda number: refined if number % 5 else key, compressed=True))
    assert never_frozen(Playing(lambda _: small, compressed=True, stamp=lambda number: number * 10**8))
    assert labelled(Playing(lambda _: small, compressed=True, stamp=lambda number: number - (number == 3)), 20) > 8


@pytest.mark.skipif(not shutil.which("gst-launch-1.0"), reason="needs GStreamer")
def test_a_slow_pipeline_is_not_silent_between_its_frames():
    source = open_source("gst:videotestsrc is-live=true pattern=snow ! video/x-raw,framerate=6/1", size=(64, 48))
    reports = list(Loop(source, frames=30, max_age_ms=1e4))
    assert sum(report.pixels is None for report in reports[-8:]) <= 1
