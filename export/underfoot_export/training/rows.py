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
    def joined(parts: "list[Rows]") -> "Rows":
        return Rows(
            *(np.concatenate([getattr(part, name) for part in parts]) for name in ("values", "labels", "frames"))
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
        return self[np.sort(np.concatenate([rows[:quota] for rows, quota in zip(members, quotas, strict=True)]))]


def over_frames(
    work: Callable[[Dataset, int, np.random.Generator], Made], dataset: Dataset, seed: int
) -> Iterator[Made]:
    """`work` gets a few frames, the number of the first, and random numbers of their own."""
    parts = list(enumerate(dataset.parts(FRAMES_AT_ONCE)))
    return each(partial(_on_part, work, seed), parts, "Extracting")


def _on_part(work: Callable[[Dataset, int, np.random.Generator], Made], seed: int, part: tuple[int, Dataset]) -> Made:
    return work(part[1], FRAMES_AT_ONCE * part[0], np.random.default_rng([seed, part[0]]))


def labels_at(features: Features, labels: np.ndarray) -> np.ndarray:
    """The true label under each point."""
    assert features.points is not None
    scale = np.array(labels.shape[::-1]) / features.picture.shape[:0:-1]
    x, y = ((features.points[:, :2] + 0.5) * scale).astype(int).T
    return labels[y, x]


def labelled_rows(
    frames: LabelledFrames, settings: Surf | CellRows, planes: int, first: int = 0
) -> Iterator[tuple[Rows, Features, np.ndarray]]:
    """For each frame: its labelled rows, and the features and labels that they came from."""
    extract = settings.build(planes)
    for number, (frame, labels) in enumerate(frames, first):
        features = extract(checked(frame), 0)
        truth = labels_at(features, labels)
        yield Rows(features.values, truth, np.full(len(truth), number, np.int32))[truth != UNKNOWN], features, labels


def sampled(rows: Rows, share: float, rng: np.random.Generator) -> Rows:
    """This share of one frame's rows, with at least one of each class in it."""
    keep = rng.random(len(rows)) < share
    keep[np.unique(rows.labels, return_index=True)[1]] = True
    return rows[keep]
