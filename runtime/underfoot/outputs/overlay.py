"""A video of the labels over their frames."""

from collections.abc import Sequence

import cv2

from underfoot.classes import TerrainClass
from underfoot.errors import UnderfootError
from underfoot.report import Report
from underfoot.system.files import check_space
from underfoot.system.names import opencv_name

from .drawing import Overlay
from .run_folder import OVERLAY, RunFolder


class OverlayVideo:
    reads_only = True

    def __init__(self, folder: RunFolder, classes: Sequence[TerrainClass], fps: float, caption: str = "") -> None:
        self._folder, self._path = folder, folder.path / OVERLAY
        self._classes, self._fps, self._caption = classes, fps, caption
        self._open: tuple[cv2.VideoWriter, Overlay] | None = None

    def write(self, report: Report) -> None:
        if self._open is None and report.pixels is None:
            return  # the first frame sets the video's size
        self._folder.claim()
        check_space(self._path.parent)  # OpenCV does not report a failed write
        if self._open is None:
            assert report.pixels is not None
            overlay = Overlay(self._classes, report.pixels.shape, self._caption)
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            with opencv_name(self._path) as name:
                video = cv2.VideoWriter(name, cv2.CAP_FFMPEG, codec, round(self._fps, 2), overlay.size)
            if not video.isOpened():
                raise UnderfootError(
                    f"{self._path}: cannot write the video; check the folder's permissions, or pass --no-overlay"
                )
            self._open = video, overlay
        self._open[0].write(self._open[1].draw(report))

    def close(self) -> None:
        if self._open:
            self._open[0].release()
