"""A video file."""

from collections.abc import Generator
from pathlib import Path

import cv2

from underfoot.errors import FrameError, UnderfootError
from underfoot.frames import check_size
from underfoot.sources.base import Frame, Source
from underfoot.system.names import opencv_name

MOST_BAD_FRAMES = 300  # in a row, before the rest of the file counts as missing
MOST_FPS = 1000


class Video(Source):
    live = False
    compressed = True

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path
        video = self._open()
        self.size = int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT))
        fps = video.get(cv2.CAP_PROP_FPS)
        count = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
        video.release()
        try:
            check_size(*self.size)
        except FrameError as error:
            raise UnderfootError(f"{path}: {error}") from None
        self.fps = fps if 0 < fps <= MOST_FPS else Source.fps
        self.count = count if count > 0 else None

    def _open(self) -> cv2.VideoCapture:
        with opencv_name(self._path) as name:
            video = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
        if not video.isOpened():
            raise UnderfootError(
                f"{self.name}: expected a video or an image, found a truncated file or another format; copy it again"
            )
        return video

    def frames(self) -> Generator[Frame, None, None]:
        video = self._open()
        number = 0
        failures = 0
        seconds = 0.0
        try:
            while failures <= MOST_BAD_FRAMES:
                ok, pixels = video.read()
                if not ok:  # the end, unless a later frame decodes
                    failures += 1
                    continue
                for bad in range(number, number + failures):
                    yield Frame(None, bad, problem=f"{self.name}: frame {bad} is damaged")
                number += failures
                failures = 0
                seconds = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
                yield Frame(pixels, number, position=seconds)
                number += 1
        finally:
            video.release()
        self._check_whole(number, last_position=seconds)

    def _check_whole(self, found: int, last_position: float) -> None:
        # Some containers only estimate their count from their length, and a variable rate then falls short of it.
        reached = max(found, last_position * self.fps + 1)
        if not found or reached < 0.98 * (self.count or 0) - 2:
            raise UnderfootError(
                f"{self.name}: expected {self.count or 'some'} frames, found {found}; the video is truncated, "
                "so copy it again"
            )
