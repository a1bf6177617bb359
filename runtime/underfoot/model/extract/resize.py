"""Frames to a working size, by area averaging."""

from functools import lru_cache

import numpy as np

from underfoot.kernels.lanes import LANES
from underfoot.kernels.resample import ROW_TAPS, resample
from underfoot.kernels.team import ALONE, Team

GREY_WEIGHTS = (0.114, 0.587, 0.299)  # of B, G and R
SAMPLED_ROWS = 4  # of those under a target row, where there are too many to read


def _area_taps(source: int, target: int) -> tuple[np.ndarray, np.ndarray]:
    """For each target pixel, the source pixels under it and the share that each covers."""
    edges = np.arange(target + 1) * source / target
    first = edges[:-1].astype(np.int64)
    taps = first[:, None] + np.arange((np.ceil(edges[1:]) - first).max(), dtype=np.int64)
    covered = np.minimum(taps + 1, edges[1:, None]) - np.maximum(taps, edges[:-1, None])
    return np.minimum(taps, source - 1), np.maximum(covered, 0) * target / source


def _row_taps(source: int, target: int) -> tuple[np.ndarray, np.ndarray]:
    """For each target row, `ROW_TAPS` source rows and their weights."""
    taps, weights = _area_taps(source, target)
    if taps.shape[1] > ROW_TAPS:  # reading the frame is most of the cost, and further rows add little to an average
        samples = SAMPLED_ROWS * target
        taps = ((np.arange(samples) + 0.5) * source / samples).astype(np.int64).reshape(target, SAMPLED_ROWS)
        weights = np.full(taps.shape, 1 / SAMPLED_ROWS)
    spare = ((0, 0), (0, ROW_TAPS - taps.shape[1]))
    return np.pad(taps, spare, "edge"), np.pad(weights, spare)


def _column_taps(source: int, target: int, *, channels: int, planes: int) -> tuple[np.ndarray, np.ndarray]:
    """For each target column of each plane, the bytes of a source row that make it, and their weights."""
    pixels, weights = _area_taps(source, target)
    taps = pixels * channels
    by_colour = [taps + colour for colour in range(3)]
    if planes == 3:
        return np.vstack(by_colour), np.vstack([weights] * 3)
    if channels >= 3:
        return np.hstack(by_colour), np.hstack([weights * share for share in GREY_WEIGHTS])
    return taps, weights


def _in_tiles(table: np.ndarray, dtype: type) -> np.ndarray:
    """Columns x taps as tiles x taps x 16 columns."""
    return table.reshape(-1, LANES, table.shape[1]).transpose(0, 2, 1).astype(dtype, order="C")


@lru_cache(maxsize=16)
def _tables(frame_shape: tuple[int, int, int], picture_shape: tuple[int, int, int]) -> dict[str, np.ndarray]:
    """The tables that `resample` takes, by name."""
    rows, columns, channels = frame_shape
    planes, height, width = picture_shape
    row_taps, row_weights = _row_taps(rows, height)
    column_taps, column_weights = _column_taps(columns, width, channels=channels, planes=planes)
    return {
        "row_taps": row_taps,
        "row_weights": row_weights.astype(np.float32),
        "column_taps": _in_tiles(column_taps, np.int32),
        "column_weights": _in_tiles(column_weights, np.float32),
    }


def resized(pixels: np.ndarray, planes: int, width: int, height: int, team: Team = ALONE) -> np.ndarray:
    """One grey plane or three BGR planes, from uint8 rows x columns x channels. The size is a multiple of 16."""
    lines = np.ascontiguousarray(pixels).reshape(len(pixels), -1)
    lines.flags.writeable = False  # or Numba would compile once for each kind of array
    picture = np.empty((planes, height, width), np.uint8)
    team.run(resample, lines.size // 2, frame=lines, picture=picture, **_tables(pixels.shape, picture.shape))
    return picture


def thumbnail_of(picture: np.ndarray) -> np.ndarray:
    """A working picture's planes at 64x32, for judging the frame as a whole."""
    planes, _, width = picture.shape
    stacked = picture.reshape(-1, width, 1)
    return resized(stacked, planes=1, width=64, height=32 * planes).reshape(planes, 32, 64)
