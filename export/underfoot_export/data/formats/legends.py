"""The text files in which datasets and labelling tools list their classes, and YCOR's classes, which have none."""

import re
from pathlib import Path

from underfoot import UnderfootError
from underfoot_export.data.class_table import Declared

from .base import read_text

YCOR = [
    Declared("ignore", id=0, colour=0xFFFFFF),
    Declared("smooth_trail", id=1, colour=0xB2B099, role="drivable"),
    Declared("grass", id=2, colour=0x80FF00, role="drivable"),
    Declared("rough_trail", id=3, colour=0x9C4C1E, role="drivable"),
    Declared("puddle", id=4, colour=0xFF0080),
    Declared("obstacle", id=5, colour=0xFF0000),
    Declared("low_vegetation", id=6, colour=0x00A000),
    Declared("high_vegetation", id=7, colour=0x285000),
    Declared("sky", id=8, colour=0x0158FF, role="sky"),
]
_FILE_NAMES = r"labelmap\.txt|.*colou?r-?_?map\.txt|class_names\.txt"
_RUGD_START = r"(?P<id>\d{1,3})[\s,;]+(?P<rugd_name>.+?)[\s,;]+"
_CVAT_START = r"(?P<cvat_name>.+?):\s*"
_COLOUR = r"(?P<red>\d{1,3})[\s,;]+(?P<green>\d{1,3})[\s,;]+(?P<blue>\d{1,3})"
_LINE = rf"(?:{_RUGD_START}|{_CVAT_START}){_COLOUR}(?::.*)?"


def legend_in(folder: Path) -> list[Declared]:
    return read_legend([path for path in folder.iterdir() if path.is_file()])


def read_legend(files: list[Path]) -> list[Declared]:
    """The classes in the first legend: CVAT's `name:r,g,b::`, RUGD's `id name r g b`, or LabelMe's plain names."""
    path = next((path for path in files if re.fullmatch(_FILE_NAMES, path.name.lower())), None)
    if path is None:
        return []
    declared: list[Declared] = []
    for number, text in enumerate(read_text(path).splitlines(), 1):
        line = text.strip()
        if not line or line.startswith("#"):
            continue
        if parts := re.fullmatch(_LINE, line):
            red, green, blue = (min(int(level), 255) for level in parts.group("red", "green", "blue"))
            name = parts["rugd_name"] or parts["cvat_name"]
            declared.append(Declared(name, id=int(parts["id"] or len(declared)), colour=red << 16 | green << 8 | blue))
        elif path.name.lower() == "class_names.txt":
            declared.append(Declared(line, id=len(declared)))
        elif declared or re.search(r"\d", line):  # a title or a header has no digits
            raise UnderfootError(
                f"{path}, line {number}: expected `id name r g b` or `name:r,g,b::`, found {line[:60]!r}"
            )
    return declared
