"""Image messages to frames, and back."""

from typing import Any

import cv2
import numpy as np

from underfoot.errors import FrameError
from underfoot.frames import check_size
from underfoot.images.reading import decode_frame

from .cdr import COMPRESSED_IMAGE, as_bytes, make

JPEG_QUALITY = 90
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


def image(header: Any, pixels: np.ndarray) -> Any:
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] == 2:  # the second is alpha
        pixels = pixels[..., :1]
    height, width, channels = pixels.shape
    return make(
        "sensor_msgs/Image",
        header=header,
        height=height,
        width=width,
        encoding=_WRITTEN[pixels.dtype.name, channels],
        is_bigendian=0,
        step=width * channels * pixels.itemsize,
        data=as_bytes(pixels),
    )


def compressed_image(header: Any, pixels: np.ndarray) -> Any:
    """A JPEG, or for 16-bit counts a PNG."""
    without_alpha = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1]
    if pixels.dtype == np.uint8:
        form = "jpeg"
        _, data = cv2.imencode(".jpg", without_alpha, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    else:
        form = "png"
        _, data = cv2.imencode(".png", without_alpha)
    return make("sensor_msgs/CompressedImage", header=header, format=form, data=data.ravel())


def pixels_of(message: Any) -> np.ndarray:
    """The frame in an Image or a CompressedImage."""
    if message.__msgtype__ != COMPRESSED_IMAGE:
        return _uncompressed_pixels(message)
    pixels = decode_frame(message.data)
    # image_transport says so when it has stored red where decoders expect blue.
    return np.ascontiguousarray(pixels[..., ::-1]) if "compressed rgb" in message.format else pixels


def _uncompressed_pixels(message: Any) -> np.ndarray:
    if message.encoding.lower() not in _READ:
        raise FrameError(f"expected one of the encodings {', '.join(_READ)}, found {message.encoding[:40]!r}")
    sample_bytes, channels, conversion = _READ[message.encoding.lower()]
    pixels = samples_of(message, f"u{sample_bytes}", channels=channels)
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise FrameError(f"expected an even width for {message.encoding}, found {message.width}") from None


def samples_of(message: Any, kind: str, *, channels: int) -> np.ndarray:
    """An Image's rows x columns x channels, of a NumPy type such as "u2"."""
    check_size(message.width, message.height)
    row_bytes = message.width * channels * np.dtype(kind).itemsize
    all_bytes = message.step * message.height
    if message.step < row_bytes or len(message.data) < all_bytes:
        raise FrameError(f"expected {message.height} rows of {row_bytes} bytes, found {len(message.data)} bytes in all")
    rows = np.ascontiguousarray(message.data[:all_bytes].reshape(message.height, -1)[:, :row_bytes])
    samples = rows.view((">" if message.is_bigendian else "<") + kind).astype(kind, copy=False)
    return samples.reshape(message.height, message.width, channels)
