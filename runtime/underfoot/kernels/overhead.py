"""Between the picture of a camera in the air and the flat ground below it.

`turn` is the rotation from the camera's axes to level ones: ahead, left and up. Tables are laid out as `Optics.table`.
"""

import math

import numpy as np

from .arrays import element, empty
from .jit import inlined, kernel
from .lanes import maximum, minimum
from .sites import CLEAR, UNSURE

LEAST_DIP = 0.09  # the sine of a ray's angle below the horizon; a flatter one shows no ground
CHARTED = 1.75  # heights from the point below the camera; further out, a cell covers too much ground for a site
TABLE_RIM = 0.98  # of its extent, within which all four entries around a ray exist
WIDEST = 0.98  # in stereographic coordinates: 89 degrees from the axis


@kernel
def places_on_ground(rays: np.ndarray, turn: np.ndarray, height: float) -> np.ndarray:
    """Planes of metres ahead and to the left, from three planes of unit rays; nan where a ray shows no ground."""
    _, rows, columns = rays.shape
    count = rows * columns
    places = empty((2, rows, columns), np.float32)
    down_x, down_y, down_z = -turn[2, 0], -turn[2, 1], -turn[2, 2]
    for axis in range(2):
        along_x, along_y, along_z = turn[axis, 0], turn[axis, 1], turn[axis, 2]
        for row in range(rows):
            for column in range(columns):
                at = row * columns + column
                x, y, z = element(rays, at), element(rays, count + at), element(rays, 2 * count + at)
                dip = down_x * x + down_y * y + down_z * z
                metres = (along_x * x + along_y * y + along_z * z) * np.float32(height) / dip
                places[axis, row, column] = metres if dip > np.float32(LEAST_DIP) else np.float32(np.nan)
    return places


@kernel
def charted_bounds(places: np.ndarray, height: float) -> tuple[float, float, float, float]:
    """The least and the most ahead, then left, of the picture's rim, or of as much as is charted."""
    _, rows, columns = places.shape
    limit = CHARTED * height
    bounds = empty((2, 2), np.float64)
    for axis in range(2):
        low, high = limit, -limit
        for row in range(rows):
            for column in range(0, columns, columns - 1 if 0 < row < rows - 1 else 1):
                place = np.float64(places[axis, row, column])
                if math.isnan(place):
                    low, high = -limit, limit
                else:
                    low, high = minimum(low, place), maximum(high, place)
        bounds[axis, 0] = minimum(maximum(low, -limit), limit)
        bounds[axis, 1] = minimum(maximum(high, -limit), limit)
    return bounds[0, 0], bounds[0, 1], bounds[1, 0], bounds[1, 1]


@inlined
def _stereographic(x: float, y: float, z: float) -> tuple[float, float]:
    along = np.float32(1) / (math.sqrt(x * x + y * y + z * z) + z)
    return x * along, y * along  # type: ignore[return-value]


@kernel
def fill_chart(
    chart: np.ndarray, cells: np.ndarray, to_rays: np.ndarray, cell_table: np.ndarray, extent: float
) -> None:
    """Give each square of a chart the cell that shows its middle.

    `to_rays` takes a column, a row and 1 to the camera's axes. `cell_table` has flat indices, or -1 for no cell.
    """
    rows, columns = chart.shape
    side = len(cell_table)
    last = np.float32(side - 1)
    zoom = np.float32((side - 1) / 2 / extent)
    middle = np.float32(side / 2)
    step_x, step_y, step_z = to_rays[0, 0], to_rays[1, 0], to_rays[2, 0]
    entries = empty(columns, np.int32)
    for row in range(rows):
        x = np.float32(to_rays[0, 1] * row + to_rays[0, 2])
        y = np.float32(to_rays[1, 1] * row + to_rays[1, 2])
        z = np.float32(to_rays[2, 1] * row + to_rays[2, 2])
        for column in range(columns):
            steps = np.float32(np.int32(column))
            u, v = _stereographic(x + steps * step_x, y + steps * step_y, z + steps * step_z)
            # In this order, nan becomes 0: the table's corner, which no picture reaches.
            across = np.int32(minimum(last, maximum(np.float32(0), u * zoom + middle)))
            down = np.int32(minimum(last, maximum(np.float32(0), v * zoom + middle)))
            entries[column] = down * side + across
        for column in range(columns):
            cell = element(cell_table, element(entries, column))
            chart[row, column] = element(cells, cell) if cell >= 0 else np.uint8(UNSURE)


@kernel
def mark_chart(
    chart: np.ndarray, cells: np.ndarray, places: np.ndarray, ahead: float, left: float, side: float
) -> None:
    """Mark the square under each cell that is not clear, since cells may be smaller than squares and fall between.

    The chart's first corner is `ahead` and `left`, and its squares have this `side`.
    """
    rows, columns = chart.shape
    count = cells.shape[0] * cells.shape[1]
    per_metre = 1 / side
    stride = cells.shape[1]
    rims = empty(count, np.uint8)  # within its rim, a patch is large enough to have been charted
    for at in range(count):
        rims[at] = element(cells, at)
    for inner in range(count - 2 * stride):
        at = inner + stride
        kind = element(cells, at)
        unlike = (kind ^ element(cells, at - 1)) | (kind ^ element(cells, at + 1))
        unlike |= (kind ^ element(cells, at - stride)) | (kind ^ element(cells, at + stride))
        rims[np.uintp(at)] = kind if unlike else np.uint8(CLEAR)
    for at in range(count):
        kind = element(rims, at)
        if kind != CLEAR:
            down = (ahead - element(places, at)) * per_metre
            across = (left - element(places, count + at)) * per_metre
            if 0 <= down < rows and 0 <= across < columns:
                row, column = np.intp(down), np.intp(across)
                if element(chart, row * columns + column) < kind:
                    chart[row, column] = kind


@kernel
def places_in_picture(
    places: np.ndarray, turn: np.ndarray, height: float, table: np.ndarray, extent: float
) -> np.ndarray:
    """Where Nx2 places on the ground lie in the picture, from 0 to 1. Beyond the lens's reach, as through a pinhole."""
    side = len(table)
    middle = side // 2
    found = empty(places.shape, np.float64)
    for index in range(len(places)):
        ahead, left = places[index, 0], places[index, 1]
        u, v = _stereographic(
            turn[0, 0] * ahead + turn[1, 0] * left - turn[2, 0] * height,
            turn[0, 1] * ahead + turn[1, 1] * left - turn[2, 1] * height,
            turn[0, 2] * ahead + turn[1, 2] * left - turn[2, 2] * height,
        )
        radius = math.sqrt(u * u + v * v)
        if not 1e-12 < radius < np.inf:
            u, v, radius = 1e-12, 0.0, 1e-12
        tabled = minimum(radius, TABLE_RIM * extent)
        wanted = minimum(radius, WIDEST)
        stretch = wanted / (1 - wanted * wanted) * (1 - tabled * tabled) / tabled
        across = middle * (1 + u * tabled / radius / extent)
        down = middle * (1 + v * tabled / radius / extent)
        column, row = np.intp(across), np.intp(down)
        across, down = across - column, down - row
        for axis in range(2):
            upper = table[row, column, axis] * (1 - across) + table[row, column + 1, axis] * across
            lower = table[row + 1, column, axis] * (1 - across) + table[row + 1, column + 1, axis] * across
            centre = table[middle, middle, axis]
            found[index, axis] = centre + stretch * (upper * (1 - down) + lower * down - centre)
    return found
