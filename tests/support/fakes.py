"""Sources and sinks that tests control."""

import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from underfoot.sources import Frame, Source


def noisy(frame, rng, levels=4):
    return np.clip(frame + rng.normal(0, levels, frame.shape), 0, 255).astype(np.uint8)


class Camera(Source):
    """A parked camera: one scene, with a little noise, on the clock."""

    name = "camera"

    def __init__(self, frame, fps=30.0):
        self.fps, self.opened = fps, 0
        # More views than a stuck driver has buffers.
        self._views = [noisy(frame[::2, ::2], np.random.default_rng(seed), 2) for seed in range(11)]

    def frames(self):
        self.opened += 1
        start, number = time.monotonic(), 0
        while True:
            time.sleep(max(0, start + number / self.fps - time.monotonic()))
            yield Frame(self._views[number % 11], number, time.monotonic())
            number += 1


class Keeper:
    def __init__(self, delay=0.0):
        self.reports, self.closed, self._delay = [], False, delay

    def write(self, report):
        time.sleep(self._delay)
        self.reports.append(report)

    def close(self):
        self.closed = True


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
