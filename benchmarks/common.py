"""What every benchmark needs: frames, peers and a fair race."""

import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from underfoot import Labeler
from underfoot.images.reading import list_images, read_frame
from underfoot.sim import Drive
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.opening import open_dataset
from underfoot_export.scoring.tally import Tally
from underfoot_tools.profiling.timings import timings

Label = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Setup:
    data: Path | None  # holds ycor/, and may hold naip-nir/ and thermal-drive/
    peers: Path | None  # holds networks as .onnx, and peer.py, whose class Peer wraps one as a function of a frame
    opencv_python: Path | None  # an interpreter with OpenCV 3.4.2, the last to include SURF
    plot: Path
    seconds: float
    base: Path | None

    def folder(self, name: str) -> Path | None:
        return self.data / name if self.data and (self.data / name).is_dir() else None

    def dataset(self, name: str, classes: str = "classes.csv") -> Dataset | None:
        folder = self.folder(name)
        return open_dataset(folder, ["valid"], Path(classes)) if folder else None

    def peer(self, name: str) -> Label | None:
        if not self.peers or not (self.peers / f"{name}.onnx").is_file():
            return None
        peer: Label = runpy.run_path(str(self.peers / "peer.py"))["Peer"](self.peers / f"{name}.onnx")
        return peer

    @cached_property
    def _frames(self) -> list[np.ndarray]:
        if folder := self.folder("ycor/valid/images"):
            return [read_frame(path) for path in list_images(folder)[:30]]
        return [Drive(seed, 1024, 544).render(0)[0] for seed in range(30)]

    def frames(self, size: tuple[int, int] = (640, 480)) -> list[np.ndarray]:
        return [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in self._frames]


def race(runners: Sequence[Callable[[Any], Any]], inputs: Sequence[Any], rounds: int = 5) -> list[float]:
    """Median milliseconds for each."""
    return [float(ms) for ms in np.median(timings(runners, inputs, rounds), 1)]


def labels_of(labeler: Labeler) -> Label:
    return lambda frame: labeler(frame).labels


def scores_of(label: Label, dataset: Dataset, frames: Sequence[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    tally = Tally(dataset.table.classes)
    for frame, truth in frames:
        tally.add(truth, label(frame))
    return tally.scores()


def to_grey(frame: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
