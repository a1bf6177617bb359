"""Sources and sinks that tests control."""

import socket
import subprocess
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import psutil
import pytest

from underfoot import Labeler, Result
from underfoot.products.base import Observation
from underfoot.sources import Frame, Source
from underfoot.system.clock import SYSTEM_CLOCK
from underfoot.vehicle.state import Pose


def noisy(frame, rng, levels=4):
    return np.clip(frame + rng.normal(0, levels, frame.shape), 0, 255).astype(np.uint8)


class Camera(Source):
    """A parked camera: one scene, with a little noise, on a clock."""

    name = "camera"

    def __init__(self, frame, fps=30.0, clock=SYSTEM_CLOCK):
        self.fps = fps
        self.clock = clock
        self.opened = 0
        # More views than a stuck driver has buffers.
        self._views = [noisy(frame[::2, ::2], np.random.default_rng(seed), 2) for seed in range(11)]

    def frames(self):
        self.opened += 1
        start = self.clock.now()
        for number in count():
            self.clock.sleep(start + number / self.fps - self.clock.now())
            yield Frame(self._views[number % 11], number, self.clock.now())


class Slowed(Labeler):
    """Each frame takes it `delay` seconds of a controlled clock."""

    delay = 0.0

    def __init__(self, clock):
        self.clock = clock
        super().__init__()

    def classify(self, features):
        self.clock.sleep(self.delay)
        return super().classify(features)


def observed(result, pixels=None, usable=True, pose=None):
    """For a product. `result` may be just the labels."""
    if isinstance(result, np.ndarray):
        result = Result(result, np.zeros_like(result), np.zeros((1, 1, 1), np.float32))
    return Observation(result=result, pixels=pixels, usable=usable, captured=0, pose=pose or Pose(), earlier={})


class Keeper:
    def __init__(self, delay=0.0):
        self.reports, self.closed, self._delay = [], False, delay

    def write(self, report):
        time.sleep(self._delay)
        self.reports.append(report)

    def close(self):
        self.closed = True


def output_processes(parent=None):
    children = (parent or psutil.Process()).children()
    return [child for child in children if child.status() != "zombie" and "delivery.host" in " ".join(child.cmdline())]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return outcome


def write_calibration(path, size=(640, 480), focal=512.0, distortion=(0, 0, 0, 0, 0), model="plumb_bob"):
    """As ROS's calibrator does."""
    width, height = size
    matrix = [focal, 0, (width - 1) / 2, 0, focal, (height - 1) / 2, 0, 0, 1]
    path.write_text(
        f"image_width: {width}\nimage_height: {height}\ncamera_name: front\n"
        f"camera_matrix:\n  rows: 3\n  cols: 3\n  data: {matrix}\ndistortion_model: {model}\n"
        f"distortion_coefficients:\n  rows: 1\n  cols: {len(distortion)}\n  data: {list(distortion)}\n"
    )
    return path


@contextmanager
def rtsp_server(picture, port=0):
    command = ["/usr/bin/python3", Path(__file__).with_name("rtsp_server.py"), picture, str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield int(server.stdout.readline() or pytest.skip("needs GStreamer's RTSP server"))
        finally:
            server.kill()
