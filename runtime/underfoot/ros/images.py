"""Image messages to frames, and back."""

from typing import Any

import cv2
import numpy as np

from underfoot.errors import FrameError
from underfoot.frames import check_size
from underfoot.images.pictures import decode_frame
from underfoot.images.samples import as_frame

from .cdr import COMPRESSED_IMAGE, as_bytes, make

JPEG_QUALITY = 90
_NO_PICTURES = ("compresseddepth", "h264", "h265", "hevc", "theora", "zstd")  # among compressed formats
_WRITTEN = {
    ("uint8", 1): "mono8",
    ("uint8", 3): "bgr8",
    ("uint8", 4): "bgra8",
    ("uint16", 1): "mono16",
    ("float32", 1): "32FC1",
}
# OpenCV names a mosaic by its second row.
_MOSAICS = {"rggb": cv2.COLOR_BayerBG2BGR, "bggr": cv2.COLOR_BayerRG2BGR}
_MOSAICS |= {"gbrg": cv2.COLOR_BayerGR2BGR, "grbg": cv2.COLOR_BayerGB2BGR}
_COLOURS: dict[str, tuple[int, int | None]] = {"mono": (1, None), "bgr": (3, None), "bgra": (4, None)}
_COLOURS |= {"rgb": (3, cv2.COLOR_RGB2BGR), "rgba": (4, cv2.COLOR_RGBA2BGR)}
_COLOURS |= {f"bayer_{name}": (1, code) for name, code in _MOSAICS.items()}
# Each encoding's type of sample, channels, and conversion to BGR.
_READ: dict[str, tuple[str, int, int | None]] = {
    **{f"{name}{8 * size}": (f"u{size}", *form) for name, form in _COLOURS.items() for size in (1, 2)},
    **{f"{8 * size}uc{channels}": (f"u{size}", channels, None) for channels in (1, 3, 4) for size in (1, 2)},
    "16sc1": ("i2", 1, None),
    "32fc1": ("f4", 1, None),
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2BGR_YUY2)),
    "nv12": ("u1", 1, cv2.COLOR_YUV2BGR_NV12),
    "nv21": ("u1", 1, cv2.COLOR_YUV2BGR_NV21),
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
    form = message.format.lower()
    if any(name in form for name in _NO_PICTURES):
        raise FrameError(f"expected JPEG or PNG frames, found the format {message.format[:60]!r}; republish it as raw")
    try:
        pixels = decode_frame(message.data.tobytes())
    except FrameError as error:
        raise FrameError(f"its format is {message.format[:60]!r}, and {error}") from None
    if form.startswith("bayer_") and form[6:10] in _MOSAICS and pixels.ndim == 2:
        return as_frame(cv2.cvtColor(pixels, _MOSAICS[form[6:10]]))
    # image_transport says so when it has stored red where decoders expect blue.
    return as_frame(pixels, rgb="compressed rgb" in form)


def _uncompressed_pixels(message: Any) -> np.ndarray:
    encoding = message.encoding.lower()
    if encoding not in _READ:
        raise FrameError(f"expected one of the encodings {', '.join(_READ)}, found {message.encoding[:40]!r}")
    kind, channels, conversion = _READ[encoding]
    rows = message.height * 3 // 2 if encoding.startswith("nv") else message.height  # its colours follow its greys
    pixels = samples_of(message, kind, channels=channels, rows=rows)
    try:
        pixels = pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise FrameError(f"expected even sides for {encoding}, found {message.width}x{message.height}") from None
    return pixels if kind == "u1" else np.atleast_3d(as_frame(pixels))


def samples_of(message: Any, kind: str, *, channels: int, rows: int | None = None) -> np.ndarray:
    """An Image's rows x columns x channels, of a NumPy type such as "u2"."""
    check_size(message.width, message.height)
    rows = rows or message.height
    row_bytes = message.width * channels * np.dtype(kind).itemsize
    if message.step < row_bytes or len(message.data) < message.step * rows:
        raise FrameError(f"expected {rows} rows of {row_bytes} bytes, found {len(message.data)} bytes in all")
    lines = np.ascontiguousarray(message.data[: message.step * rows].reshape(rows, -1)[:, :row_bytes])
    samples = lines.view((">" if message.is_bigendian else "<") + kind).astype(kind, copy=False)
    return samples.reshape(rows, message.width, channels)
