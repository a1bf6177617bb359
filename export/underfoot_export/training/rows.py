"""Labelled rows of features, from the runtime's own extractors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from underfoot import UnderfootError
from underfoot.classes import UNKNOWN
from underfoot.extract import CellRows, Features, Surf
from underfoot.frames import Kind, checked, kind_of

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

    def thinned(self, most: int, rng: np.random.Generator) -> "Rows":
        """A random sample that keeps the classes' shares, and up to 50 rows even of the rarest."""
        if len(self) <= most:
            return self
        members = [rng.permutation(np.flatnonzero(self.labels == label)) for label in np.unique(self.labels)]
        floor = min(50, most // (2 * len(members)))
        share = (most - floor * len(members)) / len(self)
        return self[np.sort(np.concatenate([rows[: floor + int(len(rows) * share)] for rows in members]))]


def model_input(frame: np.ndarray, kind: Kind) -> np.ndarray:
    """Checked pixels, if a model of this kind can learn from the frame."""
    found = kind_of(frame)
    if found != kind and (found, kind) != ("colour", "grey"):
        remedy = "pass --input grey" if found == "grey" else "convert it to 8 bits"
        raise UnderfootError(f"expected {kind} frames in the dataset, found a {found} frame; {remedy}")
    return checked(frame)


def labels_at(features: Features, labels: np.ndarray) -> np.ndarray:
    """The true label under each point."""
    assert features.points is not None
    scale = np.array(labels.shape[::-1]) / features.picture.shape[:0:-1]
    x, y = ((features.points[:, :2] + 0.5) * scale).astype(int).T
    return labels[y, x]


def labelled_rows(
    frames: LabelledFrames, settings: Surf | CellRows, kind: Kind
) -> Iterator[tuple[Rows, Features, np.ndarray]]:
    """For each frame: its labelled rows, and the features and labels that they came from."""
    extract = settings.build(3 if kind == "colour" else 1)
    for number, (frame, labels) in enumerate(frames):
        features = extract(model_input(frame, kind), 0)
        truth = labels_at(features, labels)
        yield Rows(features.values, truth, np.full(len(truth), number, np.int32))[truth != UNKNOWN], features, labels


def sampled(rows: Rows, share: float, rng: np.random.Generator) -> Rows:
    """This share of one frame's rows, with at least one of each class in it."""
    keep = rng.random(len(rows)) < share
    keep[np.unique(rows.labels, return_index=True)[1]] = True
    return rows[keep]
