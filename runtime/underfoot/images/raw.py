"""Formats that OpenCV cannot read, or misreads: NumPy arrays, and TIFF with many bands."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from underfoot.errors import FrameError
from underfoot.frames import check_size
from underfoot.limits import MIN_SIDE

MAX_BYTES = 2 << 30
MAX_COUNT = 65535


def open_stack(path: Path) -> np.ndarray:
    """A .npy file as frames along the first axis, left on disk until each is read."""
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise FrameError(
            f"expected an array of numbers, found a truncated file or other data ({error}); save it with numpy.save"
        ) from None
    # A last axis too short to be a frame's columns holds one frame's bands.
    is_one_frame = array.ndim == 2 or (array.ndim == 3 and array.shape[2] < MIN_SIDE)
    stack = array[None] if is_one_frame else array
    if stack.ndim not in (3, 4) or not len(stack):
        raise FrameError(
            f"expected frames x rows x columns, with or without bands, found shape {array.shape}; reshape it"
        )
    check_size(width=stack.shape[2], height=stack.shape[1])
    return stack


def read_array(path: Path) -> np.ndarray:
    """The one frame in a .npy file."""
    stack = open_stack(path)
    if len(stack) > 1:
        raise FrameError(f"expected one frame, found a stack of {len(stack)}; give this file as the source by itself")
    return np.array(stack[0])


def read_tiff(path: Path, band: int | None) -> np.ndarray | None:
    """Rows x columns x bands, or None for a plain grey or RGB picture, which OpenCV reads under any compression.

    With no band asked for, the bands are blue, green and red. OpenCV would multiply those by a fourth band that is
    tagged as alpha, as NAIP's near infrared is.
    """
    import tifffile

    try:
        with tifffile.TiffFile(path) as file:
            pixels = _tiff_bands(file, band)
    except FrameError:
        raise
    except Exception as error:  # each codec has errors of its own
        if "imagecodecs" in str(error):
            remedy = "run: pip install imagecodecs"
        else:
            remedy = "it is truncated or damaged, so copy it again"
        raise FrameError(f"cannot read the TIFF ({str(error)[:120]}); {remedy}") from None
    if pixels is None or band:
        return pixels
    return _three_bands(pixels, reverse=True)


def _tiff_bands(file: Any, band: int | None) -> np.ndarray | None:
    from tifffile import PHOTOMETRIC, PLANARCONFIG

    series = file.series[0]
    page = file.pages.first
    check_size(page.imagewidth, page.imagelength)
    bands = series.size // (page.imagewidth * page.imagelength)  # further pages count as bands too
    is_colour = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and bands == page.samplesperpixel
    # OpenCV makes garbage of colours that have more than 8 bits and are stored plane by plane.
    is_deep_planar = page.planarconfig == PLANARCONFIG.SEPARATE and page.bitspersample != 8
    if band is None:
        if bands == 1 or (is_colour and bands == 3 and not is_deep_planar):
            return None
        if not is_colour:
            raise FrameError(f"expected one picture, found {bands} bands or pages; choose one with --band")
    if series.nbytes > MAX_BYTES:
        raise FrameError(
            f"expected at most {MAX_BYTES >> 30} GB of pixels, found {series.nbytes / 2**30:.1f} GB; "
            "save the band alone"
        )
    pixels = np.moveaxis(series.asarray(), (series.axes.index("Y"), series.axes.index("X")), (0, 1))
    return pixels.reshape(*pixels.shape[:2], -1)


def _three_bands(pixels: np.ndarray, *, reverse: bool) -> np.ndarray:
    """The first three bands, in their order or its reverse."""
    if pixels.shape[2] == 4 and pixels.dtype in (np.uint8, np.uint16):  # many times faster than NumPy's copy
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGR if reverse else cv2.COLOR_BGRA2BGR)
    return pixels[..., 2::-1] if reverse else pixels[..., :3]


def as_frame(pixels: np.ndarray, band: int | None) -> np.ndarray:
    """One band (from 1) or all, as uint8 colour, or as one channel of uint8 or uint16."""
    pixels = _chosen_bands(pixels.reshape(*pixels.shape[:2], -1), band)
    if pixels.dtype == np.uint8:
        return np.ascontiguousarray(pixels)
    if not _are_counts(pixels):
        raise FrameError(
            f"expected whole counts from 0 to {MAX_COUNT}, found other {pixels.dtype} values; "
            "save the sensor's raw counts"
        )
    if pixels.ndim == 3:  # colour keeps its high byte
        return np.ascontiguousarray(pixels >> 8, np.uint8)
    return np.ascontiguousarray(pixels, np.uint16)


def _chosen_bands(pixels: np.ndarray, band: int | None) -> np.ndarray:
    bands = pixels.shape[2]
    if band:
        if band > bands:
            raise FrameError(f"expected band {band}, found only {bands}; bands count from 1")
        return pixels[..., band - 1]
    if bands > 4:
        raise FrameError(f"expected one picture, found {bands} bands; choose one with --band")
    if bands < 3:  # grey, perhaps with alpha
        return pixels[..., 0]
    return _three_bands(pixels, reverse=False)


def _are_counts(pixels: np.ndarray) -> bool:
    if pixels.dtype == np.uint16:
        return True
    return pixels.dtype.kind in "iu" and pixels.min() >= 0 and pixels.max() <= MAX_COUNT
