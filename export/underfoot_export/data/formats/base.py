"""What every format's reader gives, and how it finds files."""

import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath
from typing import Literal, Protocol

import numpy as np

from underfoot import UnderfootError
from underfoot.images.reading import SUFFIXES
from underfoot.system.files import natural_order
from underfoot_export.data.class_table import ClassTable, Declared

SPLITS = {
    "train": "train",
    "training": "train",
    "valid": "valid",
    "val": "valid",
    "validation": "valid",
    "test": "test",
    "testing": "test",
}
MAX_FILES = 500_000
MAX_DEPTH = 8
MAX_TEXT_BYTES = 1 << 30
Labels = Literal["exact", "rough", "none"]


class Annotation(Protocol):
    """One picture's labels, in any format."""

    @property
    def path(self) -> Path:
        """The file that it is in."""

    def draw(self, table: ClassTable, shape: tuple[int, int]) -> np.ndarray:
        """Class indices, at the size that the file states, or else at the picture's `shape`."""


@dataclass(frozen=True)
class Origin:
    """The dataset that a frame came from, where training mixes several."""

    path: Path | None = None  # the first dataset has none
    weight: float = 1.0  # of all its frames together
    labels: Labels = "exact"


@dataclass(frozen=True)
class LabelledImage:
    image: Path
    label: Annotation
    split: str = ""
    origin: Origin = Origin()  # frozen


@dataclass
class Found:
    """What a reader found in a folder."""

    samples: list[LabelledImage] = field(default_factory=list)
    declared: list[Declared] = field(default_factory=list)  # the classes, where the labels name them
    problems: list[tuple[str, str]] = field(default_factory=list)  # each with its split
    uncorrected: list[str] = field(default_factory=list)  # label files as `pick` wrote them
    boxes: int = 0  # left out, for want of an outline
    notes: list[str] = field(default_factory=list)


def split_named(name: str) -> str:
    """The split that a name such as `Validation` or `instances_val2017` ends in, or an empty one."""
    words = "".join(letter if letter.isalpha() else " " for letter in name.lower()).split()
    return SPLITS.get(words[-1], "") if words else ""


def is_litter(path: Path) -> bool:
    """Whether it is one of the files that macOS and editors leave."""
    return path.name.startswith((".", "__MACOSX"))


def walk(folder: Path) -> list[Path]:
    """Every file below the folder, in natural order."""
    found = list(islice(_below(folder, depth=0), MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise UnderfootError(f"{folder}: expected at most {MAX_FILES:,} files; name the dataset's own folder")
    return found


def _below(folder: Path, depth: int) -> Iterator[Path]:
    for entry in sorted(folder.iterdir(), key=natural_order):
        if is_litter(entry):
            continue
        if not entry.is_dir():
            yield entry
        elif depth < MAX_DEPTH:
            yield from _below(entry, depth + 1)


def runs_of(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The value and the length of each run in a mask. They are far fewer than its pixels."""
    flat = mask.ravel()
    starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
    return flat[starts], np.diff(starts, append=len(flat))


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise UnderfootError(f"{path}: expected at most {MAX_TEXT_BYTES >> 30} GB of labels; export fewer frames")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise UnderfootError(f"{path}: expected UTF-8 text, found something else; save it as UTF-8") from None


def start_of(path: Path) -> str:
    """Enough of a file to tell its format by."""
    with path.open("rb") as file:
        return file.read(1 << 16).decode(errors="replace")


class Pictures:
    """The pictures of a dataset. A name in a label file only ever chooses among them, so it cannot lead outside."""

    def __init__(self, files: list[Path]) -> None:
        self.all = [path for path in files if path.suffix.lower() in SUFFIXES]
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in self.all:
            self._by_stem[path.stem.casefold()].append(path)

    def at(self, place: Path) -> Path | None:
        """The picture of that name, in that very folder. Its extension may have changed."""
        namesakes = self._by_stem.get(place.stem.casefold(), [])
        return Pictures([path for path in namesakes if path.parent == place.parent]).find(place.name, place.parent)

    def find(self, name: str, near: Path, split: str = "") -> Path | None:
        """The picture whose path ends most like `name`; then one of that split, and then the nearest to `near`."""
        wanted = PurePosixPath(name.replace("\\", "/").casefold())
        wanted_parts = wanted.with_suffix("").parts if wanted.suffix in SUFFIXES else wanted.parts

        def likeness(path: Path) -> tuple[int, bool, int, bool]:
            parts = [part.casefold() for part in path.with_suffix("").parts]
            shared_end = _shared(parts[::-1], wanted_parts[::-1])
            shared_start = _shared(path.parent.parts, near.parts)
            in_split = bool(split) and split in map(split_named, path.parts[shared_start:-1])
            return shared_end, in_split, 2 * shared_start - len(parts), path.suffix.casefold() == wanted.suffix

        stem = wanted_parts[-1] if wanted_parts else ""
        ranked = sorted(self._by_stem.get(stem, []), key=likeness, reverse=True)
        if len(ranked) > 1 and likeness(ranked[0]) == likeness(ranked[1]):
            raise UnderfootError(f"{name} may be {ranked[0]} or {ranked[1]}; remove or rename one")
        return ranked[0] if ranked else None


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    """How many parts the two have in common at their start."""
    return sum(takewhile(bool, map(operator.eq, one, other)))


def missing_picture(label: Path, name: str) -> str:
    return f"{label}: expected its picture {name[:120]} inside the dataset, found none; put it there, or pass --images"
