"""A frame of any size to planes of the working size."""

import numpy as np

from .arrays import CACHE_LINE, element, empty, prefetch
from .jit import inlined, kernel, share
from .lanes import LANES, filled, load, minimum, store, to_byte, to_float, transpose

ROW_TAPS = 5


@inlined
def _mix_rows(frame: np.ndarray, taps: np.ndarray, weights: np.ndarray, lines: np.ndarray, start: int) -> None:
    """Write the weighted sum of five rows of the frame into `lines`, from `start` on."""
    length = frame.shape[1]
    # Read once, since LLVM cannot know that writing to `lines` leaves them alone.
    starts = taps[0] * length, taps[1] * length, taps[2] * length, taps[3] * length, taps[4] * length
    shares = weights[0], weights[1], weights[2], weights[3], weights[4]
    for block in range(0, length, LANES):
        x = minimum(block, length - LANES)
        total = to_float(load(frame, starts[0] + x)) * shares[0] + to_float(load(frame, starts[1] + x)) * shares[1]
        if shares[2] > 0:
            total = total + to_float(load(frame, starts[2] + x)) * shares[2]
            total = total + to_float(load(frame, starts[3] + x)) * shares[3]
            total = total + to_float(load(frame, starts[4] + x)) * shares[4]
        store(lines, start + x, total)


@inlined
def _fetch_ahead(frame: np.ndarray, row_taps: np.ndarray, top: int, x: int) -> None:
    """Ask for a share of what the next sixteen lines will read. A new frame is in no cache, and this hides the wait."""
    tap = x % CACHE_LINE // LANES
    for line in range(top, top + LANES):
        prefetch(frame, element(row_taps, line * ROW_TAPS + tap) * frame.shape[1] + x)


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
    tiles, taps, _ = column_taps.shape
    lines = empty(LANES * length, np.float32)
    columns = empty(length * LANES, np.float32)
    tile = empty(LANES * LANES, np.float32)
    turned = empty(LANES * LANES, np.float32)
    first, last = share(height // LANES, part, parts)
    for top in range(first * LANES, last * LANES, LANES):
        for line in range(LANES):
            _mix_rows(
                frame, taps=row_taps[top + line], weights=row_weights[top + line], lines=lines, start=line * length
            )
        for block in range(0, length, LANES):
            x = minimum(block, length - LANES)
            transpose(lines, at=x, stride=length, target=columns, to=x * LANES, target_stride=LANES)
            if top + LANES < height:
                _fetch_ahead(frame, row_taps=row_taps, top=top + LANES, x=x)
        for index in range(tiles):
            for lane in range(0, LANES, 2):  # two sums at once, since each waits for its last step
                left = right = filled(0.5)
                for tap in range(index * taps, (index + 1) * taps):
                    at = tap * LANES + lane
                    left = left + load(columns, element(column_taps, at) * LANES) * element(column_weights, at)
                    at += 1
                    right = right + load(columns, element(column_taps, at) * LANES) * element(column_weights, at)
                store(tile, lane * LANES, left)
                store(tile, (lane + 1) * LANES, right)
            transpose(tile, at=0, stride=LANES, target=turned, to=0, target_stride=LANES)
            plane, x = divmod(index * LANES, width)
            for line in range(LANES):
                store(picture, (plane * height + top + line) * width + x, to_byte(load(turned, line * LANES)))
