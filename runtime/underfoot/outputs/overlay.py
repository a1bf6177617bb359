"""A video of the labels over their frames.

It is Motion JPEG, encoded by libjpeg-turbo and only packed by FFmpeg, whose own encoders take four times as long.
"""

from itertools import count
from pathlib import Path

import cv2

from underfoot.errors import OutputError
from underfoot.report import Report
from underfoot.system.files import check_space
from underfoot.system.names import opencv_name

from .base import RunInfo
from .drawing import Overlay
from .run_folder import OVERLAY, run_folder

JPEG_QUALITY = 60


class OverlayVideo:
    def __init__(self, run: RunInfo) -> None:
        self._run = run
        self._folder = run_folder(run)
        self._overlay: Overlay | None = None
        self._encoding = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
        self._video = cv2.VideoWriter()

    def write(self, report: Report) -> None:
        if self._overlay is None and report.pixels is not None:  # the first frame sets the video's size
            self._overlay = self._open(report.pixels.shape)
        if self._overlay:
            check_space(self._folder.path)  # OpenCV does not report a failed write
            _, jpeg = cv2.imencode(".jpg", self._overlay.draw(report), self._encoding)
            self._video.write(jpeg.reshape(1, -1))

    def close(self) -> None:
        self._video.release()

    def _open(self, shape: tuple[int, ...]) -> Overlay:
        self._folder.claim()
        check_space(self._folder.path)
        overlay = Overlay(self._run.classes, shape, caption="SIMULATED" if self._run.simulated else "")
        path = _unused(self._folder.path / OVERLAY)
        with opencv_name(path) as name:
            self._video.open(
                name,
                apiPreference=cv2.CAP_FFMPEG,
                fourcc=cv2.VideoWriter.fourcc(*"MJPG"),
                fps=round(self._run.fps, 2),
                frameSize=overlay.size,
                params=[cv2.VIDEOWRITER_PROP_RAW_VIDEO, 1],
            )
        if not self._video.isOpened():
            raise OutputError(f"{path}: cannot write the video; check the folder's permissions, or pass --no-overlay")
        return overlay


def _unused(first: Path) -> Path:
    """A video cannot be added to, so after a restart it goes on in overlay.1.mkv."""
    names = (first.with_suffix(f".{number}{first.suffix}") if number else first for number in count())
    return next(path for path in names if not path.exists())
