"""Names that are not UTF-8, which Linux allows and most libraries do not."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_SURROGATE = re.compile("[\ud800-\udfff]")


def is_text(name: str) -> bool:
    """Whether a name is all UTF-8. Python holds other bytes as lone surrogates."""
    return _SURROGATE.search(name) is None


def printable(name: str) -> str:
    """A name for whatever takes only UTF-8. Other bytes are written as in a URL, so that names stay apart."""
    return _SURROGATE.sub(lambda found: f"%{ord(found[0]) & 0xFF:02X}", name)


def texts_within(value: Any) -> Any:
    """Plain data with `printable` applied to every string in it."""
    if isinstance(value, dict):
        return {texts_within(key): texts_within(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [texts_within(inner) for inner in value]
    return printable(value) if isinstance(value, str) else value


@contextmanager
def opencv_name(path: str | Path) -> Iterator[str]:
    """A name by which OpenCV can open the path within the block. Any that is not UTF-8 would crash it."""
    absolute = str(Path(path).absolute())  # so that FFmpeg takes no part of the name for a protocol
    if is_text(absolute):
        yield absolute
        return
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "file" + printable(Path(path).suffix))
        link.symlink_to(absolute)
        yield str(link)
