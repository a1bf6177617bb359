"""A grid of memberships to labels and confidence at the frame's size."""

from functools import lru_cache

import numpy as np

from underfoot.kernels.lanes import LANES
from underfoot.kernels.team import Team
from underfoot.kernels.upsample import upsample


def _between_cells(pixels: int, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the cell centre before it and how far it lies towards the next."""
    position = np.clip((np.arange(pixels) + 0.5) * cells / pixels - 0.5, 0, cells - 1)
    before = np.minimum(position.astype(np.int64), cells - 2)
    return before, (position - before).astype(np.float32)


@lru_cache(maxsize=16)
def _tables(rows: int, columns: int, height: int, width: int) -> tuple[np.ndarray, ...]:
    above, fractions = _between_cells(height, rows)
    bands = np.searchsorted(above, np.arange(rows))
    before, towards = _between_cells(width, columns)
    starts = np.minimum(np.arange(0, width, LANES), width - LANES)
    pixels = starts[:, None] + np.arange(LANES)
    pieces = np.stack([starts, before[starts], before[starts + LANES - 1] + 1], axis=1)
    cells = pieces[:, 1, None] + np.arange((pieces[:, 2] - pieces[:, 1]).max() + 1)
    hats = np.maximum(0, 1 - np.abs((before + towards)[pixels][:, None, :] - cells[:, :, None]))
    return bands, fractions, pieces, hats.astype(np.float32)


def full_size(memberships: np.ndarray, height: int, width: int, team: Team) -> np.ndarray:
    """Labels and confidence, stacked. Where no class has any membership, the label is unknown."""
    maps = np.empty((2, height, width), np.uint8)
    team.run(upsample, height * width, memberships, *_tables(*memberships.shape[1:], height, width), maps)
    return maps
