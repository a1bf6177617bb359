"""What every benchmark needs: frames, rivals and a fair race."""

import logging
import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from underfoot import Labeler
from underfoot.images.reading import list_images, read_frame
from underfoot.model.shipped import is_shipped
from underfoot.sim import Drive
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.opening import open_dataset
from underfoot_export.scoring.tally import Tally
from underfoot_tools.profiling.timings import timings

from .network import Network
from .openvino_session import OpenVinoSession

Label = Callable[[np.ndarray], np.ndarray]
Pair = tuple[np.ndarray, np.ndarray]  # a frame, and its true labels
TIMED_FRAMES = 30


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The flags of `python -m benchmarks`."""

    data: Path | None = None  # may hold ycor/, naip-nir/, thermal-drive/ and elsewhere/
    networks: tuple[Path, ...] = ()  # ONNX segmentation networks, as network.py describes them
    peers: Path | None = None  # holds networks, and peer.py, whose class Peer wraps one as a function of a frame
    opencv_python: Path | None = None  # an interpreter with OpenCV 3.4.2, the last to include SURF
    plot: Path = Path("build/accuracy-time.png")
    seconds: float = 600.0
    descents: int = 50
    base: Path | None = None

    def folder(self, name: str) -> Path | None:
        """A folder of the data. If it is missing, the user is told so, once."""
        if self.data and (self.data / name).is_dir():
            return self.data / name
        _say_once(f"No --data (DATA for `make bench`) holds {name}/, so its figures are left out.")
        return None

    def dataset(self, name: str, classes: str = "classes.csv") -> Dataset | None:
        """The valid split of one of the data's folders."""
        folder = self.folder(name)
        return open_dataset(folder, ["valid"], Path(classes)) if folder else None

    def rivals(self, peers: Sequence[str], *, classes: Sequence[str] | None = None) -> dict[str, Label]:
        """These peers, as far as they are there, and every network. With `classes`, a network's labels index them."""
        found: dict[str, Label] = {}
        for name, (_, rival) in self._rivals(peers).items():
            translates = classes and isinstance(rival, Network)
            found[name] = _translated(rival, rival.dataset_labels(classes)) if translates else rival
        return found

    def rivals_on_openvino(self, peers: Sequence[str]) -> dict[str, Label]:
        """The same rivals on the other runtime, if it is installed."""
        rivals = self._rivals(peers)
        if rivals and not find_spec("openvino"):
            _say_once("OpenVINO is not installed, so the rivals run on onnxruntime alone.")
            return {}
        for path, rival in rivals.values():
            rival.session = OpenVinoSession(path)
        return {f"{name}, OpenVINO": rival for name, (_, rival) in rivals.items()}

    def _rivals(self, peers: Sequence[str]) -> dict[str, tuple[Path, Any]]:
        found = {}
        for name in peers:
            if self.peers and (path := self.peers / f"{name}.onnx").is_file():
                found[name] = path, runpy.run_path(str(self.peers / "peer.py"))["Peer"](path)
        for path in self.networks:
            name = str(path) if path.stem in found or is_shipped(path.stem) else path.stem
            found[name] = path, Network(path)
        return found

    def frames(self, size: tuple[int, int] = (640, 480)) -> list[np.ndarray]:
        """Frames to time: real ones if there is data, and else simulated ones."""
        return [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in self._frames]

    @cached_property
    def _frames(self) -> list[np.ndarray]:
        if self.data and (self.data / "ycor").is_dir():
            return [read_frame(path) for path in list_images(self.data / "ycor/valid/images")[:TIMED_FRAMES]]
        _say_once("No --data (DATA for `make bench`) holds ycor/, so the frames are simulated.")
        return [Drive(seed, 1024, 544).render(0)[0] for seed in range(TIMED_FRAMES)]


@cache
def _say_once(text: str) -> None:
    logging.getLogger(__name__).warning(text)


def _translated(label: Label, table: np.ndarray) -> Label:
    return lambda frame: cv2.LUT(label(frame), table)


def race(runners: Sequence[Callable[[Any], Any]], inputs: Sequence[Any], rounds: int = 5) -> list[float]:
    """The median milliseconds of each runner."""
    return [float(ms) for ms in np.median(timings(runners, inputs, rounds), axis=1)]


def labels_of(labeler: Labeler) -> Label:
    return lambda frame: labeler(frame).labels


def scores_of(label: Label, dataset: Dataset, frames: Sequence[Pair]) -> dict[str, float]:
    tally = Tally(dataset.table.classes)
    for frame, truth in frames:
        tally.add(truth, label(frame))
    return tally.scores()


def to_grey(frame: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
