"""Frames with their labels, whatever format they came in."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from underfoot import UnderfootError
from underfoot.errors import FrameError
from underfoot.frames import apparent_kind, checked
from underfoot.images.pictures import orientation_of
from underfoot.images.reading import open_image, read_frame
from underfoot.images.samples import turned
from underfoot.limits import Kind
from underfoot.model.intake import Intake, Mapping, Stretch
from underfoot.system.prefetch import prefetched

from .class_table import ClassTable
from .formats.base import LabelledImage, Origin

PLACINGS = 8  # of the blocks that are cut out, to choose from


@dataclass(frozen=True, kw_only=True)
class Dataset:
    split: Path
    table: ClassTable
    samples: Sequence[LabelledImage]
    band: int | None = None
    intake: Intake | None = None  # if set, frames come as a model of its kind sees them
    is_split: bool = True  # false if nothing says which frames are for training
    others: Sequence[LabelledImage] = ()  # of the other splits
    problems: Sequence[str] = ()  # found so far; only a dataset opened for checking has any
    counts: np.ndarray | None = None  # once checked, the pixels of each class in each frame
    has_strokes: bool = False  # once checked: most pixels are unlabelled

    @property
    def shares(self) -> np.ndarray:
        """Each class's share of the labelled pixels."""
        assert self.counts is not None
        return self.counts.sum(0) / self.counts.sum()

    @property
    def weights(self) -> np.ndarray:
        """Each frame's share of training. The frames of one origin split its weight."""
        sizes = Counter(sample.origin for sample in self.samples)
        weights = np.array([sample.origin.weight / sizes[sample.origin] for sample in self.samples])
        return weights / weights.sum()

    @property
    def planes(self) -> int:
        assert self.intake is not None
        return self.intake.planes

    def read(self, sample: LabelledImage) -> tuple[np.ndarray, np.ndarray]:
        """The frame, and its labels as class indices."""
        frame = read_frame(sample.image, self.band)
        labels = self.labels(sample, frame.shape[:2])
        if self.intake is None:
            return frame, labels
        try:
            return self.intake(frame), labels
        except FrameError as error:
            raise FrameError(f"{sample.image}: {error}") from None

    def labels(self, sample: LabelledImage, shape: tuple[int, int]) -> np.ndarray:
        """The class indices of a picture of this shape."""
        labels = sample.label.draw(self.table, shape)
        if labels.shape != shape and labels.shape[::-1] == shape:  # its tool did not turn the picture as EXIF asks
            with suppress(FrameError), open_image(sample.image) as picture:  # an array has no such tag
                labels = turned(labels, orientation_of(picture))
        if labels.shape != shape:
            raise UnderfootError(
                f"{sample.label.path}: expected the size of {sample.image.name}, {shape[1]}x{shape[0]}, "
                f"found {labels.shape[1]}x{labels.shape[0]}; export the label again at that size"
            )
        return labels

    def frames(self, activity: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Every frame with its labels, behind a progress bar."""
        frames = prefetched(self.read, self.samples)
        return iter(tqdm(frames, activity, len(self.samples), unit=" frames", mininterval=1))

    def for_model(
        self, declared: Kind | None, mapping: Mapping | None = None, *, one_channel: bool = False
    ) -> "Dataset":
        """The dataset as a new model sees it: one of the declared kind, or else of what a few frames look like."""
        if mapping and declared not in (None, "thermal"):
            raise UnderfootError(
                f"a range in degrees needs thermal frames, found --input {declared}; leave one of them out"
            )
        kinds = {apparent_kind(checked(read_frame(sample.image, self.band))) for sample in self.thinned(5).samples}
        kind: Kind = "thermal" if mapping else declared or min(kinds)
        if one_channel and kind == "colour":
            kind = "grey"
        return replace(self, intake=Intake(kind, mapping or Stretch(), declared, owner="the new model"))

    def stretched_by(self, mapping: Mapping) -> "Dataset":
        """The dataset with another stretch of its counts. A range in degrees stays."""
        assert self.intake is not None
        if isinstance(self.intake.mapping, Stretch) and isinstance(mapping, Stretch):
            return replace(self, intake=replace(self.intake, mapping=mapping))
        return self

    def working_size(self, area: int, steps: tuple[int, int]) -> tuple[int, int]:
        """The frames' own width and height, shrunk to about this area, in whole steps."""
        height, width = read_frame(self.samples[0].image, self.band).shape[:2]
        zoom = min(1, (area / (width * height)) ** 0.5)

        def in_steps(side: int, step: int) -> int:
            return int(np.clip(round(side * zoom / step) * step, max(step, 64), 1024))

        return in_steps(width, steps[0]), in_steps(height, steps[1])

    def only(self, chosen: Sequence[int] | np.ndarray) -> "Dataset":
        counts = None if self.counts is None else self.counts[np.asarray(chosen, int)]
        return replace(self, samples=[self.samples[index] for index in chosen], counts=counts, others=())

    def parts(self, frames: int) -> "list[Dataset]":
        """The dataset in order, in parts of at most this many frames."""
        every = range(len(self.samples))
        return [self.only(every[start : start + frames]) for start in every[::frames]]

    def thinned(self, most: int) -> "Dataset":
        """At most this many frames, evenly spaced."""
        chosen = np.linspace(0, len(self.samples) - 1, min(most, len(self.samples))).round().astype(int)
        return self.only(chosen)

    def cut(self, share: float) -> tuple["Dataset", "Dataset"]:
        """The rest, and about this share in blocks of neighbouring frames, since neighbours look alike.

        Each origin with exact labels gives that share, and no other gives any.
        The rest has at least half of every class. If no placing of the blocks leaves that, nothing is cut.
        """
        by_origin: dict[Origin, list[int]] = defaultdict(list)
        for index, sample in enumerate(self.samples):
            if sample.origin.labels == "exact":
                by_origin[sample.origin].append(index)
        for placing in range(PLACINGS):
            held = np.zeros(len(self.samples), bool)
            for indices in by_origin.values():
                held[indices] = _in_blocks(len(indices), share, shift=placing / PLACINGS)
            if self.counts is None or (2 * self.counts[~held].sum(0) >= self.counts.sum(0)).all():
                return self.only(np.flatnonzero(~held)), self.only(np.flatnonzero(held))
        return self.only(range(len(self.samples))), self.only([])

    def require_examples(self, counts: np.ndarray, what: str = "pixel") -> None:
        """Raise unless each class's count is above zero."""
        empty = [name for name, count in zip(self.table.names, counts, strict=True) if not count]
        if empty:
            raise UnderfootError(
                f"{self.split}: expected examples of every class, found no {what} of {', '.join(empty)}; "
                f"label some, or rename the class to ignore in {self.table.path}"
            )


def _in_blocks(count: int, share: float, *, shift: float) -> np.ndarray:
    """Which of so many frames lie in evenly spaced blocks that cover this share. `shift` is a share of the spacing."""
    blocks = max(1, min(8, int(count * share / 5)))
    phase = ((np.arange(count) + 0.5) * blocks / count + shift) % 1
    return np.abs(phase - 0.5) < share / 2
