"""The frames that views are cut from, and the pieces that are pasted into them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from underfoot.classes import labels_with_role
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.shelf import Shelf

from .collage import Piece, cut_figures, cut_pieces
from .roles import OBSTACLE_NAMES, PERSON_NAMES, PUDDLE_NAMES, labels_of_names, with_role
from .scene import Scene

RARE = 0.025  # a class with a smaller share of the pixels is pasted into other scenes
GROUNDLESS = 0.4  # how often a frame with neither ground nor water comes up, where others have 1


class Library:
    def __init__(
        self,
        dataset: Dataset,
        size: tuple[int, int],
        *,
        upright: bool,
        frames: Iterable[tuple[np.ndarray, np.ndarray]] | None = None,
        shares: np.ndarray | None = None,
        folder: Path | None = None,
    ) -> None:
        """`size` is the working size, and `frames` stand in for the dataset's own.

        `shares` are the classes' in the whole dataset, where this is only a part of it.
        With a `folder`, all is kept there and not in memory.
        """
        self.dataset = dataset
        self.upright = upright
        self.view_size = 2 * size[0], 2 * size[1]  # so that the extractor's own shrinking is part of training
        if not upright:  # to enlarge a frame would only blur it
            height, width = dataset.read(dataset.samples[0])[1].shape
            self.view_size = int(np.clip(width, size[0], 2 * size[0])), int(np.clip(height, size[1], 2 * size[1]))
        self._folder = folder
        self.scenes: list[Scene] | Shelf[Scene] = self._store("scenes")
        by_label = []
        for frame, labels in map(dataset.read, dataset.samples) if frames is None else frames:
            scene = self.scene_of(frame, labels)
            self.scenes.append(scene)
            by_label.append(np.bincount(scene.labels.ravel(), minlength=256) / scene.labels.size)
        self._covers = np.array(by_label)[:, : len(dataset.table.classes)]  # frames x classes

        covered = dataset.weights @ self._covers
        if shares is None:
            dataset.require_examples(covered)
            shares = covered / covered.sum()
        self.shares = shares
        self.labelled = float(covered.sum()) if dataset.has_strokes else 1.0  # the share of the pixels
        rare = np.flatnonzero(shares < RARE).tolist()
        weights = dataset.weights * self._interest(rare)
        self._cumulative = np.cumsum(weights) / weights.sum()
        self.rare_pieces = [pieces for pieces in map(self._pieces, rare) if pieces]  # for each such class

    def choose(self, rng: np.random.Generator) -> int:
        """The index of a scene."""
        return min(int(np.searchsorted(self._cumulative, rng.random())), len(self.scenes) - 1)

    def scene_of(self, frame: np.ndarray, labels: np.ndarray) -> Scene:
        """The scene that is kept of a frame: a little larger than a view, to leave room for cropping."""
        full_height, full_width = labels.shape
        width = min(full_width, self.view_size[0] * 5 // 4)
        height = min(full_height, self.view_size[1] * 5 // 4)
        if self.upright:  # keep the shape, so that a roll is a roll
            height = min(round(width * full_height / full_width), width)
        frame = cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)
        frame = cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame[..., :3]
        return Scene(frame, cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))

    def figures(self) -> list[Piece] | Shelf[Piece]:
        """The people, animals and things that stand free on the ground of any scene."""
        classes = self.dataset.table.classes
        ground = with_role(classes, "drivable")
        figures = self._store("figures")
        for label in labels_of_names((*PERSON_NAMES, *OBSTACLE_NAMES), classes):
            for index in np.flatnonzero(self._covers[:, label]):
                for figure in cut_figures(self.scenes[index], label, ground=ground):
                    figures.append(figure)
        return figures

    def _interest(self, rare: list[int]) -> np.ndarray:
        """Frames come up more often if they hold a rare class, and less if they show nothing that lies ahead."""
        shares = self._covers / (self._covers.sum(1, keepdims=True) + 1e-9)
        interest = 1 + 1.5 * (shares[:, rare] > 0.002).sum(1)
        if self.upright:
            classes = self.dataset.table.classes
            level = [*labels_with_role(classes, "drivable"), *labels_of_names(PUDDLE_NAMES, classes)]
            interest[shares[:, level].sum(1) < 0.05] *= GROUNDLESS
        return interest

    def _pieces(self, label: int) -> list[Piece] | Shelf[Piece]:
        pieces = self._store(f"pieces-{label}")
        for index in np.flatnonzero(self._covers[:, label]):
            for piece in cut_pieces(self.scenes[index], label):
                pieces.append(piece)
        return pieces

    def _store(self, name: str) -> list[Any] | Shelf[Any]:
        return Shelf(self._folder / name) if self._folder else []
