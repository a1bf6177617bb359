"""The rolling map at one moment, as plain data."""

from dataclasses import dataclass

import numpy as np

from underfoot.vehicle.odometry import Place

CELL = ("evidence of an obstacle", "cost", "speed", "the wear at which it is no longer free")


@dataclass(frozen=True, slots=True, kw_only=True)
class Memory:
    """It lies along the odometry's axes, around the vehicle. Nothing changes it once it is made."""

    cells: np.ndarray  # rows x columns x `CELL` in float32, with x along the columns
    cell_m: float
    corner: tuple[int, int]  # the x and y of its first cell, in cells
    wear: float  # it rises by one over the time, or the distance, for which free ground is remembered
    place: Place  # where it was last added to
