"""Image files to frames, and label maps to image files."""

import io
import zlib
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from PIL import Image

from underfoot.errors import FrameError
from underfoot.frames import MAX_SIDE, check_size
from underfoot.system.files import natural_order, whole_file

from .raw import NPY_MAGIC, TIFF_MAGICS, as_frame, open_stack, read_tiff

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".npy")


def list_images(folder: Path) -> list[Path]:
    """In natural order, without the hidden files that macOS and editors leave."""
    found = (
        path
        for path in folder.iterdir()
        if not path.name.startswith(".") and (path.suffix.lower() in SUFFIXES or (path.is_file() and is_image(path)))
    )
    return sorted(found, key=natural_order)


def is_image(path: Path) -> bool:
    """By its name, or by its first bytes where a camera's software has named it otherwise."""
    with path.open("rb") as file:
        return path.suffix.lower() in SUFFIXES or file.read(4) in (b"\x89PNG", *TIFF_MAGICS)


def open_image(path: Path | IO[bytes]) -> Image.Image:
    """The image with only its header read, so that its size is checked before its pixels take memory."""
    try:
        return _opened(path)
    except FrameError as error:
        raise FrameError(f"{path}: {error}") from None


def _opened(path: Path | IO[bytes]) -> Image.Image:
    try:
        image = Image.open(path)
    except Image.DecompressionBombError:
        raise FrameError(f"expected each side to be at most {MAX_SIDE} pixels, found far more; resize it") from None
    except OSError as error:
        raise FrameError(
            f"cannot read it as an image ({error.strerror or 'truncated, or an unknown format'}); copy it again"
        ) from None
    try:
        check_size(*image.size)
    except FrameError:
        image.close()
        raise
    return image


def read_frame(path: Path, band: int | None = None) -> np.ndarray:
    """BGR or one channel, by the file's content and not its name, turned as its EXIF tag says.

    Bands count from 1, in the file's order: band 1 of a colour picture is red.
    """
    try:
        with path.open("rb") as file:
            magic = file.read(4)
        pixels = _only_frame(path) if magic == NPY_MAGIC else read_tiff(path, band) if magic in TIFF_MAGICS else None
        if pixels is None:
            if magic not in TIFF_MAGICS:
                _opened(path).close()
            pixels = _decoded(np.fromfile(path, np.uint8), band)
        return as_frame(pixels, band)
    except FrameError as error:
        raise FrameError(f"{path}: {error}") from None
    except OSError as error:
        raise FrameError(f"{path}: cannot read it ({error.strerror}); check the file and its permissions") from None


def decode_frame(data: np.ndarray) -> np.ndarray:
    """Of an image file's bytes."""
    _opened(io.BytesIO(data.data)).close()
    return as_frame(_decoded(data, None), None)


def _only_frame(path: Path) -> np.ndarray:
    stack = open_stack(path)
    if len(stack) > 1:
        raise FrameError(f"expected one frame, found a stack of {len(stack)}; give this file as the source by itself")
    return np.array(stack[0])


def _decoded(data: np.ndarray, band: int | None) -> np.ndarray:
    flags = cv2.IMREAD_UNCHANGED if band == 4 else cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    # Unlike imread, imdecode refuses a truncated JPEG instead of filling it with grey.
    pixels = cv2.imdecode(data, flags)
    if pixels is None:
        raise FrameError("the image is truncated or damaged; copy it again")
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if band and pixels.ndim == 3 else pixels


def write_labels(path: Path, labels: np.ndarray, colours: np.ndarray) -> None:
    """A palette PNG whose indices are the labels."""
    image = Image.frombuffer("P", labels.shape[::-1], np.ascontiguousarray(labels), "raw", "P", 0, 1)
    image.putpalette(colours.tobytes())
    encoded = io.BytesIO()
    image.save(encoded, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    with whole_file(path) as partial:
        partial.write_bytes(encoded.getbuffer())
