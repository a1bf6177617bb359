"""Frames to a working size, by area averaging."""

from functools import lru_cache

import numpy as np

from underfoot.kernels.lanes import LANES
from underfoot.kernels.resample import ROW_TAPS, resample
from underfoot.kernels.team import ALONE, Team

GREY_WEIGHTS = (0.114, 0.587, 0.299)  # of B, G and R


def _area_taps(source: int, target: int) -> tuple[np.ndarray, np.ndarray]:
    """For each target pixel, the source pixels under it and the share that each covers."""
    edges = np.arange(target + 1) * source / target
    first = edges[:-1].astype(np.int64)
    taps = first[:, None] + np.arange((np.ceil(edges[1:]) - first).max(), dtype=np.int64)
    covered = np.minimum(taps + 1, edges[1:, None]) - np.maximum(taps, edges[:-1, None])
    return np.minimum(taps, source - 1), np.maximum(covered, 0) * target / source


@lru_cache(maxsize=16)
def _tables(shape: tuple[int, int, int], planes: int, width: int, height: int) -> tuple[np.ndarray, ...]:
    rows, row_weights = _area_taps(shape[0], height)
    if rows.shape[1] > ROW_TAPS:  # reading the frame is most of the cost, and further rows add little to an average
        rows = ((np.arange(4 * height) + 0.5) * shape[0] / (4 * height)).astype(np.int64).reshape(height, 4)
        row_weights = np.full(rows.shape, 0.25)
    spare = ((0, 0), (0, ROW_TAPS - rows.shape[1]))
    rows, row_weights = np.pad(rows, spare, "edge"), np.pad(row_weights, spare)
    columns, column_weights = _area_taps(shape[1], width)
    channels = shape[2]
    columns = columns * channels
    if planes == 3:
        columns, column_weights = np.vstack([columns + c for c in range(3)]), np.vstack([column_weights] * 3)
    elif channels >= 3:
        columns = np.hstack([columns + c for c in range(3)])
        column_weights = np.hstack([column_weights * weight for weight in GREY_WEIGHTS])
    columns, column_weights = (t.reshape(-1, LANES, t.shape[1]).transpose(0, 2, 1) for t in (columns, column_weights))
    return rows, row_weights.astype(np.float32), columns.astype(np.int32, "C"), column_weights.astype(np.float32, "C")


def resized(pixels: np.ndarray, planes: int, width: int, height: int, team: Team = ALONE) -> np.ndarray:
    """uint8 rows x columns x channels to one grey plane or three BGR planes. The size is a multiple of 16."""
    lines = np.ascontiguousarray(pixels).reshape(len(pixels), -1)
    lines.flags.writeable = False  # or Numba would compile once for each kind of array
    picture = np.empty((planes, height, width), np.uint8)
    team.run(resample, lines.size // 2, lines, *_tables(pixels.shape, planes, width, height), picture)
    return picture


def thumbnail_of(picture: np.ndarray) -> np.ndarray:
    """A working picture's planes at 64x32, for judging the frame as a whole."""
    planes, _, width = picture.shape
    return resized(picture.reshape(-1, width, 1), 1, 64, 32 * planes).reshape(planes, 32, 64)
