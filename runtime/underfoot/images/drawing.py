"""Frames and label maps as pictures for people."""

import base64
from collections.abc import Sequence

import cv2
import numpy as np

from underfoot.frames import Span

from .levels import span_of


def viewable(pixels: np.ndarray, span: Span | None = None) -> np.ndarray:
    """A frame of rows x columns x channels as 8-bit BGR or grey. Raw counts are stretched over `span`, or their own."""
    if span is None and pixels.dtype == np.uint8:
        return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    low, high = span or span_of(pixels)
    gain = 255 / (high - low)
    counts = pixels[..., 0]
    # Unlike convertScaleAbs, this clips what lies below the span.
    return cv2.addWeighted(src1=counts, alpha=gain, src2=counts, beta=0, gamma=-low * gain, dtype=cv2.CV_8U)


def size_within(shape: tuple[int, ...], side: int, *, least: int = 1) -> tuple[int, int]:
    """The width and height of a picture of this shape, shrunk to at most this side."""
    height, width = shape[:2]
    zoom = min(1, side / max(height, width))
    return max(least, round(width * zoom)), max(least, round(height * zoom))


def coloured(labels: np.ndarray, colours: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A label map as a BGR picture of this width and height. `colours` is the classes' `palette`."""
    if labels.shape[::-1] != size:
        labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    # Looking up whole 32-bit words takes half the time of applyColorMap.
    words = cv2.cvtColor(colours[None], cv2.COLOR_RGB2BGRA).view(np.int32).ravel()
    with_alpha = cv2.LUT(labels, words).view(np.uint8).reshape(*labels.shape, 4)
    return cv2.cvtColor(with_alpha, cv2.COLOR_BGRA2BGR)


def tinted(
    picture: np.ndarray, labels: np.ndarray, colours: np.ndarray, *, opacity: float, out: np.ndarray | None = None
) -> np.ndarray:
    """A viewable picture under its labels' colours, as BGR. The labels may be of any size."""
    if picture.ndim == 2:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    height, width = picture.shape[:2]
    tint = coloured(labels, colours, (width, height))
    return cv2.addWeighted(src1=picture, alpha=1 - opacity, src2=tint, beta=opacity, gamma=0, dst=out)


def data_url(picture: np.ndarray, form: str, options: Sequence[int] = ()) -> str:
    """The picture as a page embeds it. `form` is png or jpeg, and `options` are those of `cv2.imencode`."""
    _, data = cv2.imencode(f".{form}", picture, options)
    return f"data:image/{form};base64,{base64.b64encode(data.tobytes()).decode()}"
