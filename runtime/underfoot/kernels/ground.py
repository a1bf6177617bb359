"""Label maps onto flat ground, and following a strip of one class."""

import numpy as np

from .jit import inlined, kernel

POOL = 4  # pixels across that are judged together
NOWHERE = -100.0  # far outside the picture


@inlined
def _looked_up(table: np.ndarray, extent: float, x: float, y: float, z: float) -> tuple[float, float]:
    """Where a ray meets the picture, which spans 0 to 1. NOWHERE if the calibration does not reach it."""
    middle = (len(table) - 1) / 2
    scale = middle / extent / (z + np.sqrt(x * x + y * y + z * z) + 1e-9)
    column, row = middle + x * scale, middle + y * scale
    if not (0 <= column < 2 * middle and 0 <= row < 2 * middle):
        return NOWHERE, NOWHERE
    j, i = int(column), int(row)
    right, down = column - j, row - i
    across = below = 0.0
    for di in range(2):
        for dj in range(2):
            weight = (down if di else 1 - down) * (right if dj else 1 - right)
            if table[i + di, j + dj, 0] <= NOWHERE:
                return NOWHERE, NOWHERE
            across += weight * table[i + di, j + dj, 0]
            below += weight * table[i + di, j + dj, 1]
    return across, below


@kernel
def footprints(
    xs: np.ndarray, ys: np.ndarray, height: float, reach: float, turns: np.ndarray, table: np.ndarray, extent: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each cell between those edges, the part of the picture that may show it, and whether all of it is shown.

    A part is left, right, top and bottom. Left is negative for a cell that lies outside the picture or beyond
    `reach`. `turns` take ground directions to the camera's, one for each extreme of its tilt.
    """
    corners = np.empty((len(ys), len(xs), 4), np.float32)
    inside = np.empty((len(ys), len(xs)), np.bool_)
    for i, y in enumerate(ys):
        for j, x in enumerate(xs):
            left, right, top, bottom = -NOWHERE, NOWHERE, -NOWHERE, NOWHERE
            inside[i, j] = True
            for t in range(len(turns)):
                u, v = _looked_up(
                    table,
                    extent,
                    turns[t, 0, 0] * x + turns[t, 0, 1] * y - turns[t, 0, 2] * height,
                    turns[t, 1, 0] * x + turns[t, 1, 1] * y - turns[t, 1, 2] * height,
                    turns[t, 2, 0] * x + turns[t, 2, 1] * y - turns[t, 2, 2] * height,
                )
                inside[i, j] &= 0 <= u < 1 and 0 <= v < 1
                if u > NOWHERE:
                    left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
            corners[i, j, 0], corners[i, j, 1], corners[i, j, 2], corners[i, j, 3] = left, right, top, bottom
    boxes = np.empty((len(ys) - 1, len(xs) - 1, 4), np.float32)
    whole = np.empty((len(ys) - 1, len(xs) - 1), np.bool_)
    for i in range(len(boxes)):
        for j in range(boxes.shape[1]):
            left, right, top, bottom = -NOWHERE, NOWHERE, -NOWHERE, NOWHERE
            within_reach = all_inside = True
            for row in range(i, i + 2):
                for column in range(j, j + 2):
                    left, right = min(left, corners[row, column, 0]), max(right, corners[row, column, 1])
                    top, bottom = min(top, corners[row, column, 2]), max(bottom, corners[row, column, 3])
                    within_reach &= xs[column] ** 2 + ys[row] ** 2 <= reach**2
                    all_inside &= inside[row, column]
            shown = within_reach and left < 1 and right >= 0 and top < 1 and bottom >= 0
            boxes[i, j, 0] = max(left, 0) if shown else -1
            boxes[i, j, 1], boxes[i, j, 2], boxes[i, j, 3] = min(right, 1), max(top, 0), min(bottom, 1)
            whole[i, j] = within_reach and all_inside
    return boxes, whole


@kernel
def worst_in_cells(
    labels: np.ndarray, boxes: np.ndarray, ranks: np.ndarray, found: np.ndarray, central: np.ndarray
) -> None:
    """For each of two rankings of the labels, the highest rank in each cell's box; and the label at its middle.

    `ranks` is labels x 2, and `found` is 2 x the cells. Cells that are not seen keep what they held.
    """
    height, width = labels.shape
    first = height
    for i in range(len(boxes)):
        for j in range(boxes.shape[1]):
            if boxes[i, j, 0] >= 0:
                first = min(first, int(boxes[i, j, 2] * height))
    # Boxes are mostly tall and narrow, so columns run along memory.
    pooled = np.empty((2, (width + POOL - 1) // POOL, height), np.uint8)
    for y in range(first, height):
        row = labels[y]
        for column in range(pooled.shape[1]):
            one = two = np.uint8(0)
            for x in range(POOL):
                label = row[np.uintp(min(column * POOL + x, width - 1))]
                one, two = max(one, ranks[label, 0]), max(two, ranks[label, 1])
            pooled[0, column, y], pooled[1, column, y] = one, two
    for i in range(len(boxes)):
        for j in range(boxes.shape[1]):
            if boxes[i, j, 0] >= 0:
                left, right = min(int(boxes[i, j, 0] * width), width - 1), min(int(boxes[i, j, 1] * width), width - 1)
                top, bottom = (
                    min(int(boxes[i, j, 2] * height), height - 1),
                    min(int(boxes[i, j, 3] * height), height - 1),
                )
                central[i, j] = labels[(top + bottom + 1) // 2, (left + right + 1) // 2]
                one = two = np.uint8(0)
                for column in range(np.uintp(left // POOL), np.uintp(right // POOL + 1)):
                    for y in range(np.uintp(top), np.uintp(bottom + 1)):
                        one, two = max(one, pooled[0, column, y]), max(two, pooled[1, column, y])
                found[0, i, j], found[1, i, j] = one, two


@kernel
def follow_strip(strip: np.ndarray, row: float) -> np.ndarray:
    """The middle of a strip that runs along the columns, as column and row, from the run nearest to `row`.

    `strip` is 1 on it, 0 beside it and 2 where nothing is known. A column counts only if both edges are seen.
    """
    rows, columns = strip.shape
    middles, count = np.empty((columns, 2), np.float32), 0
    low, high, gap = 0, rows - 1, 0
    for column in range(columns):
        best, start, end, y = np.inf, -1, -1, 0
        while y < rows:
            first = y
            while y < rows and strip[y, column] == 1:
                y += 1
            distance = max(first - row, row - (y - 1), 0)
            if y > first and first <= high + 1 and y >= low and distance < best:
                best, start, end = distance, first, y - 1
            y += 1
        if start < 0:
            gap += count > 0
            if gap > 3:
                break
            continue
        gap = 0
        if start > 0 and end < rows - 1 and strip[start - 1, column] == 0 and strip[end + 1, column] == 0:
            low, high, row = start, end, (start + end) / 2
            middles[count, 0], middles[count, 1] = column, row
            count += 1
    return middles[:count]
