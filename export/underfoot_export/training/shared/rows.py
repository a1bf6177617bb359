"""Labelled rows of features, from the runtime's own extractors."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from underfoot.classes import UNKNOWN
from underfoot.frames import checked
from underfoot.model.extract import CellRows, Features, Surf
from underfoot_export.data.dataset import Dataset
from underfoot_export.parallel import each

FRAMES_AT_ONCE = 10
Made = TypeVar("Made")
LabelledFrames = Iterable[tuple[np.ndarray, np.ndarray]]
# It gets a few frames, the number of the first, and random numbers of their own.
Work = Callable[[Dataset, int, np.random.Generator], Made]


@dataclass(frozen=True)
class Rows:
    values: np.ndarray
    labels: np.ndarray
    frames: np.ndarray  # which frame each row is from, so that folds can keep a frame together

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: np.ndarray) -> "Rows":
        return Rows(self.values[chosen], self.labels[chosen], self.frames[chosen])

    @staticmethod
    def of_frame(number: int, values: np.ndarray, labels: np.ndarray) -> "Rows":
        return Rows(values, labels, np.full(len(labels), number, np.int32))

    @staticmethod
    def joined(parts: "Iterable[Rows]") -> "Rows":
        parts = list(parts)
        return Rows(
            values=np.concatenate([part.values for part in parts]),
            labels=np.concatenate([part.labels for part in parts]),
            frames=np.concatenate([part.frames for part in parts]),
        )

    def thinned(self, most: int, rng: np.random.Generator, balance: float = 0) -> "Rows":
        """A random sample, with up to 50 rows even of the rarest class.

        Balance 0 keeps the classes' shares, and 1 evens them out.
        """
        if len(self) <= most:
            return self
        members = [rng.permutation(np.flatnonzero(self.labels == label)) for label in np.unique(self.labels)]
        floor = min(50, most // (2 * len(members)))
        claims = np.array([len(rows) for rows in members]) ** (1 - balance)
        quotas = floor + (claims / claims.sum() * (most - floor * len(members))).astype(int)
        chosen = np.concatenate([rows[:quota] for rows, quota in zip(members, quotas, strict=True)])
        return self[np.sort(chosen)]


def over_frames(work: Work[Made], dataset: Dataset, seed: int) -> Iterator[Made]:
    """What `work` makes of each part of the dataset, in order."""
    parts = list(enumerate(dataset.parts(FRAMES_AT_ONCE)))
    return each(partial(_on_part, work, seed), parts, "Extracting")


def _on_part(work: Work[Made], seed: int, numbered: tuple[int, Dataset]) -> Made:
    number, part = numbered
    return work(part, FRAMES_AT_ONCE * number, np.random.default_rng([seed, number]))


def labels_at(features: Features, labels: np.ndarray) -> np.ndarray:
    """The true label under each point."""
    assert features.points is not None
    _, height, width = features.picture.shape
    scale = np.array(labels.shape[::-1]) / (width, height)
    x, y = ((features.points[:, :2] + 0.5) * scale).astype(int).T
    return labels[y, x]


def labelled_rows(
    frames: LabelledFrames, extractor: Surf | CellRows, planes: int, *, first: int = 0
) -> Iterator[tuple[Rows, Features, np.ndarray]]:
    """Each frame's labelled rows, with the features and the labels that they came from."""
    extract = extractor.build(planes)
    for number, (frame, labels) in enumerate(frames, first):
        features = extract(checked(frame), 0)
        rows = Rows.of_frame(number, features.values, labels_at(features, labels))
        yield rows[rows.labels != UNKNOWN], features, labels


def sampled(rows: Rows, share: float, rng: np.random.Generator) -> Rows:
    """This share of one frame's rows, with at least one of each class in it."""
    keep = rng.random(len(rows)) < share
    _, first_of_each_class = np.unique(rows.labels, return_index=True)
    keep[first_of_each_class] = True
    return rows[keep]
