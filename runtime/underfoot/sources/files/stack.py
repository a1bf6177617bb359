"""Consecutive frames in one .npy file."""

from collections.abc import Generator
from pathlib import Path

from underfoot.errors import FrameError
from underfoot.images.raw import as_frame, open_stack
from underfoot.sources.base import Frame, Source


class Stack(Source):
    live = False

    def __init__(self, path: Path, band: int | None = None) -> None:
        self.name, self._path, self._band = str(path), path, band
        try:
            stack = open_stack(path)
            as_frame(stack[0], band)
        except FrameError as error:
            raise FrameError(f"{path}: {error}") from None
        self.count = len(stack)

    def frames(self) -> Generator[Frame, None, None]:
        for number in range(self.count or 0):
            try:  # mapped afresh each time, or every page read would stay in this process's memory
                yield Frame(as_frame(open_stack(self._path)[number], self._band).copy(), number)
            except FrameError as error:
                yield Frame(None, number, problem=f"{self.name}, frame {number}: {error}")
