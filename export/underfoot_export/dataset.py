"""The dataset layout: classes.csv, and <split>/images beside <split>/labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from underfoot import UnderfootError
from underfoot.errors import FrameError
from underfoot.frames import Kind, apparent_kind, checked
from underfoot.images import list_images, open_image, read_frame
from underfoot.intake import Intake, Mapping, Stretch
from underfoot.prefetch import prefetched

from .class_table import UNLISTED, ClassTable, read_class_table


@dataclass(frozen=True)
class Sample:
    image: Path
    label: Path


@dataclass(frozen=True)
class Dataset:
    split: Path
    table: ClassTable
    samples: Sequence[Sample]
    band: int | None = None
    intake: Intake | None = None  # if set, frames come as a model of its kind sees them

    def read(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """The frame, and its labels as class indices."""
        frame, ids = read_frame(sample.image, self.band), _read_ids(sample.label)
        if ids.shape != frame.shape[:2]:
            raise UnderfootError(
                f"{sample.label}: expected the size of its image, {frame.shape[1]}x{frame.shape[0]}, "
                f"found {ids.shape[1]}x{ids.shape[0]}; export the label again at that size"
            )
        labels = np.take(self.table.index, ids, mode="clip")
        unlisted = (labels == UNLISTED) | (ids > 255)
        if unlisted.any():
            raise UnderfootError(
                f"{sample.label}: expected only ids from {self.table.path}, "
                f"found {np.unique(ids[unlisted])[:10].tolist()}; "
                "add a row for each, named ignore to leave it out"
            )
        try:
            return (self.intake(frame) if self.intake else frame), labels
        except FrameError as error:
            raise FrameError(f"{sample.image}: {error}") from None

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
    def planes(self) -> int:
        assert self.intake is not None
        return self.intake.planes

    def thinned(self, most: int) -> "Dataset":
        """At most this many frames, evenly spaced."""
        chosen = np.linspace(0, len(self.samples) - 1, min(most, len(self.samples))).round().astype(int)
        return replace(self, samples=[self.samples[index] for index in chosen])

    def cut(self, share: float) -> tuple["Dataset", "Dataset"]:
        """The rest, and about this share in blocks of neighbouring frames, since neighbours look alike."""
        count = len(self.samples)
        blocks = max(1, min(8, int(count * share / 5)))
        held = np.abs((np.arange(count) + 0.5) * blocks / count % 1 - 0.5) < share / 2
        rest, apart = ([s for s, h in zip(self.samples, held, strict=True) if h == wanted] for wanted in (False, True))
        return replace(self, samples=rest), replace(self, samples=apart)

    def require_examples(self, counts: np.ndarray, what: str = "pixel") -> None:
        empty = [name for name, count in zip(self.table.names, counts, strict=True) if not count]
        if empty:
            raise UnderfootError(
                f"{self.split}: expected examples of every class, found no {what} of {', '.join(empty)}; "
                f"label some, or rename the class to ignore in {self.table.path}"
            )


def open_dataset(path: Path, splits: Sequence[str], classes: Path | None = None, band: int | None = None) -> Dataset:
    """`path` is one split, or a root from which the first of `splits` that exists is taken."""
    if not path.is_dir():
        raise UnderfootError(f"{path}: no such folder; give a dataset's folder, or one split of it")
    split = next((folder for folder in (path, *(path / name for name in splits)) if (folder / "images").is_dir()), None)
    if split is None:
        found = ", ".join(sorted(entry.name for entry in path.iterdir())[:8]) or "nothing"
        raise UnderfootError(
            f"{path}: expected images/ or {splits[0]}/images/, found {found}; name the split's own folder"
        )
    return Dataset(split, read_class_table(table_path(split, classes)), _pairs(split), band)


def table_path(split: Path, classes: Path | None = None) -> Path:
    """A table is looked for where the user stands, then in the split, then in the dataset's root."""
    name = classes or Path("classes.csv")
    places = [name] * bool(classes) + [split / name, split.resolve().parent / name]
    return next((place for place in places if place.is_file()), classes or places[-1])


def _pairs(split: Path) -> list[Sample]:
    images = list_images(split / "images")
    if not images:
        raise UnderfootError(f"{split / 'images'}: expected image files, found none; put the frames there")
    found = list_images(split / "labels") if (split / "labels").is_dir() else []
    labels = {path.stem: path for path in sorted(found, key=lambda path: path.suffix.lower() == ".png")}
    unpaired = [path for path in images if path.stem not in labels]
    if unpaired:
        raise UnderfootError(
            f"{split / 'labels'}: expected a label for each image, found none for {len(unpaired)} of {len(images)} "
            f"({', '.join(path.name for path in unpaired[:5])}); add them, or remove those images"
        )
    return [Sample(path, labels[path.stem]) for path in images]


def _read_ids(path: Path) -> np.ndarray:
    with open_image(path) as image:
        if image.format == "JPEG":
            raise UnderfootError(
                f"{path}: expected exact ids, found a JPEG, which alters them; export the label as PNG"
            )
        try:
            ids = np.asarray(image)
        except (OSError, SyntaxError):
            raise UnderfootError(f"{path}: the label is truncated or damaged; export it again") from None
    if ids.ndim == 3 and (ids.shape[2] < 3 or (ids[..., :3] == ids[..., :1]).all()):
        ids = ids[..., 0]
    if ids.ndim == 3 or ids.dtype.kind == "f":
        raise UnderfootError(
            f"{path}: expected one id in each pixel, found colours; export it as a palette or grey PNG"
        )
    return ids.astype(np.uint8) if ids.dtype == bool else ids
