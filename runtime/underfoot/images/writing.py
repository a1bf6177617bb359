"""Label maps as palette PNG files.

The four chunks are put together here, since Pillow takes four times as long and OpenCV writes no palette.
"""

import struct
from pathlib import Path

import numpy as np
from zlib_ng import zlib_ng

from underfoot.system.files import whole_file

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
# Eight bits to a pixel, each an index into the palette; deflate; the usual filters; no interlacing.
_PALETTE_FORMAT = bytes([8, 3, 0, 0, 0])
_NO_FILTER = 0


def write_labels(path: Path, labels: np.ndarray, colours: np.ndarray) -> None:
    """Write a palette PNG whose indices are the labels, whole or not at all. `colours` is the classes' `palette`."""
    height, width = labels.shape
    png = (
        _SIGNATURE
        + _chunk(b"IHDR", struct.pack(">II", width, height) + _PALETTE_FORMAT)
        + _chunk(b"PLTE", colours.tobytes())
        + _chunk(b"IDAT", _compressed(labels))
        + _chunk(b"IEND", b"")
    )
    with whole_file(path) as partial, open(partial, "wb") as file:
        file.write(png)


def _compressed(labels: np.ndarray) -> bytes:
    height, width = labels.shape
    rows = np.empty((height, 1 + width), np.uint8)
    rows[:, 0] = _NO_FILTER
    rows[:, 1:] = labels
    # Labels come in long runs, so the quickest search is also the best.
    compressor = zlib_ng.compressobj(level=1, strategy=zlib_ng.Z_RLE)
    return compressor.compress(rows.data) + compressor.flush()


def _chunk(name: bytes, content: bytes) -> bytes:
    checked = name + content
    return struct.pack(">I", len(content)) + checked + struct.pack(">I", zlib_ng.crc32(checked))
