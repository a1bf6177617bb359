"""Strokes, spread to the cells that a base model sees alike. It takes a tenth of a second, where adapting takes many.

It is kernel logistic regression on the base's inner layers, with the base's own opinion as the prior.
So a cell that is unlike every stroke keeps that opinion.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from underfoot.classes import UNKNOWN
from underfoot_export.graphs.mlp import softmax
from underfoot_export.training.shared.adam import Adam
from underfoot_export.training.shared.balance import class_weights

from .base_model import BaseModel
from .rehearsal import MISTAKEN

MOST_CELLS = 4000  # that it learns from
LANDMARKS = 192  # the cells that every other is compared with
REACH = 1.0  # the squared distance at which likeness has fallen to 1/e
DOUBT = 0.01  # the prior share of a class that the base rules out
STIFFNESS = 0.15  # the weight of the penalty on leaving the prior, where a cell's loss has 1
BALANCE = 0.3
STEPS = 80
RATE = 0.6
CELL_WEIGHT = 0.25  # of a cell's own statistics, where each inner layer has a length of one
# Of those of `Outputs`.
LAYERS = ("logits", "half", "quarter")


@dataclass(frozen=True)
class Cells:
    """Some cells, as the base sees them."""

    looks: np.ndarray  # cells x features
    opinions: np.ndarray  # cells x the base's classes

    def only(self, chosen: np.ndarray) -> "Cells":
        return Cells(self.looks[chosen], self.opinions[chosen])

    @staticmethod
    def joined(parts: "list[Cells]") -> "Cells":
        return Cells(np.vstack([part.looks for part in parts]), np.vstack([part.opinions for part in parts]))


class Eye:
    """What a base model makes of each cell of a grid."""

    def __init__(self, base: BaseModel, shape: tuple[int, ...]) -> None:
        self._layers = base.inner_layers(shape, LAYERS)

    def __call__(self, grid: np.ndarray) -> Cells:
        logits, *inner = self._layers(grid)
        _, rows, columns = grid.shape
        planes = [CELL_WEIGHT * grid.transpose(1, 2, 0)]
        for layer in inner:
            directions = layer / (np.linalg.norm(layer, axis=0) + 1e-6)
            planes.append(cv2.resize(np.ascontiguousarray(directions.transpose(1, 2, 0)), (columns, rows)))
        opinions = softmax(logits, 0).reshape(len(logits), -1).T
        return Cells(np.dstack(planes).reshape(rows * columns, -1), opinions)


class Spread:
    def __init__(self, cells: Cells, labels: np.ndarray, same: np.ndarray) -> None:
        """`labels` are those of the cells. `same` is the base's classes x ours: one where they have the same name."""
        rng = np.random.default_rng(0)
        chosen = _fair_sample(labels, MOST_CELLS, rng)
        cells = cells.only(chosen)
        truths = np.eye(same.shape[1], dtype=np.float32)[labels[chosen]]
        # A class of a new name starts out as whatever the base takes it for.
        taken_for = cells.opinions.T @ truths / np.maximum(truths.sum(0), 1)
        self._meanings = np.where(same.any(0), same, np.minimum(taken_for / MISTAKEN, 1) ** 2)
        self._floor = np.where(same.any(0) | truths.any(0), np.float32(DOUBT), np.float32(1e-9))
        self._landmarks = cells.looks[_fair_sample(labels[chosen], LANDMARKS, rng)]
        self._shifts = np.zeros((len(self._landmarks), same.shape[1]), np.float32)
        if len(chosen):
            self._fit(cells, truths)

    def memberships(self, cells: Cells) -> np.ndarray:
        """Cells x classes."""
        return softmax(self._prior(cells) + self._likeness(cells.looks) @ self._shifts)

    def strangeness(self, cells: Cells) -> np.ndarray:
        """For each cell, from 0 if it is like a stroke to 1 if it is like none."""
        return 1 - self._likeness(cells.looks).max(1, initial=0)

    def _prior(self, cells: Cells) -> np.ndarray:
        return np.log(cells.opinions @ self._meanings + self._floor)

    def _likeness(self, looks: np.ndarray) -> np.ndarray:
        """Cells x landmarks."""
        squares = np.square(looks).sum(1)[:, None] + np.square(self._landmarks).sum(1)
        return np.exp((2 * looks @ self._landmarks.T - squares) / np.float32(REACH))

    def _fit(self, cells: Cells, truths: np.ndarray) -> None:
        # In these coordinates the penalty is a plain sum of squares, and few steps are needed.
        strengths, axes = np.linalg.eigh(self._likeness(self._landmarks))
        whitening = axes / np.sqrt(np.maximum(strengths, 0) + np.float32(1e-3))
        features = np.ascontiguousarray((self._likeness(cells.looks) @ whitening).T)
        prior = np.ascontiguousarray(self._prior(cells).T)
        weights = (truths @ class_weights(truths.sum(0) + 1, BALANCE)).astype(np.float32)
        shifts = np.zeros((truths.shape[1], len(features)), np.float32)
        adam = Adam([shifts], [RATE], steps=STEPS)
        for _ in range(STEPS):
            errors = (softmax(prior + shifts @ features, 0) - truths.T) * weights
            adam.step([errors @ features.T + STIFFNESS * shifts])
        self._shifts = whitening @ shifts.T


def _fair_sample(labels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The places of at most `count` labelled cells. A class with few gets more than its share."""
    known = np.flatnonzero(labels != UNKNOWN)
    if len(known) <= count:
        return known
    chances = np.bincount(labels[known])[labels[known]] ** -0.5
    return rng.choice(known, count, replace=False, p=chances / chances.sum())
