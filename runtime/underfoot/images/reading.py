"""Image files as frames."""

import io
import os
from pathlib import Path
from typing import IO, TYPE_CHECKING

import cv2
import numpy as np

from underfoot.errors import FrameError
from underfoot.frames import check_size
from underfoot.system.files import natural_order

from .headers import MAGIC_BYTES, NPY_MAGIC, PNG_MAGIC, TIFF_MAGICS, checked_header, stated_size
from .raw import as_frame, read_array, read_tiff

if TYPE_CHECKING:
    from PIL import Image

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".npy")
FIRST_READ_BYTES = 256 << 10  # all of most frames, yet little of a huge file that its header rules out
_ALPHA_BAND = 4


def list_images(folder: Path) -> list[Path]:
    """A folder's images in natural order, without the hidden files that macOS and editors leave."""
    return [folder / name for name in image_names(folder)]


def image_names(folder: Path) -> list[str]:
    """The names of `list_images`, which take a fraction of the time and memory of paths."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if _is_listed(entry)]
    return sorted(names, key=natural_order)


def has_images(folder: Path) -> bool:
    with os.scandir(folder) as entries:
        return any(map(_is_listed, entries))


def _is_listed(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith("."):
        return False
    return entry.name.lower().endswith(SUFFIXES) or (os.path.isfile(entry) and is_image(Path(entry)))


def is_image(path: Path) -> bool:
    """Whether a file is an image by its name, or by its first bytes where a camera's software named it otherwise."""
    with path.open("rb") as file:
        return path.suffix.lower() in SUFFIXES or file.read(MAGIC_BYTES) in (PNG_MAGIC, *TIFF_MAGICS)


def open_image(path: Path | IO[bytes]) -> "Image.Image":
    """The image with only its header read, so that its size is checked before its pixels take memory."""
    try:
        return checked_header(path)
    except FrameError as error:
        raise FrameError(f"{path}: {error}") from None


def read_frame(path: str | Path, band: int | None = None) -> np.ndarray:
    """A file as BGR or one channel, by its content and not its name, turned as its EXIF tag says.

    Bands count from 1, in the file's order: band 1 of a colour picture is red.
    """
    try:
        return as_frame(_read_pixels(path, band), band)
    except FrameError as error:
        raise FrameError(f"{path}: {error}") from None
    except OSError as error:
        raise FrameError(f"{path}: cannot read it ({error.strerror}); check the file and its permissions") from None


def decode_frame(data: np.ndarray) -> np.ndarray:
    """The frame in an image file's bytes."""
    size = stated_size(data.data)
    if size:
        check_size(*size)
    else:
        checked_header(io.BytesIO(data.data)).close()
    return as_frame(_decoded(data, band=None), band=None)


def _read_pixels(path: str | Path, band: int | None) -> np.ndarray:
    # Unbuffered, and opened once: each system call hands the interpreter to another thread and waits to get it back.
    with open(path, "rb", buffering=0) as file:
        data = file.read(FIRST_READ_BYTES)
        size = stated_size(data)
        if size:
            check_size(*size)
        elif data.startswith(NPY_MAGIC):
            return read_array(Path(path))
        elif data.startswith(TIFF_MAGICS):
            bands = read_tiff(Path(path), band)
            if bands is not None:
                return bands
        else:
            checked_header(Path(path)).close()
        if len(data) < os.fstat(file.fileno()).st_size:
            file.seek(0)
            data = file.readall()
    return _decoded(np.frombuffer(data, np.uint8), band)


def _decoded(data: np.ndarray, band: int | None) -> np.ndarray:
    flags = cv2.IMREAD_UNCHANGED if band == _ALPHA_BAND else cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    # Unlike imread, imdecode refuses a truncated JPEG instead of filling it with grey.
    pixels = cv2.imdecode(data, flags)
    if pixels is None:
        raise FrameError("the image is truncated or damaged; copy it again")
    if band and pixels.ndim == 3:
        file_order = [2, 1, 0, 3]  # OpenCV gives blue first
        return pixels[..., file_order[: pixels.shape[2]]]
    return pixels
