"""The frames of a drive that are most worth labelling."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from underfoot import Labeler, Mounting, Result
from underfoot.classes import UNKNOWN
from underfoot.errors import FrameError, SetupError
from underfoot.images.drawing import viewable
from underfoot.images.labelme import Shape, guessed_shapes, write_for_labelling
from underfoot.model.extract.resize import resized
from underfoot.model.shipped import DEFAULT_MODELS
from underfoot.sources import Source

from .footage import shows_nothing, upright_frames
from .formats.cvat import write_cvat

log = logging.getLogger(__name__)

NEIGHBOURS = 7  # frames to each side that a frame's sharpness is set against
CVAT = "for-cvat.zip"


@dataclass(frozen=True, kw_only=True)
class Look:
    """What decides whether one usable frame is picked."""

    index: int
    appearance: np.ndarray  # frames whose rows lie far apart look different
    sharpness: float
    doubt: float  # the model's, from 0 to 1


class Picker:
    def __init__(self, source: Source, mounting: Mounting, labeler: Labeler | None) -> None:
        """With no `labeler`, a shipped model that takes the frames guesses, if there is one."""
        self._source = source
        self._mounting = mounting
        self._labeler = labeler
        self._labeler_is_settled = labeler is not None

    def pick(self, count: int, folder: Path, *, with_guesses: bool = True) -> list[Path]:
        """Write up to `count` frames, and give their paths."""
        looks = self._looks()
        wanted = {looks[place].index for place in most_useful(looks, count, in_sequence=not self._source.stills)}
        classes = self._labeler.spec.classes if self._labeler else ()
        names = [entry.name for entry in classes]
        guesses: dict[Path, list[Shape]] = {}
        for index, name, pixels in upright_frames(self._source, self._mounting, "Writing"):
            if index not in wanted:
                continue
            path = folder / f"{name}.png"
            result = self._guess(pixels) if with_guesses else None
            height, width = pixels.shape[:2]
            guesses[path] = guessed_shapes(result.labels, names, (width, height)) if result else []
            write_for_labelling(path, pixels, span=None, shapes=guesses[path])
            if len(guesses) == len(wanted):
                break
        write_cvat(folder / CVAT, guesses, classes)
        return list(guesses)

    def _guess(self, pixels: np.ndarray) -> Result | None:
        if not self._labeler_is_settled:
            self._labeler = self._shipped_labeler(pixels)
            self._labeler_is_settled = True
        return self._mounting.masked(self._labeler(pixels)) if self._labeler else None

    def _shipped_labeler(self, pixels: np.ndarray) -> Labeler | None:
        """The first shipped model that takes such frames."""
        for name in DEFAULT_MODELS.values():
            with suppress(SetupError):
                labeler = Labeler(name, input=self._source.kind)
                labeler.intake(pixels)
                return labeler
        log.info("No shipped model takes these frames, so they come with no guesses; --model names your own.")
        return None

    def _looks(self) -> list[Look]:
        looks = []
        for index, _, pixels in upright_frames(self._source, self._mounting, "Looking"):
            picture = np.atleast_3d(viewable(pixels))
            if shows_nothing(picture):
                continue
            result = self._guess(pixels)
            appearance = _appearance(picture, result)
            doubt = _doubt(result) if result else 0.0
            looks.append(Look(index=index, appearance=appearance, sharpness=_sharpness(picture), doubt=doubt))
        if not looks:
            raise FrameError(f"{self._source.name}: expected frames that show something, found none; check the footage")
        return looks


def _appearance(picture: np.ndarray, result: Result | None) -> np.ndarray:
    """A row of the picture's coarse colours, and of the model's coarse memberships."""
    colours = resized(picture, planes=picture.shape[2], width=16, height=4).ravel() / np.float32(255)
    if result is None:
        return colours
    memberships = cv2.resize(np.ascontiguousarray(result.memberships), (4, 4), interpolation=cv2.INTER_AREA)
    return np.concatenate([colours, memberships.ravel() / 4])


def _sharpness(picture: np.ndarray) -> float:
    """The detail in the direction that has less, since motion blurs only one, as a share of the contrast."""
    (grey,) = resized(picture, planes=1, width=320, height=240)
    across = _deviation(cv2.Sobel(grey, cv2.CV_16S, dx=2, dy=0))
    down = _deviation(cv2.Sobel(grey, cv2.CV_16S, dx=0, dy=2))
    return min(across, down) / (_deviation(grey) + 1)


def _deviation(plane: np.ndarray) -> float:
    _, deviation = cv2.meanStdDev(plane)
    return float(deviation.item())


def _doubt(result: Result) -> float:
    known = result.labels[::8, ::8] != UNKNOWN
    return 1 - float(result.confidence[::8, ::8][known].sum()) / 255 / max(known.sum(), 1)


def most_useful(looks: list[Look], count: int, in_sequence: bool) -> list[int]:
    """The places of those to pick: one by one, the least like those chosen, weighed by sharpness and doubt."""
    depth = max(len(look.appearance) for look in looks)  # a folder may mix grey with colour
    appearance = np.array([np.resize(look.appearance, depth) for look in looks])
    sharpness = np.array([look.sharpness for look in looks])
    doubt = np.array([look.doubt for look in looks])
    usual = np.median(sharpness)
    if in_sequence:  # texture differs from place to place, so a frame is blurred only beside its neighbours
        windows = sliding_window_view(np.pad(sharpness, NEIGHBOURS, "reflect"), 2 * NEIGHBOURS + 1)
        usual = np.maximum(np.quantile(windows, 0.8, 1), 0.5 * usual)
    worth = np.minimum(sharpness / (usual + 1e-9), 1) ** 4 * (0.7 + doubt)
    novelty = np.full(len(looks), np.inf)
    chosen = [int(worth.argmax())]
    while len(chosen) < count:
        novelty = np.minimum(novelty, np.linalg.norm(appearance - appearance[chosen[-1]], axis=1))
        merit = novelty * worth
        if not merit.any():  # the rest repeat those chosen
            break
        chosen.append(int(merit.argmax()))
    return chosen
