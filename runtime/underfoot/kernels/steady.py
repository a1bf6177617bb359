"""What the loop computes from one frame to the next."""

import numpy as np

from .jit import kernel


@kernel
def blend(
    current: np.ndarray,
    past: np.ndarray,
    picture: np.ndarray,
    past_picture: np.ndarray,
    keep: float,
    jump: float,
    change: float,
) -> np.ndarray:
    """Memberships that keep up to `keep` of the past.

    A cell keeps none once a class's share moves by `jump`, or once the small picture under or beside it
    changes by `change` of its brightness.
    """
    classes, rows, columns = current.shape
    planes, height, width = picture.shape
    changed = np.zeros((height + 2, width + 2), np.float32)
    for plane in range(planes):
        for y in range(height):
            now, before, target = picture[plane, y], past_picture[plane, y], changed[y + 1, 1:]
            for x in range(width):
                a, b = np.float32(now[x]), np.float32(before[x])
                target[x] = max(target[x], abs(a - b) / (max(a, b) + np.float32(16)))
    under = (2 * np.arange(columns) + 1) * width // (2 * columns)
    near = np.empty(width + 2, np.float32)
    weights = np.empty(columns, np.float32)
    blended = np.empty_like(current)
    for row in range(rows):
        y = (2 * row + 1) * height // (2 * rows)
        for x in range(width + 2):
            near[x] = max(changed[y, x], changed[y + 1, x], changed[y + 2, x])
        for column in range(columns):
            x = under[column]
            weights[column] = max(near[x], near[x + 1], near[x + 2]) * np.float32(1 / change)
        for k in range(classes):
            for column in range(columns):
                weights[column] = max(
                    weights[column], abs(current[k, row, column] - past[k, row, column]) * np.float32(1 / jump)
                )
        for column in range(columns):
            weights[column] = np.float32(keep) * min(
                max(np.float32(2) - np.float32(2) * weights[column], np.float32(0)), np.float32(1)
            )
        for k in range(classes):
            for column in range(columns):
                blended[k, row, column] = current[k, row, column] + weights[column] * (
                    past[k, row, column] - current[k, row, column]
                )
    return blended


@kernel
def exposure(picture: np.ndarray) -> tuple[int, int, float, float]:
    """Of a small picture: its darkest and brightest level bar 2%, its detail, and its overall contrast.

    Both are a pixel's mean distance from the average of two others: those above and below it, or two far away.
    """
    planes, height, width = picture.shape
    grey = picture[planes // 2]
    counts = np.zeros(256, np.int32)
    near = far = np.int32(0)
    for y in range(1, height - 1):
        row, above, below = grey[y], grey[y - 1], grey[y + 1]
        distant, opposite = grey[(y + height // 3) % height], grey[(y + 2 * height // 3) % height]
        for x in range(width):
            counts[row[x]] += 1
        for x in range(width):
            near += abs(2 * np.int32(row[x]) - np.int32(above[x]) - np.int32(below[x]))
            far += abs(2 * np.int32(row[x]) - np.int32(distant[x]) - np.int32(opposite[x]))
    up_to = np.cumsum(counts)
    pixels = up_to[-1]
    return (up_to < 0.02 * pixels).sum(), (up_to < 0.98 * pixels).sum(), near / (2 * pixels), far / (2 * pixels)


@kernel
def tile_prints(lines: np.ndarray, pixel_bytes: int, tiles: int, rows_each: int) -> np.ndarray:
    """A checksum of a few rows of each tile of a frame's bytes, or 0 where each pixel is like the next."""
    height, width = lines.shape[0], lines.shape[1] - pixel_bytes
    prints = np.empty(tiles * tiles, np.uint32)
    for down in range(tiles):
        for across in range(tiles):
            checksum, unlike = np.uint32(0), np.uint8(0)
            for row in range(down * rows_each, (down + 1) * rows_each):
                line = lines[(2 * row + 1) * height // (2 * tiles * rows_each)]
                following = line[pixel_bytes:]
                for x in range(np.uintp(across * width // tiles), np.uintp((across + 1) * width // tiles)):
                    checksum = np.uint32(checksum + np.uint32(line[x]) * np.uint32(x + row + 1))
                    unlike = np.uint8(unlike | (line[x] ^ following[x]))
            prints[down * tiles + across] = checksum if unlike else 0
    return prints
