"""An image, or a folder of them."""

import logging
import os
from collections import Counter
from collections.abc import Generator
from pathlib import Path

from underfoot.errors import FrameError, UnderfootError
from underfoot.images.reading import SUFFIXES, read_frame, sorted_out
from underfoot.sources.base import Frame, Source
from underfoot.system.prefetch import prefetched

log = logging.getLogger(__name__)


class Stills(Source):
    live = False
    stills = True
    compressed = True
    fps = 10.0

    def __init__(self, path: Path, band: int | None = None) -> None:
        self.name = str(path)
        self._band = band
        self._folder = path if path.is_dir() else path.parent
        self._files, others = sorted_out(path) if path.is_dir() else ([path.name], [])
        if not self._files:
            raise _no_images(path)
        if others:
            log.warning("%s: left out %d that are no known pictures (%s).", path, len(others), ", ".join(others[:5]))
        self.count = len(self._files)
        self._stems = Counter(_stem(file).casefold() for file in self._files)

    def frames(self) -> Generator[Frame, None, None]:
        yield from prefetched(self._read, range(len(self._files)))

    def _read(self, number: int) -> Frame:
        file = self._files[number]
        stem = _stem(file)
        name = stem if self._stems[stem.casefold()] == 1 else file  # a.jpg and a.png must not share their outputs
        try:
            return Frame(read_frame(self._folder / file, self._band), number, name=name)
        except FrameError as error:
            return Frame(None, number, name=name, problem=str(error))


def _stem(file: str) -> str:
    return os.path.splitext(file)[0]


def _no_images(folder: Path) -> UnderfootError:
    likely = [inner for inner in (folder / "images", *sorted(folder.glob("*/images"))) if inner.is_dir()]
    remedy = f"did you mean {likely[0]}?" if likely else "name the folder that holds the frames"
    return UnderfootError(f"{folder}: expected images ({' '.join(SUFFIXES)}), found none; {remedy}")
