"""From a folder or a file to a dataset: finding the split, and its class table."""

import logging
from collections.abc import Sequence
from pathlib import Path

from underfoot import UnderfootError

from .class_file import read_class_table
from .class_table import ClassTable, Declared, derived_table
from .dataset import Dataset
from .formats.archive import unpacked
from .formats.base import SPLITS, Found
from .formats.discovery import read_all, unwrapped
from .formats.legends import YCOR, legend_in
from .problems import MOST_LISTED, refuse

log = logging.getLogger(__name__)


def open_dataset(
    path: Path,
    splits: Sequence[str],
    classes: Path | None = None,
    *,
    band: int | None = None,
    images: Path | None = None,
    for_checking: bool = False,
) -> Dataset:
    """The dataset in a folder or a zip file: one split, or a root, of which the first of `splits` that exists is taken.

    Problems raise at once, unless it is opened `for_checking`, which will find more.
    """
    if not path.exists():
        raise UnderfootError(f"{path}: no such folder; give a dataset's folder or zip file")
    if images and not images.is_dir():
        raise UnderfootError(f"{images}: no such folder; give a dataset's folder or zip file")
    place = _place_of(path)
    found = read_all(place, images.absolute() if images else None)
    chosen = _chosen_split(path, found, splits)
    problems = [problem for split, problem in found.problems if split in (chosen, "")]

    folder = place if place.is_dir() else place.parent
    split_folder = _folder_of(chosen, folder)
    named_as_split = place.name.lower() in SPLITS
    # A split's classes may be described in the folder above it.
    looks_above = place.is_dir() and (named_as_split or not (place / "classes.csv").exists())
    declared = found.declared
    if looks_above and not declared:
        declared = legend_in(place.parent)

    table_file = table_path(split_folder, classes)
    # Labels that name their classes take no stray table from the folder above, unless they are one split of it.
    stray = table_file.parent.resolve() not in (split_folder.resolve(), folder.resolve()) and not named_as_split
    if declared and not classes and (stray or not table_file.is_file()):
        table = derived_table(path, declared)
    else:
        table = _table_from_file(split_folder, classes, declared)

    for note in found.notes[:MOST_LISTED]:
        log.info("%s.", note)
    if not for_checking:
        refuse(path, problems)
    has_table_above = looks_above and table_path(split_folder).is_file() and not found.declared
    return Dataset(
        split=path if path.is_file() else split_folder,
        table=table,
        samples=[sample for sample in found.samples if sample.split == chosen],
        others=[sample for sample in found.samples if sample.split != chosen],
        band=band,
        is_split=bool(chosen) or named_as_split or has_table_above,
        problems=problems,
    )


def table_path(split: Path, classes: Path | None = None) -> Path:
    """The class table's file. It is looked for where the user stands, then in the split, then in the dataset's root."""
    name = classes or Path("classes.csv")
    places = [split / name, split.resolve().parent / name]
    usual = classes or places[split.name.lower() in SPLITS]
    if classes:
        places.insert(0, classes)
    return next((place for place in places if place.is_file()), usual)


def _place_of(path: Path) -> Path:
    """The folder or the label file to read, out of any zip file or wrapping folder."""
    if path.suffix.lower() == ".zip" and path.is_file():
        path = unpacked(path)
    return unwrapped(path.absolute()) if path.is_dir() else path.absolute()


def _chosen_split(path: Path, found: Found, wanted: Sequence[str]) -> str:
    """The name of the split to take, which is empty for frames that are in none."""
    with_frames = {sample.split for sample in found.samples}
    for name in [*(SPLITS[name] for name in wanted), ""]:
        if name in with_frames:
            return name
    present = with_frames | {split for split, _ in found.problems}
    named = present - {""}
    if len(named) == 1 and path.is_file():  # a file that is one split
        return named.pop()
    refuse(path, [problem for _, problem in found.problems])
    raise UnderfootError(
        f"{path}: expected a {wanted[0]} split with pictures and labels, found none; "
        f"to use {' or '.join(sorted(present))}, name its folder"
    )


def _folder_of(split: str, root: Path) -> Path:
    """The split's own folder, or the root if it has none."""
    for entry in root.iterdir():
        if SPLITS.get(entry.name.lower()) == split and entry.is_dir():
            return entry
    return root


def _table_from_file(split: Path, classes: Path | None, declared: list[Declared]) -> ClassTable:
    own_file = table_path(split)
    own = read_class_table(own_file) if classes and declared and own_file.is_file() else None
    if declared and declared[0] is YCOR[0]:  # then the table's own ids and colours say it all
        declared = []
    return read_class_table(table_path(split, classes)).for_labels(declared, own)
