"""Image files to frames, and label maps to image files."""

import io
import warnings
import zlib
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from .errors import FrameError
from .files import natural_order, whole_file
from .frames import MAX_SIDE, check_size

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")


def list_images(folder: Path) -> list[Path]:
    """In natural order, without the hidden files that macOS and editors leave."""
    found = (path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and not path.name.startswith("."))
    return sorted(found, key=natural_order)


def open_image(path: Path) -> Image.Image:
    """The image with only its header read, so that its size is checked before its pixels take memory."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image = Image.open(path)
    except Image.DecompressionBombError:
        raise FrameError(
            f"{path}: expected each side to be at most {MAX_SIDE} pixels, found far more; resize it"
        ) from None
    except OSError as error:
        raise FrameError(
            f"{path}: cannot read it as an image ({error.strerror or 'unknown format'}); copy it again"
        ) from None
    try:
        check_size(*image.size)
    except FrameError as error:
        image.close()
        raise FrameError(f"{path}: {error}") from None
    return image


def read_frame(path: Path) -> np.ndarray:
    """BGR or one channel, turned as its EXIF tag says."""
    open_image(path).close()
    # Unlike imread, imdecode refuses a truncated JPEG instead of filling it with grey.
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise FrameError(f"{path}: the image is truncated or damaged; copy it again")
    return (pixels >> 8).astype(np.uint8) if pixels.dtype == np.uint16 and pixels.ndim == 3 else pixels


def write_labels(path: Path, labels: np.ndarray, colours: np.ndarray) -> None:
    """A palette PNG whose indices are the labels."""
    image = Image.frombuffer("P", labels.shape[::-1], np.ascontiguousarray(labels), "raw", "P", 0, 1)
    image.putpalette(colours.tobytes())
    encoded = io.BytesIO()
    image.save(encoded, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    with whole_file(path) as partial:
        partial.write_bytes(encoded.getbuffer())
