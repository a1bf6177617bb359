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
def _tables(grid: tuple[int, int], size: tuple[int, int]) -> dict[str, np.ndarray]:
    """The tables that `upsample` takes, by name, from a grid's rows and columns to a map's."""
    rows, columns = grid
    height, width = size
    above, fractions = _between_cells(height, rows)
    before, towards = _between_cells(width, columns)
    starts = np.minimum(np.arange(0, width, LANES), width - LANES)
    lefts = before[starts]
    rights = before[starts + LANES - 1] + 1
    # For each piece: where its pixels lie on the grid, and the columns that they may mix.
    positions = (before + towards)[starts[:, None] + np.arange(LANES)]
    mixed = lefts[:, None] + np.arange((rights - lefts).max() + 1)
    hats = np.maximum(0, 1 - np.abs(positions[:, None, :] - mixed[:, :, None]))
    return {
        "bands": np.searchsorted(above, np.arange(rows)),
        "fractions": fractions,
        "pieces": np.stack([starts, lefts, rights], axis=1),
        "hats": hats.astype(np.float32),
    }


def full_size(memberships: np.ndarray, height: int, width: int, team: Team) -> np.ndarray:
    """Labels and confidence, stacked. Where no class has any membership, the label is unknown."""
    maps = np.empty((2, height, width), np.uint8)
    tables = _tables(memberships.shape[1:], (height, width))
    team.run(upsample, height * width, memberships=memberships, maps=maps, **tables)
    return maps
