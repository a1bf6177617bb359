"""classes.csv: which ids in the label images belong to which class."""

import colorsys
import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np
from PIL import ImageColor

from underfoot import UnderfootError
from underfoot.classes import MAX_CLASSES, UNKNOWN, Role, TerrainClass

MAX_BYTES = 1 << 20
_NAME = r"[^\x00-\x1f\ud800-\udfff]{1,100}"
UNLISTED = 254  # what `index` gives for an id that the file lacks
_COLUMNS = {name: name for name in ("id", "name", "colour", "role", "r", "g", "b")}
_COLUMNS |= {"color": "colour", "red": "r", "green": "g", "blue": "b"}
# What labelling tools call the pixels that nobody labelled.
UNLABELLED = {"ignore", "background", "void", "unlabeled", "unlabelled"}


@dataclass(frozen=True)
class Declared:
    """A class as a label file names it."""

    name: str
    id: int | None = None
    colour: int | None = None
    role: Role = ""


@dataclass(frozen=True)
class ClassTable:
    path: Path
    classes: tuple[TerrainClass, ...]
    index: np.ndarray  # from id to class index; 255 for ids that are left out
    colours: Mapping[int, int] = field(default_factory=dict)  # from 0xrrggbb, likewise
    aliases: Mapping[str, int] = field(default_factory=dict)  # from further names, in lower case
    derived: bool = False  # from the labels' own names, with no classes.csv

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.classes]

    def label_of(self, name: str) -> int | None:
        key, own = name.strip().casefold(), [name.casefold() for name in self.names]
        if key in own:
            return own.index(key)
        return self.aliases.get(key, UNKNOWN if key.strip("_") in UNLABELLED else None)

    def for_labels(self, declared: Iterable[Declared], own: "ClassTable | None" = None) -> "ClassTable":
        """With the ids and colours that the labels declare. A name in their `own` table leads here by its id."""
        ids = {name.casefold(): np.flatnonzero(own.index == n) for n, name in enumerate(own.names)} if own else {}
        aliases = {name: int(self.index[i[0]]) for name, i in ids.items() if len(i) and self.index[i[0]] != UNLISTED}
        table = replace(self, aliases=aliases)
        coded = [(entry, table.label_of(entry.name)) for entry in declared if entry.id is not None]
        if not coded:
            return table
        index = _no_ids()
        for entry, label in coded:
            index[min(entry.id or 0, UNKNOWN)] = UNLISTED if label is None else label
        index[UNKNOWN] = UNKNOWN
        colours = _unambiguous((e.colour, label) for e, label in coded if e.colour is not None and label is not None)
        return replace(table, index=index, colours=colours)

    def without(self, labels: Iterable[int]) -> "ClassTable":
        return self.only(sorted(set(range(len(self.classes))) - set(labels)))

    def only(self, kept: list[int]) -> "ClassTable":
        """These classes, in this order."""
        renumbered = np.full(256, UNKNOWN, np.uint8)
        renumbered[kept], renumbered[UNLISTED] = range(len(kept)), UNLISTED
        aliases = {name.casefold(): label for label, name in enumerate(self.names)} | dict(self.aliases)
        aliases = {name: int(renumbered[label]) for name, label in aliases.items()}
        colours = {colour: int(renumbered[label]) for colour, label in self.colours.items()}
        classes = tuple(self.classes[label] for label in kept)
        return replace(self, classes=classes, index=renumbered[self.index], colours=colours, aliases=aliases)


def derived_table(path: Path, declared: list[Declared]) -> ClassTable:
    firsts: dict[str, Declared] = {}
    for entry in declared:
        if entry.name.strip().casefold().strip("_") not in UNLABELLED:
            firsts.setdefault(entry.name.strip().casefold(), entry)
    classes = []
    for position, entry in enumerate(firsts.values()):
        if not re.fullmatch(_NAME, entry.name.strip()):
            raise UnderfootError(
                f"{path}: expected a class's name to be 1 to 100 printable characters, found {entry.name[:40]!r}"
            )
        colour = _distinct_colour(position) if entry.colour is None else f"#{entry.colour:06x}"
        classes.append(TerrainClass(entry.name.strip(), colour, entry.role))
    if not 1 <= len(classes) < UNLISTED:
        raise UnderfootError(
            f"{path}: expected 2 to {MAX_CLASSES} classes, found {len(classes)}; merge some in classes.csv"
        )
    return ClassTable(path, tuple(classes), _no_ids(), derived=True).for_labels(declared)


