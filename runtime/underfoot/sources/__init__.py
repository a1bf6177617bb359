"""Where frames come from."""

import os
from pathlib import Path

from ..errors import UnderfootError
from ..images import is_image
from .base import Frame, SensorError, Source
from .simulated import Simulated
from .stack import Stack
from .stills import Stills
from .v4l2 import Webcam
from .video import Video

__all__ = ["Frame", "SensorError", "Source", "open_source"]


def open_source(address: str | os.PathLike[str], band: int | None = None) -> Source:
    """An image, a folder, a video, a .npy stack, a camera's number or device, or `sim:`."""
    text = os.fspath(address)
    path = Path(text).expanduser()
    if text.startswith("sim:"):
        return Simulated(text.removeprefix("sim:"))
    if text.startswith("/dev/") and not path.is_file() and not path.is_dir():
        return Webcam(text)
    if text.isdecimal() and not path.exists():
        return Webcam(f"/dev/video{text}")
    if not text or not path.exists():
        raise UnderfootError(
            f"{text}: no such file or folder; give an image, a folder, a video, a camera's number or sim:"
        )
    if path.is_file() and path.suffix.lower() == ".npy":
        return Stack(path, band)
    return Stills(path, band) if path.is_dir() or is_image(path) else Video(path)
