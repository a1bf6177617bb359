"""The class table: which ids, colours and names in the labels belong to which class."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from underfoot import UnderfootError
from underfoot.classes import MAX_CLASSES, UNKNOWN, Role, TerrainClass, find_label

from .colours import distinct_colour

UNLISTED = 254  # what `index` gives for an id that the table lacks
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
    left_out: tuple[str, ...] = ()  # of those names

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.classes]

    def label_of(self, name: str) -> int | None:
        """The label for a name in a label file: 255 if it is left out, and None if the table lacks it."""
        label = find_label(name.strip(), self.classes)
        if label is not None:
            return label
        return self.aliases.get(name.strip().casefold(), UNKNOWN if means_unlabelled(name) else None)

    def for_labels(self, declared: Iterable[Declared], own: "ClassTable | None" = None) -> "ClassTable":
        """This table with the ids and colours that the labels declare. A name in their `own` leads here by its id."""
        table = replace(self, aliases=self._aliases_from(own) if own else {})
        coded = [entry for entry in declared if entry.id is not None]
        if not coded:
            return table
        index = no_ids()
        colours = []
        for entry in coded:
            label = table.label_of(entry.name)
            if entry.id is not None and entry.id < len(index):
                index[entry.id] = UNLISTED if label is None else label
            if entry.colour is not None and label is not None:
                colours.append((entry.colour, label))
        return replace(table, index=index, colours=unambiguous(colours))

    def _aliases_from(self, own: "ClassTable") -> dict[str, int]:
        aliases = {}
        for own_label, name in enumerate(own.names):
            labels = self.index[own.index == own_label]
            if len(labels) and labels[0] != UNLISTED:
                aliases[name.casefold()] = int(labels[0])
        return aliases

    def without(self, labels: Iterable[int]) -> "ClassTable":
        return self.only(sorted(set(range(len(self.classes))) - set(labels)))

    def only(self, kept: list[int]) -> "ClassTable":
        """The table of these classes, in this order. The others are left out."""
        renumbered = np.full(256, UNKNOWN, np.uint8)
        renumbered[kept] = range(len(kept))
        renumbered[UNLISTED] = UNLISTED
        aliases = {name.casefold(): label for label, name in enumerate(self.names)} | dict(self.aliases)
        return replace(
            self,
            classes=tuple(self.classes[label] for label in kept),
            index=renumbered[self.index],
            colours={colour: int(renumbered[label]) for colour, label in self.colours.items()},
            aliases={name: int(renumbered[label]) for name, label in aliases.items()},
        )


def derived_table(path: Path, declared: list[Declared]) -> ClassTable:
    """The table of labels that name their own classes."""
    firsts: dict[str, Declared] = {}
    for entry in declared:
        if not means_unlabelled(entry.name):
            firsts.setdefault(entry.name.strip().casefold(), entry)
    classes = []
    for position, entry in enumerate(firsts.values()):
        if not is_class_name(entry.name.strip()):
            raise UnderfootError(
                f"{path}: expected a class's name to be 1 to 100 printable characters, found {entry.name[:40]!r}"
            )
        colour = distinct_colour(position) if entry.colour is None else f"#{entry.colour:06x}"
        classes.append(TerrainClass(entry.name.strip(), colour, entry.role))
    if not 1 <= len(classes) < UNLISTED:
        raise UnderfootError(
            f"{path}: expected 2 to {MAX_CLASSES} classes, found {len(classes)}; merge some in classes.csv"
        )
    left_out = tuple(dict.fromkeys(entry.name for entry in declared if means_unlabelled(entry.name)))
    return ClassTable(path, tuple(classes), no_ids(), derived=True, left_out=left_out).for_labels(declared)


def is_class_name(text: str) -> bool:
    return bool(re.fullmatch(r"[^\x00-\x1f\ud800-\udfff]{1,100}", text))


def no_ids() -> np.ndarray:
    """The index of a table that lists no id."""
    index = np.full(256, UNLISTED, np.uint8)
    index[UNKNOWN] = UNKNOWN
    return index


def unambiguous(pairs: Iterable[tuple[int, int]]) -> dict[int, int]:
    """The label of each colour, from pairs of the two. A colour that several classes share names none."""
    labels: dict[int, int] = {}
    for colour, label in pairs:
        labels[colour] = label if labels.get(colour, label) == label else UNLISTED
    return labels


def means_unlabelled(name: str) -> bool:
    return name.strip().casefold().strip("_") in UNLABELLED
