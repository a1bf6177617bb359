"""Frames with their labels, whatever format they came in."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps
from tqdm import tqdm

from underfoot import UnderfootError
from underfoot.errors import FrameError
from underfoot.frames import Kind, apparent_kind, checked
from underfoot.images.reading import read_frame
from underfoot.model.intake import Intake, Mapping, Stretch
from underfoot.system.prefetch import prefetched

from .class_table import ClassTable, derived_table, read_class_table
from .formats.archive import unpacked
from .formats.base import SPLITS, Sample
from .formats.discovery import read_all, unwrapped
from .formats.masks import YCOR, read_legend

log = logging.getLogger(__name__)

MOST_LISTED = 40
SPARSE = 0.3  # frames with less of them labelled have strokes, not outlines


@dataclass(frozen=True)
class Dataset:
    split: Path
    table: ClassTable
    samples: Sequence[Sample]
    band: int | None = None
    intake: Intake | None = None  # if set, frames come as a model of its kind sees them
    is_split: bool = True  # false if nothing says which frames are for training
    others: Sequence[Sample] = ()  # of the other splits
    problems: Sequence[str] = ()  # found so far; only a dataset opened for checking has any
    counts: np.ndarray | None = None  # once checked, the pixels of each class in each frame
    has_strokes: bool = False  # once checked: most pixels are unlabelled

    def read(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """The frame, and its labels as class indices."""
        frame = read_frame(sample.image, self.band)
        labels = self.labels(sample, frame.shape[:2])
        try:
            return (self.intake(frame) if self.intake else frame), labels
        except FrameError as error:
            raise FrameError(f"{sample.image}: {error}") from None

    def labels(self, sample: Sample, shape: tuple[int, int]) -> np.ndarray:
        labels = sample.label.draw(self.table, shape)
        if labels.shape != shape and labels.shape[::-1] == shape:  # its tool did not turn the picture as EXIF asks
            turned = Image.fromarray(labels)
            turned.getexif()[ExifTags.Base.Orientation] = orientation_of(sample.image)
            labels = np.array(ImageOps.exif_transpose(turned))
        if labels.shape != shape:
            raise UnderfootError(
                f"{sample.label.path}: expected the size of {sample.image.name}, {shape[1]}x{shape[0]}, "
                f"found {labels.shape[1]}x{labels.shape[0]}; export the label again at that size"
            )
        return labels

    def only(self, chosen: Sequence[int] | np.ndarray) -> "Dataset":
        counts = None if self.counts is None else self.counts[np.asarray(chosen, int)]
        return replace(self, samples=[self.samples[index] for index in chosen], counts=counts, others=())

    def frames(self, activity: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Every frame with its labels, behind a progress bar."""
        return iter(
            tqdm(prefetched(self.read, self.samples), activity, len(self.samples), unit=" frames", mininterval=1)
        )

    def for_model(self, declared: Kind | None, mapping: Mapping | None = None, one_channel: bool = False) -> "Dataset":
        """As seen by a new model of the declared kind, or else of the kind that a few frames look like."""
        kinds = {apparent_kind(checked(read_frame(sample.image, self.band))) for sample in self.thinned(5).samples}
        kind = declared or ("thermal" if mapping else min(kinds))
        if mapping and kind != "thermal":
            raise UnderfootError(
                f"a range in degrees needs thermal frames, found --input {kind}; leave one of them out"
            )
        kind = "grey" if one_channel and kind == "colour" else kind
        return replace(self, intake=Intake(kind, mapping or Stretch(), declared, "the new model"))

    def working_size(self, area: int, steps: tuple[int, int]) -> tuple[int, int]:
        """The frames' own size, shrunk to about this area, in whole steps."""
        height, width = read_frame(self.samples[0].image, self.band).shape[:2]
        zoom = min(1, (area / (width * height)) ** 0.5)
        width, height = (
            int(np.clip(round(side * zoom / step) * step, max(step, 64), 1024))
            for side, step in zip((width, height), steps, strict=True)
        )
        return width, height

    @property
    def shares(self) -> np.ndarray:
        assert self.counts is not None
        return self.counts.sum(0) / self.counts.sum()

    def parts(self, frames: int) -> "list[Dataset]":
        """In order, with at most this many frames each."""
        every = range(len(self.samples))
        return [self.only(every[start : start + frames]) for start in every[::frames]]

    @property
    def planes(self) -> int:
        assert self.intake is not None
        return self.intake.planes

    def thinned(self, most: int) -> "Dataset":
        """At most this many frames, evenly spaced."""
        chosen = np.linspace(0, len(self.samples) - 1, min(most, len(self.samples))).round().astype(int)
        return self.only(chosen)

    def cut(self, share: float) -> tuple["Dataset", "Dataset"]:
        """The rest, and about this share in blocks of neighbouring frames, since neighbours look alike."""
        count = len(self.samples)
        blocks = max(1, min(8, int(count * share / 5)))
        # Of a few placings of the blocks, the first that leaves every class enough to learn from.
        placings = [
            np.abs(((np.arange(count) + 0.5) * blocks / count + shift / 8) % 1 - 0.5) < share / 2 for shift in range(8)
        ]
        if (counts := self.counts) is not None:
            placings = [held for held in placings if (2 * counts[~held].sum(0) >= counts.sum(0)).all()] or [
                np.zeros(count, bool)
            ]
        return self.only(np.flatnonzero(~placings[0])), self.only(np.flatnonzero(placings[0]))

    def require_examples(self, counts: np.ndarray, what: str = "pixel") -> None:
        empty = [name for name, count in zip(self.table.names, counts, strict=True) if not count]
        if empty:
            raise UnderfootError(
                f"{self.split}: expected examples of every class, found no {what} of {', '.join(empty)}; "
                f"label some, or rename the class to ignore in {self.table.path}"
            )


