"""A file's samples, of any type and with any bands, as a frame."""

import cv2
import numpy as np

from underfoot.errors import FrameError

MAX_COUNT = 65535
NO_DATA = -9999  # this or less marks a gap, as in a map
ZERO_CELSIUS = 273.15
COUNTS_PER_KELVIN = 100  # as a radiometric camera gives them
MOST_CELSIUS = 150  # a scene that is mostly warmer is in kelvin
MOST_WHOLE_CELSIUS = 100


def as_frame(pixels: np.ndarray, band: int | None = None, *, rgb: bool = False) -> np.ndarray:
    """One band (from 1) or all, as uint8 BGR, or as one channel of uint8 or uint16."""
    pixels = np.atleast_3d(pixels)
    bands = pixels.shape[2]
    if band and band > bands:
        raise FrameError(f"expected band {band}, found only {bands}; bands count from 1")
    if band or bands < 3:  # grey may have alpha
        return _counts(pixels[..., (band or 1) - 1])
    if bands > 4:
        raise FrameError(f"expected one picture, found {bands} bands; choose one with --band")
    if pixels.dtype != np.uint8:
        if (pixels[..., 1:3] == pixels[..., :1]).all():
            return _counts(pixels[..., 0])
        pixels = _levels(pixels[..., :3])
    if rgb or pixels.shape[2] == 4:
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGR if rgb else cv2.COLOR_BGRA2BGR)
    return np.ascontiguousarray(pixels)


def turned(frame: np.ndarray, orientation: int) -> np.ndarray:
    """The frame as this value of the EXIF tag says to show it."""
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    if orientation in (5, 6, 7, 8):
        frame = cv2.transpose(frame)
    return frame if flip is None else cv2.flip(frame, flip)


def _levels(colours: np.ndarray) -> np.ndarray:
    """Deep colours in 8 bits. Cameras put 10, 12 or 14 bits into 16, and no tag says so."""
    if colours.dtype != np.uint16:
        colours = np.nan_to_num(colours, posinf=0).clip(0).astype(float)
        colours = (colours * (MAX_COUNT / colours.max(initial=1))).astype(np.uint16)
    brightest = int(colours.max())
    bits = next(bits for bits in (8, 10, 12, 14, 16) if brightest < 1 << bits)
    return (colours >> (bits - 8)).astype(np.uint8)


def _counts(values: np.ndarray) -> np.ndarray:
    """One band. Temperatures become hundredths of a kelvin."""
    if values.dtype in (np.uint8, np.uint16):
        return np.ascontiguousarray(values)
    known = values[np.isfinite(values) & (values > NO_DATA)] if values.dtype.kind in "iuf" else ()
    if not len(known):
        raise FrameError(f"expected counts or degrees, found no number among its {values.dtype} values")
    low, high = float(np.min(known)), float(np.max(known))
    is_whole = values.dtype.kind != "f" or not np.modf(known)[0].any()
    is_small = high <= MOST_WHOLE_CELSIUS and values.dtype.kind != "u"
    in_celsius = is_small if is_whole else np.mean(known) < MOST_CELSIUS
    counts = np.where(np.isfinite(values), values, low).clip(low).astype(float)
    if not is_whole and low >= 0 and high <= 1:  # a reflectance
        counts *= MAX_COUNT
    elif in_celsius:
        counts = (counts + ZERO_CELSIUS) * COUNTS_PER_KELVIN
    elif not is_whole and np.mean(known) < MAX_COUNT / COUNTS_PER_KELVIN:
        counts *= COUNTS_PER_KELVIN
    elif high - min(low, 0) > MAX_COUNT:
        raise FrameError(f"expected degrees, or counts up to {MAX_COUNT}, found {low:g} to {high:g}; scale them")
    else:  # of no known unit, so they must not pass for temperatures
        counts -= min(low, 0)
    return np.rint(counts.clip(0, MAX_COUNT)).astype(np.uint16)
