"""The frames of a drive that are most worth labelling."""

import logging
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tqdm import tqdm

from underfoot import Labeler, Mounting, Result, UnderfootError
from underfoot.errors import FrameError, SetupError
from underfoot.frames import checked
from underfoot.images.drawing import viewable
from underfoot.images.labelme import Shape, guessed_shapes, write_for_labelling
from underfoot.loop.blindness import blindness
from underfoot.model.extract.resize import resized
from underfoot.model.shipped import DEFAULT_MODELS
from underfoot.sources import Source
from underfoot.system.names import printable

from .formats.cvat import write_cvat

log = logging.getLogger(__name__)

NEIGHBOURS = 7  # frames to each side that a frame's sharpness is set against
CVAT = "for-cvat.zip"


@dataclass(frozen=True)
class Looks:
    """Of every usable frame."""

    indices: np.ndarray
    appearance: np.ndarray  # a row each; frames that lie far apart look different
    sharpness: np.ndarray
    doubt: np.ndarray  # the model's, from 0 to 1


class Picker:
    def __init__(self, source: Source, mounting: Mounting, labeler: Labeler | None) -> None:
        """With no `labeler`, a shipped model that takes the frames guesses, if there is one."""
        if source.live:
            raise UnderfootError(f"{source.name}: expected a video, images or a recording; record it first, with --raw")
        self._source, self._mounting, self._labeler = source, mounting, labeler
        self._named = labeler is not None

    def pick(self, count: int, folder: Path) -> list[Path]:
        looks = self._looks()
        wanted = set(looks.indices[most_useful(looks, count, in_sequence=not self._source.stills)].tolist())
        guesses: dict[Path, list[Shape]] = {}
        for index, name, pixels in self._frames("Writing"):
            if index in wanted:
                path, result = folder / f"{name}.png", self._guess(pixels)
                names = self._labeler.classes if self._labeler else []
                guesses[path] = guessed_shapes(result.labels, names, pixels.shape[1::-1]) if result else []
                write_for_labelling(path, pixels, None, guesses[path])
                if len(guesses) == len(wanted):
                    break
        write_cvat(folder / CVAT, guesses, self._labeler.spec.classes if self._labeler else ())
        return list(guesses)

    def _frames(self, activity: str) -> Iterator[tuple[int, str, np.ndarray]]:
        # With the drive's name, so that several drives can share a folder.
        drive = "" if self._source.stills else Path(self._source.name.partition(" /")[0]).stem + "-"
        with closing(self._source.frames()) as frames:
            for index, frame in enumerate(tqdm(frames, activity, self._source.count, unit=" frames", mininterval=1)):
                if frame.pixels is not None:
                    yield (
                        index,
                        printable(drive + (frame.name or f"{frame.number:06d}")),  # labelling tools take only UTF-8
                        self._mounting.upright(checked(frame.pixels)),
                    )

    def _guess(self, pixels: np.ndarray) -> Result | None:
        if not self._named:
            self._named = True
            for name in DEFAULT_MODELS.values():
                with suppress(SetupError):
                    labeler = Labeler(name, input=self._source.kind)
                    labeler.intake(pixels)
                    self._labeler = self._labeler or labeler
            if not self._labeler:
                log.info("No shipped model takes these frames, so they come with no guesses; --model names your own.")
        return self._mounting.masked(self._labeler(pixels)) if self._labeler else None

    def _looks(self) -> Looks:
        rows = []
        for index, _, pixels in self._frames("Looking"):
            picture = np.atleast_3d(viewable(pixels))
            if blindness(resized(picture, 1, 64, 32)):
                continue
            grey, result = resized(picture, 1, 320, 240)[0], self._guess(pixels)
            # Motion blurs one direction only.
            curves = [cv2.meanStdDev(cv2.Sobel(grey, cv2.CV_16S, *order))[1][0, 0] for order in ((2, 0), (0, 2))]
            sharpness = min(curves) / (cv2.meanStdDev(grey)[1][0, 0] + 1)
            parts = [resized(picture, picture.shape[2], 16, 4).ravel() / np.float32(255)]
            doubt = 0.0
            if result:
                parts.append(
                    cv2.resize(np.ascontiguousarray(result.memberships), (4, 4), interpolation=cv2.INTER_AREA).ravel()
                    / 4
                )
                known = result.labels[::8, ::8] != 255
                doubt = 1 - float(result.confidence[::8, ::8][known].sum()) / 255 / max(known.sum(), 1)
            rows.append((index, np.concatenate(parts), sharpness, doubt))
        if not rows:
            raise FrameError(f"{self._source.name}: expected frames that show something, found none; check the footage")
        depth = max(len(row[1]) for row in rows)  # a folder may mix grey with colour
        return Looks(*map(np.array, zip(*((i, np.resize(a, depth), s, d) for i, a, s, d in rows), strict=True)))


def most_useful(looks: Looks, count: int, in_sequence: bool) -> list[int]:
    """One by one, the frame least like those chosen, weighed by its sharpness and by the model's doubt."""
    usual = np.median(looks.sharpness)
    if in_sequence:  # texture differs from place to place, so a frame is blurred only beside its neighbours
        windows = sliding_window_view(np.pad(looks.sharpness, NEIGHBOURS, "reflect"), 2 * NEIGHBOURS + 1)
        usual = np.maximum(np.quantile(windows, 0.8, 1), 0.5 * usual)
    worth = np.minimum(looks.sharpness / (usual + 1e-9), 1) ** 4 * (0.7 + looks.doubt)
    novelty, chosen = np.full(len(worth), np.inf), [int(worth.argmax())]
    while len(chosen) < count:
        novelty = np.minimum(novelty, np.linalg.norm(looks.appearance - looks.appearance[chosen[-1]], axis=1))
        if not (merit := novelty * worth).any():  # the rest repeat those chosen
            break
        chosen.append(int(merit.argmax()))
    return chosen
