"""Where frames come from."""

import os
from collections.abc import Callable
from pathlib import Path

from underfoot.config.sections import RosConfig, SensorMode
from underfoot.errors import UnderfootError
from underfoot.images.reading import is_image, list_images
from underfoot.system.addresses import redacted

from .base import Frame, Source, SourceOptions
from .cameras.gstreamer import GStreamer
from .cameras.jetson import JetsonCsi
from .cameras.picamera import PiCamera
from .cameras.ros_topic import RosTopic
from .cameras.rtsp import Rtsp
from .cameras.thermal import THERMAL_CAMERAS
from .cameras.v4l2 import Webcam
from .files.recordings import is_recording, open_recording
from .files.stack import Stack
from .files.stills import Stills
from .files.video import Video
from .paced import Replay
from .simulated import Simulated

__all__ = ["SCHEMES", "Frame", "Source", "is_path", "open_source"]

# What opens `scheme:rest`.
SCHEMES: dict[str, Callable[[str, SourceOptions], Source]] = {
    "sim": Simulated,
    "picamera2": PiCamera,
    "jetson": JetsonCsi,
    "gst": GStreamer,
    "ros": RosTopic,
    "rtsp": lambda rest, options: Rtsp(f"rtsp:{rest}", options),
    "rtsps": lambda rest, options: Rtsp(f"rtsps:{rest}", options),
    "replay": lambda rest, options: Replay(_open_files(rest, options), options.fps),
    **{camera.scheme: camera for camera in THERMAL_CAMERAS},
}


def is_path(address: str) -> bool:
    scheme, colon, _ = address.partition(":")
    return not (colon and scheme.lower() in SCHEMES) and "://" not in address and not address.isdecimal()


def open_source(
    address: str | os.PathLike[str],
    band: int | None = None,
    size: tuple[int, int] | None = None,
    fps: float | None = None,
    fourcc: str | None = None,
    topic: str | None = None,
    ros: RosConfig | None = None,
    sensor_mode: SensorMode | None = None,
) -> Source:
    """A file or folder, a camera's number or device, or `scheme:` and what that scheme takes."""
    text = os.fspath(address)
    options = SourceOptions(
        size=size, fps=fps, band=band, fourcc=fourcc, topic=topic, ros=ros or RosConfig(), sensor_mode=sensor_mode
    )
    scheme, colon, rest = text.partition(":")
    if colon and scheme.lower() in SCHEMES:
        return SCHEMES[scheme.lower()](rest, options)
    if (text.isdecimal() or text.startswith("/dev/")) and not (os.path.isfile(text) or os.path.isdir(text)):
        return Webcam(text, options)
    return _open_files(text, options)


def _open_files(text: str, options: SourceOptions) -> Source:
    path = Path(os.path.expanduser(text))
    if not text or not (os.path.exists(path) or is_recording(path)):
        raise UnderfootError(
            f"{redacted(text)}: no such file or folder; give images, a video, a camera's number, "
            f"or an address that starts with {' '.join(scheme + ':' for scheme in SCHEMES)}"
        )
    source: Source
    if path.is_file() and path.suffix.lower() == ".npy":
        source = Stack(path, options.band)
    elif is_recording(path) and not (path.is_dir() and list_images(path)):
        source = open_recording(path, options.topic)
    else:
        source = Stills(path, options.band) if path.is_dir() or is_image(path) else Video(path)
    source.fps = options.fps or source.fps
    return source
