"""An image, or a folder of them."""

import os
from collections import Counter
from collections.abc import Generator
from pathlib import Path

from underfoot.errors import FrameError, UnderfootError
from underfoot.images.reading import SUFFIXES, image_names, read_frame
from underfoot.sources.base import Frame, Source
from underfoot.system.prefetch import prefetched


class Stills(Source):
    live = False
    stills = True
    compressed = True
    fps = 10.0

    def __init__(self, path: Path, band: int | None = None) -> None:
        self.name = str(path)
        self._band = band
        if path.is_dir():
            self._folder = path
            self._files = image_names(path)
        else:
            self._folder = path.parent
            self._files = [path.name]
        if not self._files:
            raise _no_images(path)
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
