"""What counts as a frame, and the kinds of sensor that frames come from."""

import math
from dataclasses import dataclass

import numpy as np

from .errors import FrameError, SetupError
from .limits import MAX_SIDE, MIN_SIDE, Kind

Span = tuple[float, float]  # the raw counts that become levels 0 and 255

_CHANNELS: dict[np.dtype, tuple[int, ...]] = {np.dtype(np.uint8): (1, 2, 3, 4), np.dtype(np.uint16): (1,)}
FILE_BACKLOG_PIXELS = 2_500_000
MOST_FILE_BACKLOG = 8
MOST_POINTS = 5_000_000
MOST_MARKED = 0.1  # of a grey frame, by a crosshair or a scale in colour


@dataclass(frozen=True, slots=True, kw_only=True)
class Measure:
    """The shape of a frame's scene, in metres. A depth or a point that is not a number, or zero, is a hole."""

    depth: np.ndarray | None = None  # HxW along the optical axis, over the frame as the camera gave it
    points: np.ndarray | None = None  # Nx3 in the vehicle's axes: ahead, left, and up from the ground
    lag_s: float = 0.0  # by which it is older than its frame

    def checked(self, frame_shape: tuple[int, ...]) -> "Measure":
        """With arrays of float32, or an error that says what is wrong with them."""
        depth = None if self.depth is None else _metres(self.depth, "a depth image")
        points = None if self.points is None else _metres(self.points, "points")
        if depth is not None:
            height, width = frame_shape[:2]
            if depth.ndim != 2 or not depth.size or abs(depth.shape[1] * height / len(depth) / width - 1) > 0.02:
                raise SetupError(
                    f"expected a depth image in the frame's proportions, {width}x{height}, found the shape "
                    f"{depth.shape}; use the one that is aligned with the frame"
                )
        if points is not None and (points.ndim != 2 or points.shape[1] != 3 or len(points) > MOST_POINTS):
            raise SetupError(f"expected points as Nx3, at most {MOST_POINTS:,}, found the shape {points.shape}")
        return Measure(depth=depth, points=points, lag_s=self.lag_s)


def _metres(values: np.ndarray, what: str) -> np.ndarray:
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f":
        found = getattr(values, "dtype", type(values).__name__)
        raise SetupError(f"expected {what} as floats in metres, found {found}; divide millimetres by 1000")
    return np.ascontiguousarray(values[..., 0] if values.shape[2:] == (1,) else values, np.float32)


def check_size(width: int, height: int) -> None:
    if min(width, height) < MIN_SIDE or max(width, height) > MAX_SIDE:
        raise FrameError(
            f"expected each side to be {MIN_SIDE} to {MAX_SIDE} pixels, found {width}x{height}; resize the frame"
        )


def checked(frame: np.ndarray) -> np.ndarray:
    """The frame as rows x columns x channels, or an error that says what is wrong with it."""
    if not isinstance(frame, np.ndarray):
        hint = " (cv2.imread returns None for a file that it cannot read)" if frame is None else ""
        raise FrameError(f"expected a frame as a numpy array, found {type(frame).__name__}{hint}")
    pixels = frame[..., None] if frame.ndim == 2 else frame
    if pixels.ndim != 3 or pixels.shape[2] not in _CHANNELS.get(frame.dtype, ()):
        raise FrameError(
            "expected a frame of HxWx3 uint8 (BGR, alpha allowed) or HxW uint8 or uint16, "
            f"found shape {frame.shape} of {frame.dtype}; convert it first"
        )
    check_size(pixels.shape[1], pixels.shape[0])
    return pixels


def kind_of(pixels: np.ndarray) -> Kind:
    """The kind that an array's type and shape imply."""
    if pixels.dtype == np.uint16:
        return "thermal"
    return "colour" if pixels.ndim == 3 and pixels.shape[2] >= 3 else "grey"


def apparent_kind(pixels: np.ndarray) -> Kind:
    """Also grey if three channels hold one picture, as video files and drivers deliver a monochrome camera's."""
    kind = kind_of(pixels)
    if kind != "colour":
        return kind
    sample = pixels[:: pixels.shape[0] // 24, :: pixels.shape[1] // 32].astype(np.int16)
    is_coloured = np.abs(sample[..., :3:2] - sample[..., 1:2]).max(2) > 3  # codecs round each channel
    return kind if is_coloured.mean() > MOST_MARKED else "grey"


def file_backlog(shape: tuple[int, ...]) -> int:
    """How many frames of this shape may wait at one stage of a run over files: enough to keep each core busy."""
    return min(max(FILE_BACKLOG_PIXELS // max(math.prod(shape[:2]), 1), 1), MOST_FILE_BACKLOG)
