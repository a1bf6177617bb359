"""What an image file's first bytes say of it, so that its size is checked before its pixels take memory."""

import struct
from pathlib import Path
from typing import IO, TYPE_CHECKING

from underfoot.errors import FrameError
from underfoot.frames import check_size
from underfoot.limits import MAX_SIDE

if TYPE_CHECKING:
    from PIL import Image

MAGIC_BYTES = 4
PNG_MAGIC = b"\x89PNG"
NPY_MAGIC = b"\x93NUM"
TIFF_MAGICS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"  # the width and height follow
_JPEG_START = b"\xff\xd8"
_JPEG_SEGMENT = struct.Struct(">HHxHH")  # marker and length; in a frame header, then precision, height and width
_JPEG_FRAME_HEADERS = (0xFFC0, 0xFFC1, 0xFFC2)  # baseline, extended and progressive
# Huffman and quantisation tables, the restart interval, a comment, and application data such as EXIF.
_JPEG_PRELUDE = {0xFFC4, 0xFFDB, 0xFFDD, 0xFFFE, *range(0xFFE0, 0xFFF0)}


def stated_size(start: bytes | memoryview) -> tuple[int, int] | None:
    """The width and height of an ordinary JPEG or PNG. None for anything else, which `checked_header` can read."""
    try:
        if start[: len(_JPEG_START)] == _JPEG_START:
            return _jpeg_size(start)
        if start[: len(_PNG_START)] == _PNG_START:
            return struct.unpack_from(">II", start, len(_PNG_START))
    except struct.error:  # the header goes on beyond these bytes
        pass
    return None


def _jpeg_size(start: bytes | memoryview) -> tuple[int, int] | None:
    offset = len(_JPEG_START)
    while True:
        marker, length, height, width = _JPEG_SEGMENT.unpack_from(start, offset)
        if marker in _JPEG_FRAME_HEADERS:
            return width, height
        if marker not in _JPEG_PRELUDE:
            return None
        offset += 2 + length  # the length leaves out the marker


def checked_header(file: Path | IO[bytes]) -> "Image.Image":
    """An image of any format with only its header read, and its size checked."""
    from PIL import Image

    try:
        image = Image.open(file)
    except Image.DecompressionBombError:
        raise FrameError(f"expected each side to be at most {MAX_SIDE} pixels, found far more; resize it") from None
    except OSError as error:
        raise FrameError(
            f"cannot read it as an image ({error.strerror or 'truncated, or an unknown format'}); copy it again"
        ) from None
    try:
        check_size(*image.size)
    except FrameError:
        image.close()
        raise
    return image
