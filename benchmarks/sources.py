"""What reading each kind of file costs, beside its bare decoder."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from underfoot import open_source
from underfoot.sim import Flight
from underfoot_tools.reports.tables import text_table

from .common import Setup

FRAMES = 120
ROUNDS = 5
SIZE = (640, 480)


@dataclass(frozen=True)
class Case:
    name: str
    path: Path
    bare: Callable[[], Iterable[object]]  # decodes the same frames, with no check


def run(setup: Setup) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        rows = [_row(case) for case in _cases(setup, Path(folder))]
    yield text_table(["640x480, CPU ms a frame", "Source", "Bare decoder", "Ratio"], rows, 2)


def _cases(setup: Setup, folder: Path) -> Iterator[Case]:
    colour = setup.frames(SIZE)
    flight = Flight(0, *SIZE)
    thermal = [flight.render(number / 30)[0] for number in range(len(colour))]
    yield _stills("JPEG files", folder / "jpeg" / "frame.jpg", colour)
    yield _stills("PNG files", folder / "png" / "frame.png", colour)
    yield _stills("16-bit LZW TIFF files", folder / "tiff" / "frame.tif", thermal)
    yield _stack(folder / "stack.npy", thermal)
    yield _video(folder / "video.mp4", colour)


def _repeated(frames: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [frames[number % len(frames)] for number in range(FRAMES)]


def _stills(name: str, pattern: Path, frames: Sequence[np.ndarray]) -> Case:
    """Files named like `pattern`. The bare decoder has their bytes in memory already."""
    pattern.parent.mkdir()
    files = [cv2.imencode(pattern.suffix, frame)[1] for frame in frames]
    files = _repeated(files)
    for number, data in enumerate(files):
        data.tofile(pattern.with_stem(str(number)))
    return Case(name, pattern.parent, bare=lambda: (cv2.imdecode(data, cv2.IMREAD_UNCHANGED) for data in files))


def _stack(path: Path, frames: Sequence[np.ndarray]) -> Case:
    np.save(path, _repeated(frames))
    return Case("16-bit .npy stack", path, bare=lambda: map(np.array, np.load(path, mmap_mode="r")))


def _video(path: Path, frames: Sequence[np.ndarray]) -> Case:
    writer = cv2.VideoWriter(str(path), fourcc=cv2.VideoWriter.fourcc(*"mp4v"), fps=30, frameSize=SIZE)
    for frame in _repeated(frames):
        writer.write(frame)
    writer.release()
    return Case("MPEG-4 video", path, bare=partial(_video_frames, path))


def _video_frames(path: Path) -> Iterator[np.ndarray]:
    video = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
    while video.grab():
        yield video.retrieve()[1]
    video.release()


def _row(case: Case) -> list[str | float]:
    source = open_source(case.path)
    ours = []
    bare = []
    for _ in range(ROUNDS):  # in turns, so that both meet the same machine
        ours.append(_cpu_ms(source.frames))
        bare.append(_cpu_ms(case.bare))
    return [case.name, median(ours), median(bare), median(ours) / median(bare)]


def _cpu_ms(read: Callable[[], Iterable[object]]) -> float:
    """The CPU time of all threads for each frame, so that reading ahead hides nothing."""
    start = time.process_time()
    count = sum(1 for _ in read())
    return 1000 * (time.process_time() - start) / count
