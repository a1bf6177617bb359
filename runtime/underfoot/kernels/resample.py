"""A frame of any size to planes of the working size."""

import numpy as np

from .jit import inlined, kernel, share
from .lanes import LANES, aligned_floats, filled, load, store, to_byte, to_float, transpose

ROW_TAPS = 5


@inlined
def _mix_rows(frame: np.ndarray, taps: np.ndarray, weights: np.ndarray, lines: np.ndarray, start: int) -> None:
    length = frame.shape[1]
    a, b, c, d, e = taps[0] * length, taps[1] * length, taps[2] * length, taps[3] * length, taps[4] * length
    share_a, share_b, share_c, share_d, share_e = weights[0], weights[1], weights[2], weights[3], weights[4]
    for block in range(0, length, LANES):
        x = min(block, length - LANES)
        total = to_float(load(frame, a + x)) * share_a + to_float(load(frame, b + x)) * share_b
        if share_c > 0:
            total = total + to_float(load(frame, c + x)) * share_c + to_float(load(frame, d + x)) * share_d
            total = total + to_float(load(frame, e + x)) * share_e
        store(lines, start + x, total)


@kernel
def resample(
    frame: np.ndarray,
    row_taps: np.ndarray,
    row_weights: np.ndarray,
    column_taps: np.ndarray,
    column_weights: np.ndarray,
    picture: np.ndarray,
    part: int,
    parts: int,
) -> None:
    """Mix rows, then columns. `frame` is rows x (columns * channels); `picture` is planes x rows x columns.

    Sixteen output rows are transposed together, so that mixing columns is vector work too.
    The column tables are tiles x taps x 16.
    """
    length = frame.shape[1]
    _, height, width = picture.shape
    lines, columns, tile = aligned_floats(LANES * length), aligned_floats(length * LANES), aligned_floats(LANES * LANES)
    first, last = share(height // LANES, part, parts)
    for top in range(first * LANES, last * LANES, LANES):
        for line in range(LANES):
            _mix_rows(frame, row_taps[top + line], row_weights[top + line], lines, line * length)
        for block in range(0, length, LANES):
            x = min(block, length - LANES)
            transpose(lines, x, length, columns, x * LANES, LANES)
        for index in range(len(column_taps)):
            for lane in range(LANES):
                store(tile, lane * LANES, filled(0.5))
            for tap in range(column_taps.shape[1]):
                for lane in range(LANES):
                    column = load(columns, column_taps[index, tap, lane] * LANES)
                    store(tile, lane * LANES, load(tile, lane * LANES) + column * column_weights[index, tap, lane])
            transpose(tile, 0, LANES, tile, 0, LANES)
            plane, x = divmod(index * LANES, width)
            for line in range(LANES):
                store(picture, (plane * height + top + line) * width + x, to_byte(load(tile, line * LANES)))
