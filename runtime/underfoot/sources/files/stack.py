"""Consecutive frames in one .npy or TIFF file."""

from collections.abc import Generator
from pathlib import Path

from underfoot.errors import FrameError
from underfoot.images.reading import naming
from underfoot.images.stacks import opened_stack
from underfoot.sources.base import Frame, Source


class Stack(Source):
    live = False
    count: int

    def __init__(self, path: Path, band: int | None = None) -> None:
        self.name = str(path)
        self._path = path
        self._band = band
        with naming(path), opened_stack(path, band) as frames:
            frames[0]()  # what is wrong with one frame's type or bands is wrong with all
            self.count = len(frames)

    def frames(self) -> Generator[Frame, None, None]:
        with naming(self._path), opened_stack(self._path, self._band) as frames:
            for number, read in enumerate(frames):
                try:
                    yield Frame(read(), number)
                except FrameError as error:
                    yield Frame(None, number, problem=f"{self.name}, frame {number}: {error}")
