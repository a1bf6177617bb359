"""Image files as frames."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from underfoot.errors import FrameError
from underfoot.system.files import natural_order

from .pictures import decode_frame, open_picture
from .stacks import NPY_MAGIC, TIFF_MAGICS, magic_of, opened_stack

SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".heif", ".avif"),
    *(".jp2", ".j2k", ".pgm", ".ppm", ".pnm", ".npy"),
)
MAX_BYTES = 1 << 30  # of a file of one picture


def list_images(folder: Path) -> list[Path]:
    """A folder's images in natural order, without the hidden files that macOS and editors leave."""
    return [folder / name for name in sorted_out(folder)[0]]


def sorted_out(folder: Path) -> tuple[list[str], list[str]]:
    """The names of a folder's images, and of all else. Paths would take far more time and memory."""
    images: list[str] = []
    others: list[str] = []
    for name in sorted(os.listdir(folder), key=natural_order):
        if not name.startswith("."):
            (images if name.lower().endswith(SUFFIXES) or is_image(folder / name) else others).append(name)
    return images, others


def is_image(path: Path) -> bool:
    """Whether a file is an image by its name, or by its first bytes where a camera's software named it otherwise."""
    return path.suffix.lower() in SUFFIXES or (path.is_file() and magic_of(path) in (b"\x89PNG", *TIFF_MAGICS))


@contextmanager
def naming(path: object) -> Iterator[None]:
    """A block whose errors name the file."""
    try:
        yield
    except FrameError as error:
        raise FrameError(f"{path}: {error}") from None
    except OSError as error:
        raise FrameError(f"{path}: cannot read it ({error.strerror}); check the file and its permissions") from None


def open_image(path: Path | IO[bytes]) -> Image.Image:
    with naming(path):
        return open_picture(path)


def read_frame(path: str | Path, band: int | None = None) -> np.ndarray:
    """A file as BGR or one channel, by its content and not its name, turned as its EXIF tag says.

    Bands count from 1, in the file's order: band 1 of a colour picture is red.
    """
    # Unbuffered, and opened once: each system call hands the interpreter to another thread and waits to get it back.
    with naming(path), open(path, "rb", buffering=0) as file:
        if os.pread(file.fileno(), len(NPY_MAGIC), 0) in (NPY_MAGIC, *TIFF_MAGICS):
            with opened_stack(Path(path), band) as frames:
                if len(frames) > 1:
                    raise FrameError(
                        f"expected one frame, found a stack of {len(frames)}; give this file as the source by itself, "
                        "or choose a page with --band"
                    )
                return frames[0]()
        if os.fstat(file.fileno()).st_size > MAX_BYTES:
            raise FrameError(f"expected a picture of at most {MAX_BYTES >> 30} GB; resize it")
        return decode_frame(file.readall(), band, os.path.dirname(os.path.abspath(path)))
