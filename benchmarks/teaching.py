"""How soon the page of `teach` answers a stroke, and writes the model, with many frames taught."""

import json
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np
import psutil

from underfoot_tools.reports.tables import Table

from .common import Setup
from .service import COMMAND

FRAMES = 200
TAUGHT = 20
SIZES = ((640, 480), (1920, 1080))
# A class, and the height in the frame of a stroke across it.
STROKES = (("smooth_trail", 0.9), ("smooth_trail", 0.75), ("high_vegetation", 0.3), ("sky", 0.03))


def run(setup: Setup) -> Iterator[Table]:
    rows = [[f"{size[0]}x{size[1]}", *_sitting(setup.frames(size))] for size in SIZES]
    header = ["Frames", "Opening, s", "A stroke, s", "The slowest, s", "The model, s", "Memory, MB"]
    yield Table(f"A video of {FRAMES} frames, with {TAUGHT} taught", header, rows, decimals=2)


def _sitting(frames: list[np.ndarray]) -> list[float]:
    height, width = frames[0].shape[:2]
    with tempfile.TemporaryDirectory() as folder:
        video = cv2.VideoWriter(str(Path(folder, "drive.mp4")), cv2.VideoWriter.fourcc(*"mp4v"), 10, (width, height))
        for number in range(FRAMES):
            video.write(frames[number * len(frames) // FRAMES])
        video.release()
        start = time.monotonic()
        with psutil.Popen([*COMMAND, "teach", "drive.mp4"], cwd=folder, stderr=subprocess.PIPE, text=True) as process:
            try:
                address = next(line for line in process.stderr if "http://" in line).split()[-1]
                _ask(address, "findings")
                opening_s = time.monotonic() - start
                painted = range(0, FRAMES, FRAMES // TAUGHT)
                strokes_s = [spent for index in painted for spent in _paint(address, index)][-2 * len(STROKES) :]
                start = time.monotonic()
                _ask(address, "model", "POST")
                model_s = time.monotonic() - start
                return [opening_s, median(strokes_s), max(strokes_s), model_s, process.memory_info().rss / 1e6]
            finally:
                process.terminate()


def _paint(address: str, index: int) -> Iterator[float]:
    """The seconds from each stroke to its overlay."""
    frame = _ask(address, f"frames/{index}")
    width, height = frame["size"]
    version = frame["version"]
    shapes = []
    for name, level in STROKES:
        points = [[share * width, level * height] for share in np.linspace(0.3, 0.7, 40)]
        shapes.append({"label": name, "shape_type": "linestrip", "points": points})
        start = time.monotonic()
        version = _ask(address, f"frames/{index}", "PUT", body={"shapes": shapes, "version": version})["version"]
        yield time.monotonic() - start


def _ask(address: str, path: str, method: str = "GET", *, body: object = None) -> Any:
    origin, _, token = address.partition("#")
    data = json.dumps(body).encode() if body else None
    request = urllib.request.Request(origin + path, data, headers={"X-Underfoot-Token": token}, method=method)
    with urllib.request.urlopen(request) as answer:
        return json.load(answer)
