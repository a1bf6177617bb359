"""The frames that the page offers: some of the footage, and all that already have strokes."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from underfoot.errors import FrameError
from underfoot.images.drawing import viewable
from underfoot.images.labelme import RAW
from underfoot.system.files import check_space
from underfoot_export.data.footage import shows_nothing

MOST_FRAMES = 240  # of the footage, evenly spaced


class Reel:
    """The frames wait on disk."""

    def __init__(self, footage: Iterable[tuple[str, np.ndarray]], folder: Path) -> None:
        self._folder = folder
        self._made = 0
        self._paths: dict[str, Path] = {}
        step = 1
        for count, (name, pixels) in enumerate(_without_blind(footage)):
            if count % step == 0:
                self.put(name, pixels)
            if len(self._paths) > MOST_FRAMES:  # a source need not know its length
                for dropped in self.names[1::2]:
                    self._paths.pop(dropped).unlink()
                step *= 2

    @property
    def names(self) -> list[str]:
        return list(self._paths)

    def put(self, name: str, pixels: np.ndarray) -> None:
        """Add a frame, or replace the one of that name."""
        check_space(self._folder)
        self._made += 1
        self._paths[name] = self._folder / f"{self._made}.npy"
        np.save(self._paths[name], pixels)

    def pixels(self, name: str) -> np.ndarray:
        pixels: np.ndarray = np.load(self._paths[name])
        return pixels


def _without_blind(footage: Iterable[tuple[str, np.ndarray]]) -> Iterator[tuple[str, np.ndarray]]:
    found = False
    for name, pixels in footage:
        if not shows_nothing(viewable(pixels)):
            found = True
            yield name, pixels
    if not found:
        raise FrameError("expected frames that show something, found none; check the footage")


def with_counts(address: str) -> str:
    """The source itself, or the raw counts of a folder whose thermal frames were saved for labelling."""
    raw = Path(address) / RAW
    return str(raw) if raw.is_dir() else address
