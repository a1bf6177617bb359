"""ROS 2 types and their bytes."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from underfoot.errors import FrameError
from underfoot.frames import check_size
from underfoot.images.reading import decode_frame

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
TYPES: Any = get_typestore(Stores.ROS2_JAZZY)
TYPES.register(
    get_types_from_msg("uint16 class_id\nstring class_name", "vision_msgs/msg/VisionClass")
    | get_types_from_msg(
        "std_msgs/Header header\nvision_msgs/VisionClass[] class_map\nfloat32 threshold", "vision_msgs/msg/LabelInfo"
    )
)
_WRITTEN = {
    ("uint8", 1): "mono8",
    ("uint8", 3): "bgr8",
    ("uint8", 4): "bgra8",
    ("uint16", 1): "mono16",
    ("float32", 1): "32FC1",
}
# Each encoding's sample size, channels, and conversion to BGR. OpenCV names a mosaic by its second row.
_READ: dict[str, tuple[int, int, int | None]] = {
    **dict.fromkeys(("mono8", "8uc1"), (1, 1, None)),
    **dict.fromkeys(("mono16", "16uc1"), (2, 1, None)),
    **dict.fromkeys(("bgr8", "8uc3"), (1, 3, None)),
    "bgra8": (1, 4, None),
    "rgb8": (1, 3, cv2.COLOR_RGB2BGR),
    "rgba8": (1, 4, cv2.COLOR_RGBA2BGR),
    **dict.fromkeys(("yuv422", "uyvy"), (1, 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (1, 2, cv2.COLOR_YUV2BGR_YUY2)),
    "bayer_rggb8": (1, 1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": (1, 1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": (1, 1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": (1, 1, cv2.COLOR_BayerGB2BGR),
}


@cache
def type_hash(kind: str) -> str:
    return str(TYPES.hash_rihs01(kind))


def make(kind: str, *fields: Any) -> Any:
    """`kind` is such as "std_msgs/Header"."""
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def serialised(message: Any) -> bytearray:
    data: bytearray = TYPES.serialize_cdr(message, message.__msgtype__).obj
    return data


def decoded(data: bytes, kind: str) -> Any:
    try:
        return TYPES.deserialize_cdr(data, kind)
    except Exception:  # a stranger's bytes fail in many ways
        raise FrameError(f"expected a {kind} message, found other bytes; check the topic's type") from None


def header(stamp_ns: int, frame_id: str) -> Any:
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp_ns, 10**9)), frame_id)


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)


def as_bytes(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def image(head: Any, pixels: np.ndarray) -> Any:
    pixels = np.atleast_3d(pixels)
    pixels = pixels[..., :1] if pixels.shape[2] == 2 else pixels  # the second is alpha
    height, width, channels = pixels.shape
    encoding = _WRITTEN[pixels.dtype.name, channels]
    return make(
        "sensor_msgs/Image", head, height, width, encoding, 0, width * channels * pixels.itemsize, as_bytes(pixels)
    )


def pixels_of(message: Any) -> np.ndarray:
    """Of an Image or a CompressedImage, as a frame."""
    if hasattr(message, "format"):
        pixels = decode_frame(message.data)
        # image_transport says so when it has stored red where decoders expect blue.
        return np.ascontiguousarray(pixels[..., ::-1]) if "compressed rgb" in message.format else pixels
    if message.encoding.lower() not in _READ:
        raise FrameError(f"expected one of the encodings {', '.join(_READ)}, found {message.encoding[:40]!r}")
    size, channels, conversion = _READ[message.encoding.lower()]
    check_size(message.width, message.height)
    if message.step < (used := message.width * channels * size) or len(message.data) < message.step * message.height:
        raise FrameError(f"expected {message.height} rows of {used} bytes, found {len(message.data)} bytes in all")
    rows = np.ascontiguousarray(message.data[: message.step * message.height].reshape(message.height, -1)[:, :used])
    samples = rows.view(f"{'>' if message.is_bigendian else '<'}u{size}").astype(f"u{size}", copy=False)
    pixels = samples.reshape(message.height, message.width, channels)
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise FrameError(f"expected an even width for {message.encoding}, found {message.width}") from None