def orientation_of(image: Path) -> int:
    try:
        with Image.open(image) as opened:
            # A PNG would be decoded in search of a tag that cameras put before the pixels.
            tagged = opened.format != "PNG" or "exif" in opened.info
            return int(opened.getexif().get(ExifTags.Base.Orientation, 1)) if tagged else 1
    except (OSError, ValueError, TypeError):
        return 1


def open_dataset(
    path: Path,
    splits: Sequence[str],
    classes: Path | None = None,
    band: int | None = None,
    images: Path | None = None,
    for_checking: bool = False,
) -> Dataset:
    """`path` is one split, or a root from which the first of `splits` that exists is taken; a folder or a zip file."""
    if not path.exists() or (images and not images.is_dir()):
        raise UnderfootError(
            f"{images if path.exists() else path}: no such folder; give a dataset's folder or zip file"
        )
    place = (unpacked(path) if path.suffix.lower() == ".zip" and path.is_file() else path).absolute()
    place = unwrapped(place) if place.is_dir() else place
    found, folder = read_all(place, images and images.absolute()), place if place.is_dir() else place.parent
    present = {sample.split for sample in found.samples} | {split for split, _ in found.problems}
    wanted = [SPLITS[name] for name in splits]
    chosen = next(
        (name for name in [*wanted, ""] if name in present and any(s.split == name for s in found.samples)), None
    )
    if chosen is None and len(present - {""}) == 1 and path.is_file():  # a file that is one split
        (chosen,) = present - {""}
    problems = [problem for split, problem in found.problems if split in (chosen, "") or chosen is None]
    if chosen is None:
        refuse(path, problems)
        raise UnderfootError(
            f"{path}: expected a {splits[0]} split with pictures and labels, found none; "
            f"to use {' or '.join(sorted(present))}, name its folder"
        )
    inner = (
        entry for entry in folder.iterdir() if entry.is_dir() and chosen and SPLITS.get(entry.name.lower()) == chosen
    )
    split = next(inner, folder)
    beside = place.is_dir() and (place.name.lower() in SPLITS or not (place / "classes.csv").exists())
    declared = found.declared or (read_legend([p for p in place.parent.iterdir() if p.is_file()]) if beside else [])
    own_path, table_file = table_path(split), table_path(split, classes)
    # Labels that name their classes take no stray table from the folder above, unless they are one split of it.
    stray = table_file.parent.resolve() not in (split.resolve(), folder.resolve()) and place.name.lower() not in SPLITS
    if declared and not classes and (stray or not table_file.is_file()):
        table = derived_table(path, declared)
    else:
        own = read_class_table(own_path) if classes and declared and own_path.is_file() else None
        is_ycor = bool(declared) and declared[0] is YCOR[0]  # then the table's own ids and colours say it all
        table = read_class_table(table_file).for_labels([] if is_ycor else declared, own)
    for note in found.notes[:MOST_LISTED]:
        log.info("%s.", note)
    if not for_checking:
        refuse(path, problems)
    samples = [sample for sample in found.samples if sample.split == chosen]
    others = [sample for sample in found.samples if sample.split != chosen]
    is_split = bool(chosen) or place.name.lower() in SPLITS or (beside and own_path.is_file() and not found.declared)
    return Dataset(path if path.is_file() else split, table, samples, band, None, is_split, others, problems)


def refuse(path: Path, problems: Sequence[str]) -> None:
    """Raises with all of them, if there are any."""
    if len(problems) == 1:
        raise UnderfootError(problems[0])
    if problems:
        # Some of each kind come first, so that many of one do not hide another.
        kinds: dict[str, list[str]] = {}
        for problem in problems:
            kinds.setdefault(" ".join(problem.partition(": ")[2].split()[:3]), []).append(problem)
        most = max(3, MOST_LISTED // len(kinds))
        lines = [
            line
            for same in kinds.values()
            for line in (*same[:most], *[f"and {len(same) - most} more like that"] * (len(same) > most))
        ]
        raise UnderfootError("\n  ".join([f"{path} has {len(problems)} problems:", *lines]))


def table_path(split: Path, classes: Path | None = None) -> Path:
    """A table is looked for where the user stands, then in the split, then in the dataset's root."""
    name = classes or Path("classes.csv")
    places = [name] * bool(classes) + [split / name, split.resolve().parent / name]
    return next((place for place in places if place.is_file()), classes or places[-1])
