"""classes.csv: which ids in the label images belong to which class."""

import colorsys
import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import cast, get_args

import numpy as np
from PIL import ImageColor

from underfoot import UnderfootError
from underfoot.classes import MAX_CLASSES, UNKNOWN, Role, TerrainClass

MAX_BYTES = 1 << 20
UNLISTED = 254  # what `index` gives for an id that the file lacks
_COLUMNS = {"id": "id", "name": "name", "colour": "colour", "color": "colour", "role": "role"}


@dataclass(frozen=True)
class ClassTable:
    path: Path
    classes: tuple[TerrainClass, ...]
    index: np.ndarray  # from id to class index; 255 for ids that are left out

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.classes]


def read_class_table(path: Path) -> ClassTable:
    index = np.full(256, UNLISTED, np.uint8)
    index[UNKNOWN] = UNKNOWN
    merged: dict[str, dict[str, str]] = {}
    for line, row in _rows(path):
        try:
            number, key = _id(row["id"]), row["name"].casefold()
            if not re.fullmatch(r"[^\x00-\x1f]{1,100}", key):
                raise ValueError(f"expected a name of 1 to 100 printable characters, found {row['name'][:40]!r}")
            position = UNKNOWN
            if key != "ignore" and number != UNKNOWN:
                _merge(merged.setdefault(key, {"name": row["name"], "colour": "", "role": ""}), row)
                position = list(merged).index(key)
            if index[number] not in (UNLISTED, position):
                raise ValueError(f"id {number} already belongs to another class")
            index[number] = position
        except ValueError as error:
            raise UnderfootError(f"{path}, line {line}: {error}; correct that line") from None
    if not 2 <= len(merged) <= MAX_CLASSES:
        raise UnderfootError(
            f"{path}: expected 2 to {MAX_CLASSES} classes, found {len(merged)}; ids that share a name are one class"
        )
    classes = (
        TerrainClass(entry["name"], entry["colour"] or _distinct_colour(position), cast(Role, entry["role"]))
        for position, entry in enumerate(merged.values())
    )
    return ClassTable(path, tuple(classes), index)


def write_class_table(path: Path, classes: dict[int, TerrainClass]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(number, entry.name, entry.colour, entry.role) for number, entry in classes.items()]
        csv.writer(file, lineterminator="\n").writerows([("id", "name", "colour", "role"), *rows])


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """The rows under the header, which may follow a title and use any usual separator."""
    if not path.is_file():
        raise UnderfootError(f"{path}: no such file; write one with the columns id,name,colour,role, or pass --classes")
    if path.stat().st_size > MAX_BYTES:
        raise UnderfootError(f"{path}: expected a class table of at most 1 MB; pass classes.csv")
    try:
        text = path.read_text("utf-8-sig")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            lines = ([cell.strip() for cell in cells] for cells in reader)
            headers = ([_COLUMNS.get(cell.casefold(), "") for cell in cells] for cells in lines)
            if header := next((cells for cells in headers if {"id", "name"} <= set(cells)), None):
                blank = dict.fromkeys(_COLUMNS.values(), "")
                return [
                    (reader.line_num, blank | dict(zip(header, cells, strict=False))) for cells in lines if any(cells)
                ]
    except (UnicodeDecodeError, csv.Error):
        raise UnderfootError(f"{path}: expected UTF-8 text, found something else; save it as CSV UTF-8") from None
    raise UnderfootError(
        f"{path}: expected a header row with id and name, found none; start the file with id,name,colour,role"
    )


def _id(text: str) -> int:
    whole = re.fullmatch(r"(\d{1,9})([.,]0{1,2})?", text)  # spreadsheets add decimals
    if not whole or int(whole[1]) > UNKNOWN:
        raise ValueError(f"expected an id from 0 to 255, found {text[:40]!r}")
    return int(whole[1])


def _merge(entry: dict[str, str], row: dict[str, str]) -> None:
    role = row["role"].casefold()
    if role not in get_args(Role):
        raise ValueError(f"expected the role drivable, landable, sky or none, found {row['role'][:40]!r}")
    if entry.setdefault("first role", role) != role:
        raise ValueError(f"{entry['name']} has the role {entry['role'] or 'none'} above and {role or 'none'} here")
    entry["role"] = role
    if row["colour"]:
        text = "#" + row["colour"] if re.fullmatch(r"[0-9a-fA-F]{6}", row["colour"]) else row["colour"]
        try:
            colour = "#" + bytes(ImageColor.getrgb(text)[:3]).hex()
        except ValueError:
            raise ValueError(f"expected a colour such as #80ff00, found {text[:40]!r}") from None
        entry["colour"] = entry["colour"] or colour


def _distinct_colour(position: int) -> str:
    """Steps of the golden angle keep any number of hues apart."""
    return "#" + bytes(round(255 * part) for part in colorsys.hsv_to_rgb(position * 0.382 % 1, 0.8, 0.95)).hex()