def read_class_table(path: Path) -> ClassTable:
    index, colours = _no_ids(), []
    merged: dict[str, dict[str, str]] = {}
    for line, row in _rows(path):
        try:
            row["name"] = re.sub(r"^'(?=[=+\-@])", "", row["name"])  # a spreadsheet's mark for text
            number, key = None if row["id"] is None else _id(row["id"]), row["name"].casefold()
            if not re.fullmatch(_NAME, key):
                raise ValueError(f"expected a name of 1 to 100 printable characters, found {row['name'][:40]!r}")
            position, row["colour"] = UNKNOWN, _colour(row["colour"] or " ".join(row[part] for part in "rgb").strip())
            if key != "ignore" and number != UNKNOWN:
                _merge(merged.setdefault(key, {"name": row["name"], "colour": "", "role": ""}), row)
                position = list(merged).index(key)
            if number is not None:
                if index[number] not in (UNLISTED, position):
                    raise ValueError(f"id {number} already belongs to another class")
                index[number] = position
            colours += [(int(row["colour"][1:], 16), position)] if row["colour"] else []
        except ValueError as error:
            raise UnderfootError(f"{path}, line {line}: {error}; correct that line") from None
        if len(merged) > MAX_CLASSES:
            break
    if not 2 <= len(merged) <= MAX_CLASSES:
        raise UnderfootError(
            f"{path}: expected 2 to {MAX_CLASSES} classes, found {len(merged)}; ids that share a name are one class"
        )
    classes = (
        TerrainClass(entry["name"], entry["colour"] or _distinct_colour(position), cast(Role, entry["role"]))
        for position, entry in enumerate(merged.values())
    )
    return ClassTable(path, tuple(classes), index, _unambiguous(colours))


def as_text(cell: str) -> str:
    """So that a spreadsheet does not take it for a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def write_class_table(path: Path, classes: dict[int, TerrainClass]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(number, as_text(entry.name), entry.colour, entry.role) for number, entry in classes.items()]
        csv.writer(file, lineterminator="\n").writerows([("id", "name", "colour", "role"), *rows])


def _no_ids() -> np.ndarray:
    return np.append(np.full(255, UNLISTED), UNKNOWN).astype(np.uint8)


def _unambiguous(pairs: Iterable[tuple[int, int]]) -> dict[int, int]:
    colours: dict[int, int] = {}
    for colour, label in pairs:
        colours[colour] = label if colours.get(colour, label) == label else UNLISTED
    return colours


def _rows(path: Path) -> list[tuple[int, dict[str, Any]]]:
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
            if header := next((cells for cells in headers if "name" in cells and len(set(cells) - {""}) > 1), None):
                blank = dict.fromkeys(_COLUMNS.values(), "") | ({} if "id" in header else {"id": None})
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
    entry["colour"] = entry["colour"] or row["colour"]


def _colour(text: str) -> str:
    levels = re.fullmatch(r"[(\[]?(\d{1,3})[\s,;]+(\d{1,3})[\s,;]+(\d{1,3})[)\]]?", text)
    spelled = f"rgb({','.join(levels.groups())})" if levels else re.sub(r"^([0-9a-fA-F]{6})$", r"#\1", text)
    try:
        return text and "#" + bytes(ImageColor.getrgb(spelled)[:3]).hex()
    except ValueError:
        raise ValueError(f"expected a colour such as #80ff00, found {text[:40]!r}") from None


def colour_gap(colour: str, classes: Sequence[TerrainClass]) -> float:
    """To the nearest of these classes' colours, in RGB levels."""
    return min(math.dist(ImageColor.getrgb(colour), ImageColor.getrgb(entry.colour)) for entry in classes)


def unused_colour(classes: Sequence[TerrainClass]) -> str:
    return max(map(_distinct_colour, range(2 * MAX_CLASSES)), key=lambda colour: colour_gap(colour, classes))


def _distinct_colour(position: int) -> str:
    """Steps of the golden angle keep any number of hues apart."""
    return "#" + bytes(round(255 * part) for part in colorsys.hsv_to_rgb(position * 0.382 % 1, 0.8, 0.95)).hex()
