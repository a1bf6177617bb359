"""classes.csv, as people and spreadsheets write it."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import cast, get_args

import numpy as np
from msgspec import structs

from underfoot import UnderfootError
from underfoot.classes import MAX_CLASSES, UNKNOWN, Role, TerrainClass, find_label

from .class_table import UNLISTED, ClassTable, Declared, is_class_name, means_unlabelled, unambiguous
from .colours import distinct_colour, parse_colour

MAX_BYTES = 1 << 20
_COLUMNS = {name: name for name in ("id", "name", "colour", "role", "r", "g", "b")}
_COLUMNS |= {"color": "colour", "red": "r", "green": "g", "blue": "b"}
_COLUMNS |= {"pixel value": "id", "class": "name"}  # Roboflow's
Row = defaultdict[str, str]  # a missing cell is empty


def read_class_table(path: Path) -> ClassTable:
    classes: list[TerrainClass] = []
    index = np.full(256, UNLISTED, np.uint8)
    colours = []
    for line, row in _read_rows(path).items():
        with _on_line(path, line):
            id_, name, colour = _parsed(row)
            label = UNKNOWN
            if name.casefold() != "ignore" and not (id_ == UNKNOWN and means_unlabelled(name)):
                label = _merge(TerrainClass(name, colour, _role(row["role"])), classes)
            if id_ is not None:
                if index[id_] not in (UNLISTED, label):
                    raise ValueError(f"id {id_} already belongs to another class")
                index[id_] = label
        if colour:
            colours.append((int(colour[1:], 16), label))
        if len(classes) > MAX_CLASSES:
            break
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise UnderfootError(
            f"{path}: expected 2 to {MAX_CLASSES} classes, found {len(classes)}; ids that share a name are one class"
        )
    if index[UNKNOWN] == UNLISTED:
        index[UNKNOWN] = UNKNOWN
    coloured = [
        structs.replace(entry, colour=entry.colour or distinct_colour(label)) for label, entry in enumerate(classes)
    ]
    return ClassTable(path, tuple(coloured), index, colours=unambiguous(colours))


def declared_in(path: Path) -> list[Declared]:
    """The classes in a labelling tool's own table. With no ids, they count from 0."""
    declared: list[Declared] = []
    for line, row in _read_rows(path).items():
        with _on_line(path, line):
            id_, name, colour = _parsed(row)
        position = len(declared) if id_ is None else id_
        declared.append(Declared(name, id=position, colour=int(colour[1:], 16) if colour else None))
    return declared


@contextmanager
def _on_line(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UnderfootError(f"{path}, line {line}: {error}; correct that line") from None


def _parsed(row: Row) -> tuple[int | None, str, str]:
    """Its id, if the table has that column, its name, and any colour."""
    id_ = _id(row["id"]) if "id" in row else None
    return id_, _name(row["name"]), parse_colour(row["colour"] or f"{row['r']} {row['g']} {row['b']}".strip())


def write_class_table(path: Path, classes: dict[int, TerrainClass]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(("id", "name", "colour", "role"))
        writer.writerows((id_, as_text(entry.name), entry.colour, entry.role) for id_, entry in classes.items())


def as_text(cell: str) -> str:
    """The cell, marked so that a spreadsheet does not take it for a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _read_rows(path: Path) -> dict[int, Row]:
    """The rows by line number. Their header may follow a title, and use any usual separator."""
    if not path.is_file():
        raise UnderfootError(f"{path}: no such file; write one with the columns id,name,colour,role, or pass --classes")
    if path.stat().st_size > MAX_BYTES:
        raise UnderfootError(f"{path}: expected a class table of at most 1 MB; pass classes.csv")
    try:
        text = path.read_text("utf-8-sig")
        for separator in ",;\t|":
            header, rows = _split(text, separator)
            if header:
                return rows
    except (UnicodeDecodeError, csv.Error):
        raise UnderfootError(f"{path}: expected UTF-8 text, found something else; save it as CSV UTF-8") from None
    raise UnderfootError(
        f"{path}: expected a header row with id and name, found none; start the file with id,name,colour,role"
    )


def _split(text: str, separator: str) -> tuple[list[str], dict[int, Row]]:
    """The header and the rows, if this separator gives a header."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    header: list[str] = []
    rows: dict[int, Row] = {}
    for line in reader:
        cells = [cell.strip() for cell in line]
        if not header:
            names = [cell.casefold() for cell in cells]
            columns = ["" if name == "class" and "name" in names else _COLUMNS.get(name, "") for name in names]
            if "name" in columns and len(set(columns) - {""}) > 1:
                header = columns
        elif any(cells):
            rows[reader.line_num] = defaultdict(str, zip_longest(header, cells, fillvalue=""))
    return header, rows


def _id(text: str) -> int:
    whole = re.fullmatch(r"(\d{1,9})([.,]0{1,2})?", text)  # spreadsheets add decimals
    if not whole or int(whole[1]) > UNKNOWN:
        raise ValueError(f"expected an id from 0 to 255, found {text[:40]!r}")
    return int(whole[1])


def _name(text: str) -> str:
    name = re.sub(r"^'(?=[=+\-@])", "", text)  # a spreadsheet's mark for text
    if not is_class_name(name):
        raise ValueError(f"expected a name of 1 to 100 printable characters, found {name[:40]!r}")
    return name


def _role(text: str) -> Role:
    if text.casefold() not in get_args(Role):
        raise ValueError(f"expected the role drivable, landable, sky or none, found {text[:40]!r}")
    return cast(Role, text.casefold())


def _merge(entry: TerrainClass, classes: list[TerrainClass]) -> int:
    """Add a row's class to those above it, unless one has its name, and give its label. The first colour counts."""
    label = find_label(entry.name, classes)
    if label is None:
        classes.append(entry)
        return len(classes) - 1
    above = classes[label]
    if above.role != entry.role:
        raise ValueError(f"{above.name} has the role {above.role or 'none'} above and {entry.role or 'none'} here")
    classes[label] = structs.replace(above, colour=above.colour or entry.colour)
    return label
