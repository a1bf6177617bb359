"""`underfoot run` on a folder of JPEG files, from its start to its end, beside the time that decoding them takes."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from underfoot_tools.reports.tables import Table

from .common import Setup
from .service import COMMAND

FILES = 2000
ROUNDS = 3
# In a process of its own, as a user would write it. Only the loop is timed.
DECODER = """
import pathlib, sys, time, cv2
cv2.setNumThreads(1)
paths = sorted(map(str, pathlib.Path(sys.argv[1]).iterdir()))
start = time.perf_counter()
for path in paths:
    pixels = cv2.imread(path)
print(time.perf_counter() - start)
"""
CASES = {"Default outputs": [], "--no-overlay": ["--no-overlay"], "--no-output": ["--no-output"]}


def run(setup: Setup) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write_files(folder / "frames", setup.frames())
        _run_s(folder, ["--frames", "1"])  # fills the kernels' cache
        rounds = [[_decode_s(folder), *(_run_s(folder, flags) for flags in CASES.values())] for _ in range(ROUNDS)]
    decode_s, *runs_s = np.median(rounds, axis=0)
    rows = [["Decoding alone, on one core", decode_s, 1.0]]
    rows += [[title, seconds, seconds / decode_s] for title, seconds in zip(CASES, runs_s, strict=True)]
    yield Table(f"{FILES} JPEG files of 640x480", ["", "Seconds", "Times the decoding"], rows, 2)


def _write_files(folder: Path, frames: list[np.ndarray]) -> None:
    folder.mkdir()
    encoded = [cv2.imencode(".jpg", frame)[1] for frame in frames]
    for number, jpeg in enumerate(islice(cycle(encoded), FILES)):
        jpeg.tofile(folder / f"{number:05d}.jpg")
    os.sync()  # or the kernel would write them out during a timed run


def _decode_s(folder: Path) -> float:
    return float(subprocess.check_output([sys.executable, "-c", DECODER, folder / "frames"]))


def _run_s(folder: Path, flags: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run([*COMMAND, "run", "frames", *flags], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    shutil.rmtree(folder / "underfoot-runs", ignore_errors=True)
    return seconds
