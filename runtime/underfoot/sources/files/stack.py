"""Consecutive frames in one .npy file."""

from collections.abc import Generator
from pathlib import Path

from underfoot.errors import FrameError
from underfoot.images.raw import as_frame, open_stack
from underfoot.sources.base import Frame, Source


class Stack(Source):
    live = False
    count: int

    def __init__(self, path: Path, band: int | None = None) -> None:
        self.name = str(path)
        self._path = path
        self._band = band
        try:
            stack = open_stack(path)
            as_frame(stack[0], band)  # what is wrong with one frame's type or bands is wrong with all
        except FrameError as error:
            raise FrameError(f"{path}: {error}") from None
        self.count = len(stack)

    def frames(self) -> Generator[Frame, None, None]:
        for number in range(self.count):
            yield self._read(number)

    def _read(self, number: int) -> Frame:
        try:
            # Mapped afresh each time, or every page read would stay in this process's memory.
            stack = open_stack(self._path)
            return Frame(as_frame(stack[number], self._band).copy(), number)
        except FrameError as error:
            return Frame(None, number, problem=f"{self.name}, frame {number}: {error}")
