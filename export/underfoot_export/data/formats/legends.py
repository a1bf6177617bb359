"""The text files in which datasets and labelling tools list their classes, and YCOR's classes, which have none."""

import re
from pathlib import Path

from underfoot import UnderfootError
from underfoot_export.data.class_file import declared_in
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
_FILE_NAMES = r"labelmap\.txt|.*colou?r-?_?map\.txt|class_names\.txt|label_colou?rs\.txt|_classes\.csv|class_dict\.csv"
_COLOUR = r"(?P<red>\d{1,3}) (?P<green>\d{1,3}) (?P<blue>\d{1,3})"
# Each form of line, where a space stands for any separator.
_LINES = (
    rf"(?P<id>\d{{1,3}}) (?P<name>.+?) {_COLOUR}",  # RUGD
    rf"(?P<name>.+?):\s*{_COLOUR}(?::.*)?",  # CVAT
    r"(?P<name>[^:]+)::.*",  # Datumaro, with no colours
    rf"{_COLOUR} (?P<name>.+)",  # CamVid
)
MOST_LINE = 300  # characters


def legend_in(folder: Path) -> list[Declared]:
    return read_legend([path for path in folder.iterdir() if path.is_file()])


def read_legend(files: list[Path]) -> list[Declared]:
    """The classes in the first legend."""
    path = next((path for path in files if re.fullmatch(_FILE_NAMES, path.name.lower())), None)
    if path is None:
        return []
    declared = declared_in(path) if path.suffix.lower() == ".csv" else _listed_in(path)
    if not declared:
        raise UnderfootError(f"{path}: expected a line for each class, found none; export it again, or remove it")
    return declared


def _listed_in(path: Path) -> list[Declared]:
    declared: list[Declared] = []
    for number, text in enumerate(read_text(path).splitlines(), 1):
        line = text.strip()
        if not line or line.startswith("#"):
            continue
        entry = _declared(line, path.name.lower(), position=len(declared)) if len(line) < MOST_LINE else None
        if entry:
            declared.append(entry)
        elif declared or re.search(r"\d", line):  # a title or a header has no digits
            raise UnderfootError(
                f"{path}, line {number}: expected a class, such as `id name r g b` or `name:r,g,b::`, "
                f"found {line[:60]!r}"
            )
    is_datumaros = path.name.lower() in ("labelmap.txt", "label_colors.txt")
    return _in_voc_colours(declared) if is_datumaros and all(e.colour is None for e in declared) else declared


def _declared(line: str, file_name: str, *, position: int) -> Declared | None:
    if file_name == "class_names.txt":  # LabelMe's
        return Declared(line, id=position)
    forms = (*_LINES, "(?P<name>.+)") if file_name == "label_colors.txt" else _LINES
    for form in forms:
        if match := re.fullmatch(form.replace(" ", r"[\s,;]+"), line):
            parts = match.groupdict()
            levels = [min(int(parts[key]), 255) for key in ("red", "green", "blue") if parts.get(key)]
            colour = int.from_bytes(bytes(levels), "big") if levels else None
            return Declared(parts["name"], id=int(parts.get("id") or position), colour=colour)
    return None


def _in_voc_colours(declared: list[Declared]) -> list[Declared]:
    """Datumaro gives classes that have no colours those of VOC, in order, with the background first."""
    names = ["background", *(entry.name for entry in declared if entry.name != "background")]
    return [Declared(name, id=id_, colour=_voc_colour(id_)) for id_, name in enumerate(names)] if declared else []


def _voc_colour(id_: int) -> int:
    """The id's bits go to red, green and blue by turns, from their highest bits down."""
    return sum((id_ >> bit & 1) << (23 - 8 * (bit % 3) - bit // 3) for bit in range(9))
