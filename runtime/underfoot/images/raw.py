"""Formats that OpenCV cannot read, or misreads: NumPy arrays, and TIFF with many bands."""

from pathlib import Path

import numpy as np

from underfoot.errors import FrameError
from underfoot.frames import check_size

MAX_BYTES = 2 << 30


def open_stack(path: Path) -> np.ndarray:
    """A .npy file as frames along the first axis, left on disk until each is read."""
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise FrameError(
            f"expected an array of numbers, found a truncated file or other data ({error}); save it with numpy.save"
        ) from None
    stack = array[None] if array.ndim == 2 or (array.ndim == 3 and array.shape[2] < 32) else array
    if stack.ndim not in (3, 4) or not len(stack):
        raise FrameError(
            f"expected frames x rows x columns, with or without bands, found shape {array.shape}; reshape it"
        )
    check_size(stack.shape[2], stack.shape[1])
    return stack


def read_array(path: Path) -> np.ndarray:
    """The one frame in a .npy file."""
    stack = open_stack(path)
    if len(stack) > 1:
        raise FrameError(f"expected one frame, found a stack of {len(stack)}; give this file as the source by itself")
    return np.array(stack[0])


def read_tiff(path: Path, band: int | None) -> np.ndarray | None:
    """Rows x columns x bands, or None for a plain grey or RGB picture, which OpenCV reads under any compression.

    OpenCV multiplies colours by a fourth band that is tagged as alpha, as NAIP's near infrared is.
    """
    import tifffile

    try:
        with tifffile.TiffFile(path) as file:
            series, page = file.series[0], file.pages.first
            check_size(page.imagewidth, page.imagelength)
            bands = series.size // (page.imagewidth * page.imagelength)
            rgb = (
                page.photometric in (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)
                and bands == page.samplesperpixel
            )
            if band is None and (bands == 1 or (rgb and bands == 3)):
                return None
            if band is None and not rgb:
                raise FrameError(f"expected one picture, found {bands} bands or pages; choose one with --band")
            if series.nbytes > MAX_BYTES:
                raise FrameError(
                    f"expected at most {MAX_BYTES >> 30} GB of pixels, found {series.nbytes / 2**30:.1f} GB; "
                    "save the band alone"
                )
            pixels = np.moveaxis(series.asarray(), (series.axes.index("Y"), series.axes.index("X")), (0, 1))
    except FrameError:
        raise
    except Exception as error:  # each codec has errors of its own
        remedy = (
            "run: pip install imagecodecs"
            if "imagecodecs" in str(error)
            else "it is truncated or damaged, so copy it again"
        )
        raise FrameError(f"cannot read the TIFF ({str(error)[:120]}); {remedy}") from None
    pixels = pixels.reshape(*pixels.shape[:2], -1)
    return pixels if band else pixels[..., 2::-1]


def as_frame(pixels: np.ndarray, band: int | None) -> np.ndarray:
    """One band (from 1) or all, as uint8 colour, or as one channel of uint8 or uint16."""
    pixels = pixels.reshape(*pixels.shape[:2], -1)
    bands = pixels.shape[2]
    if band and band > bands:
        raise FrameError(f"expected band {band}, found only {bands}; bands count from 1")
    if not band and bands > 4:
        raise FrameError(f"expected one picture, found {bands} bands; choose one with --band")
    pixels = pixels[..., (band or 1) - 1] if band or bands < 3 else pixels[..., :3]
    if pixels.dtype != np.uint8:
        if pixels.dtype.kind not in "iu" or (pixels.dtype != np.uint16 and (pixels.min() < 0 or pixels.max() > 65535)):
            raise FrameError(
                f"expected whole counts from 0 to 65535, found other {pixels.dtype} values; "
                "save the sensor's raw counts"
            )
        pixels = (pixels >> 8).astype(np.uint8) if pixels.ndim == 3 else pixels.astype(np.uint16, copy=False)
    return np.ascontiguousarray(pixels)
