"""Finding the source that an address names."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from underfoot.camera.mounting import Mounting
from underfoot.config.sections import RosConfig, SensorMode, SourceConfig
from underfoot.config.settings import Settings
from underfoot.errors import UnderfootError
from underfoot.images.reading import is_image
from underfoot.images.stacks import TIFF_MAGICS, magic_of
from underfoot.limits import Kind
from underfoot.system.address import Address
from underfoot.system.redaction import redacted

from .base import Source
from .black_hot import BlackHot
from .cameras.base import Camera
from .files.recordings import Recording, is_recording, open_recording
from .files.stack import Stack
from .files.stills import Stills
from .paced import Paced

# The `Camera` that opens each `scheme:`. They are named, so that only the one in use is imported.
CAMERAS = {
    "sim": "underfoot.sources.cameras.simulated:Simulated",
    "picamera2": "underfoot.sources.cameras.picamera:PiCamera",
    "jetson": "underfoot.sources.cameras.jetson:JetsonCsi",
    "gst": "underfoot.sources.cameras.gstreamer:GStreamer",
    "ros": "underfoot.sources.cameras.ros_topic:RosTopic",
    "rtsp": "underfoot.sources.cameras.rtsp:Rtsp",
    "rtsps": "underfoot.sources.cameras.rtsp:Rtsp",
    "lepton": "underfoot.sources.cameras.thermal:Lepton",
    "boson": "underfoot.sources.cameras.thermal:Boson",
    "p2pro": "underfoot.sources.cameras.thermal:P2Pro",
}
_WEBCAM = "underfoot.sources.cameras.v4l2:Webcam"  # a number or a device needs no scheme
_STEERED = {  # the scenes of `sim:` with a vehicle to steer, each of which may have a seed
    "course": "underfoot.sources.cameras.simulated:SimulatedCourse",
    "flight:down": "underfoot.sources.cameras.simulated:SimulatedDescent",
}
SCHEMES = (*CAMERAS, "replay")


@dataclass(frozen=True)
class Picture:
    """What a source's frames will be like, as far as is known without opening it."""

    size: tuple[int, int]
    kind: Kind | None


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
    settings = SourceConfig(
        address=os.fspath(address), size=size, fps=fps, fourcc=fourcc, sensor_mode=sensor_mode, band=band, topic=topic
    )
    return source_from(Settings(source=settings, ros=ros or RosConfig()))


def source_from(config: Settings) -> Source:
    """The source that a config describes. A camera's device is not touched until its frames are read."""
    source = _named_source(config)
    origin = source.unwrapped()
    was_turned = isinstance(origin, Recording) and origin.run.settings.get("source.black_hot")
    return BlackHot(source) if config.source.black_hot and not was_turned else source


def _named_source(config: Settings) -> Source:
    settings = config.source
    address = Address.parse(settings.address)
    if address.scheme == "replay":
        return Paced(_open_files(address.rest, config), settings.fps)
    camera = _camera_class(address)
    if camera is None:
        return _open_files(address.text, config)
    if address.scheme == "ros":  # the one camera with a table of its own in the config
        return camera(address, settings, config.ros)
    return camera(address, settings)


def expected_picture(settings: SourceConfig, mounting: Mounting) -> Picture:
    """What this source will give, for trying a model where neither the camera nor its driver is present."""
    address = Address.parse(settings.address)
    camera = _camera_class(address) or Camera
    return Picture(size=camera.picture_size(address, settings, mounting), kind=camera.picture_kind(address))


def _camera_class(address: Address) -> Any:
    """A subclass of `Camera`, or None for files."""
    if address.scheme == "sim" and (scene := re.sub(r":[0-9]{1,9}\Z", "", address.rest)) in _STEERED:
        return resolve_name(_STEERED[scene])
    if address.scheme in CAMERAS:
        return resolve_name(CAMERAS[address.scheme])
    if address.is_device and not (os.path.isfile(address.text) or os.path.isdir(address.text)):
        return resolve_name(_WEBCAM)
    return None


def _open_files(text: str, config: Settings) -> Source:
    path = Path(os.path.expanduser(text))
    if not text or not (os.path.exists(path) or is_recording(path)):
        raise UnderfootError(
            f"{redacted(text)}: no such file or folder; give images, a video, a camera's number, "
            f"or an address that starts with {' '.join(scheme + ':' for scheme in SCHEMES)}"
        )
    source = _source_for(path, config)
    source.fps = config.source.fps or source.fps
    return source


def _source_for(path: Path, config: Settings) -> Source:
    band = config.source.band
    if is_recording(path):
        return open_recording(path, config)
    if path.is_file() and (path.suffix.lower() == ".npy" or magic_of(path) in TIFF_MAGICS):
        stack = Stack(path, band)
        if stack.count > 1 or path.suffix.lower() == ".npy":
            return stack
    if path.is_dir() or is_image(path):
        return Stills(path, band)
    from .files.video import Video  # FFmpeg takes time and memory to load

    return Video(path)
