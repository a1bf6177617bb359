"""Files of one picture. Pillow knows each format by its content, and OpenCV decodes the usual ones."""

import io
import logging
from functools import cache
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from PIL import ExifTags, Image

from underfoot.errors import FrameError
from underfoot.frames import check_size
from underfoot.limits import MAX_SIDE

from .samples import as_frame, turned

log = logging.getLogger(__name__)

_BY_OPENCV = ("JPEG", "MPO", "PNG", "BMP", "WEBP", "PPM", "JPEG2000")  # it is quicker, and keeps 16 bits of colour
_BY_PILLOW = ("AVIF", "HEIF", "GIF", "TIFF")
_HEIF_BRANDS = (b"ftyphe", b"ftypmi", b"ftypms")
_DAMAGED = "the picture is truncated or damaged; copy it again"


def open_picture(file: Path | IO[bytes]) -> Image.Image:
    """The picture with only its header read, so that its size is checked before its pixels take memory."""
    try:
        picture = Image.open(file)
        if picture.format not in _BY_OPENCV + _BY_PILLOW:  # some would run another program
            raise ValueError
    except Image.DecompressionBombError:
        raise FrameError(f"expected each side to be at most {MAX_SIDE} pixels, found far more; resize it") from None
    except Exception as error:  # each format has errors of its own
        cause = getattr(error, "strerror", None) or "it is truncated, or of a format that is not known"
        raise FrameError(f"cannot read it as a picture ({cause}); save it as PNG") from None
    try:
        check_size(*picture.size)
    except FrameError:
        picture.close()
        raise
    return picture


def decode_frame(data: bytes, band: int | None = None, place: object = "The source") -> np.ndarray:
    """The frame in a picture file's bytes, turned as its EXIF tag says. A warning names the `place`."""
    if data[4:10] in _HEIF_BRANDS:
        from pillow_heif import register_heif_opener

        register_heif_opener()
    picture = open_picture(io.BytesIO(data))
    if picture.format not in ("MPO", "HEIF") and getattr(picture, "is_animated", False):  # those add previews
        raise FrameError("expected one picture, found an animation; save it as a video")
    if any(_holds_counts(*segment) for segment in getattr(picture, "applist", ())):
        _warn_of_preview(place)
    if picture.format in _BY_PILLOW:
        return turned(pillow_frame(picture, band), orientation_of(picture))
    # Unlike imread, imdecode refuses a truncated JPEG instead of filling it with grey.
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise FrameError(_DAMAGED)
    if band in (1, 3) and pixels.ndim == 3:  # OpenCV gives blue first
        band = 4 - band
    return turned(as_frame(pixels, band), orientation_of(picture))


def pillow_frame(picture: Image.Image, band: int | None) -> np.ndarray:
    mode = picture.mode
    if not mode.startswith(("I", "F", "RGB")):
        mode = "L" if mode in ("1", "L", "LA") else "RGB"
    try:
        pixels = np.array(picture if mode == picture.mode else picture.convert(mode))
    except Exception:
        raise FrameError(_DAMAGED) from None
    return as_frame(pixels, band, rgb=True)


def orientation_of(picture: Image.Image) -> Any:
    """The EXIF tag that says how to turn the picture, where 1 is not at all."""
    try:
        # A PNG's own method would decode it, in search of a tag that cameras put before the pixels.
        return Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)
    except Exception:  # the pixels may still be sound
        return 1


def _holds_counts(marker: str, content: bytes) -> bool:
    """Whether this segment of a JPEG is FLIR's or DJI's raw thermal frame."""
    return content.startswith(b"FLIR\0") or (marker == "APP3" and len(content) > 60_000)


@cache
def _warn_of_preview(place: object) -> None:
    log.warning("%s has a radiometric JPEG, and only its preview was read; export its counts as TIFF.", place)
