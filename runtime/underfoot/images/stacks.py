"""Files that may hold many frames: NumPy arrays, and TIFF."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from underfoot.errors import FrameError
from underfoot.frames import check_size
from underfoot.limits import MIN_SIDE

from .pictures import open_picture, pillow_frame
from .samples import as_frame, turned

NPY_MAGIC = b"\x93NUM"
TIFF_MAGICS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_BYTES = 2 << 30  # of one frame
Readers = list[Callable[[], np.ndarray]]  # one for each frame


def magic_of(path: str | Path) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read(len(NPY_MAGIC))


@contextmanager
def opened_stack(path: Path, band: int | None) -> Iterator[Readers]:
    """The frames stay on disk until each is read."""
    if magic_of(path) not in TIFF_MAGICS:
        yield [partial(_array_frame, path, number, band) for number in range(len(open_arrays(path)))]
        return
    import tifffile

    with _tiff_errors():
        file = tifffile.TiffFile(path)
    with file:
        with _tiff_errors():
            pages = _full_pages(file)
        if band and len(pages) > 1 and pages[0].samplesperpixel == 1:  # a band on each page
            if band > len(pages):
                raise FrameError(f"expected band {band}, found only {len(pages)}; bands count from 1")
            pages, band = [pages[band - 1]], None
        yield [partial(_tiff_frame, path, page, band) for page in pages]


def open_arrays(path: Path) -> np.ndarray:
    """A .npy file as frames along the first axis."""
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except Exception as error:  # its header is Python, and fails in many ways
        raise FrameError(
            f"expected an array of numbers, found a truncated file or other data ({error}); save it with numpy.save"
        ) from None
    # A last axis too short to be a frame's columns holds one frame's bands.
    is_one_frame = array.ndim == 2 or (array.ndim == 3 and array.shape[2] < MIN_SIDE)
    stack = array[None] if is_one_frame else array
    if stack.ndim not in (3, 4) or not stack.nbytes:
        raise FrameError(f"expected frames x rows x columns, and any bands, found shape {array.shape}; reshape it")
    check_size(width=stack.shape[2], height=stack.shape[1])
    return stack


def _array_frame(path: Path, number: int, band: int | None) -> np.ndarray:
    # Mapped afresh each time, or every page read would stay in this process's memory.
    return np.array(as_frame(open_arrays(path)[number], band))


@contextmanager
def _tiff_errors() -> Iterator[None]:
    try:
        yield
    except FrameError:
        raise
    except Exception as error:  # each codec has errors of its own
        is_sound = "imagecodecs" in str(error) or "not supported" in str(error)
        remedy = "save it with no compression" if is_sound else "it is truncated or damaged, so copy it again"
        raise FrameError(f"cannot read the TIFF ({str(error)[:120]}); {remedy}") from None


def _full_pages(file: Any) -> list[Any]:
    first = file.pages.first
    if (first.is_reduced and first.subifds) or file.is_dng:
        raise FrameError("expected a developed picture, found a camera's raw file; export it as TIFF or PNG")
    return [page for page in file.pages if not (page.is_reduced or page.is_mask)] or [first]


@_tiff_errors()
def _tiff_frame(path: Path, page: Any, band: int | None) -> np.ndarray:
    from tifffile import PHOTOMETRIC

    check_size(page.imagewidth, page.imagelength)
    if max(page.nbytes, np.prod(page.chunks, dtype=float)) > MAX_BYTES:
        raise FrameError(f"expected at most {MAX_BYTES >> 30} GB of pixels, found more; save the band alone")
    is_grey = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    if not (is_grey or page.photometric == PHOTOMETRIC.RGB) or np.min(page.bitspersample) < 8:
        # tifffile gives samples as they are stored, and Pillow makes colours. Given a path, Pillow 12 turns wrongly.
        with path.open("rb") as file, open_picture(file) as picture:
            picture.seek(page.index)
            return pillow_frame(picture, band)
    samples = page.asarray(squeeze=False).transpose(2, 3, 0, 1, 4).reshape(page.imagelength, page.imagewidth, -1)
    has_alpha = samples.shape[2] == 2 and any(page.extrasamples)
    if is_grey and samples.shape[2] > 1 and not (band or has_alpha):
        raise FrameError(f"expected one picture, found {samples.shape[2]} bands; choose one with --band")
    if page.photometric == PHOTOMETRIC.MINISWHITE and samples.dtype.kind == "u":
        samples = (1 << page.bitspersample) - 1 - samples
    return turned(as_frame(samples if band else samples[..., :3], band, rgb=True), page.tags.valueof("Orientation", 1))
