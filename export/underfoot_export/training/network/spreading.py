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
from .inheritance import Inheritance

MOST_CELLS = 4000  # that it learns from
MOST_ANCHORS = 1500  # unlabelled cells, which hold on to the classes that have no stroke
ANCHOR_WEIGHT = 0.3  # of them all, where all labelled cells have 1
LANDMARKS = 192  # the cells that every other is compared with
REACH = 3.0  # the squared distance at which likeness has fallen to 1/e
DOUBT = 0.01  # the prior share of a class that the base rules out
STIFFNESS = 1.5  # the weight of the penalty on leaving the prior, where a cell's loss has 1
MISTAKEN = 0.3  # a class of the base that takes this share of one of the user's is another name for it
OTHER_ROLE = 0.3  # how far that holds if their roles differ
OUTNAMED = 0.1  # what is left of the base's class if they do not
BALANCE = 0.3
STEPS = 80
RATE = 0.6
CELL_WEIGHT = 0.5  # of a cell's own statistics, where each inner layer has a length of one
LAYERS = ("logits", "half", "quarter")  # as a wiring's `Outputs` names them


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
    def __init__(self, cells: Cells, labels: np.ndarray, inheritance: Inheritance) -> None:
        """`labels` are those of the cells, by the inheritance's classes. Some should have none."""
        same = inheritance.same
        rng = np.random.default_rng(0)
        chosen = _fair_sample(labels, MOST_CELLS, rng)
        anchors = cells.only(rng.permutation(np.flatnonzero(labels == UNKNOWN))[:MOST_ANCHORS])
        cells = cells.only(chosen)
        truths = np.eye(same.shape[1], dtype=np.float32)[labels[chosen]]
        # What the base calls each labelled class, as shares of it: the base's classes x ours.
        self.taken_for = cells.opinions.T @ truths / np.maximum(truths.sum(0), 1)
        # The base's mean share, at a labelled cell, of the class of that very name.
        self.agreement = float((cells.opinions @ same * truths).sum() / max(len(chosen), 1))
        self._meanings = _meanings(self.taken_for, inheritance)
        self._floor = np.where(same.any(0) | truths.any(0), np.float32(DOUBT), np.float32(1e-9))
        self._landmarks = cells.looks[_fair_sample(labels[chosen], LANDMARKS, rng)]
        self._shifts = np.zeros((len(self._landmarks), same.shape[1]), np.float32)
        if len(chosen):
            weighed = truths * class_weights(truths.sum(0) + 1, BALANCE)
            held = anchors.opinions @ self._meanings * ~truths.any(0)
            held *= ANCHOR_WEIGHT * len(chosen) / max(len(held), 1)
            self._fit(Cells.joined([cells, anchors]), np.vstack([weighed, held]).T.astype(np.float32, order="C"))

    def memberships(self, cells: Cells) -> np.ndarray:
        """Cells x classes."""
        logits = self._prior(cells) + self._likeness(cells.looks) @ self._shifts
        return softmax(np.ascontiguousarray(logits.T), 0).T  # which is quicker along long rows

    def strangeness(self, cells: Cells) -> np.ndarray:
        """For each cell, from 0 if it is like a stroke to 1 if it is like none."""
        return 1 - self._likeness(cells.looks).max(1, initial=0)

    def _prior(self, cells: Cells) -> np.ndarray:
        return np.log(cells.opinions @ self._meanings + self._floor)

    def _likeness(self, looks: np.ndarray) -> np.ndarray:
        """Cells x landmarks."""
        likeness = looks @ (self._landmarks.T * np.float32(2 / REACH))
        likeness -= np.einsum("ij,ij->i", looks, looks)[:, None] / REACH
        likeness -= np.square(self._landmarks).sum(1) / REACH
        return np.exp(likeness, out=likeness)

    def _fit(self, cells: Cells, wanted: np.ndarray) -> None:
        """`wanted` is classes x cells, and a cell weighs as much as its sum there."""
        # In these coordinates the penalty is a plain sum of squares, and few steps are needed.
        strengths, axes = np.linalg.eigh(self._likeness(self._landmarks))
        whitening = axes / np.sqrt(np.maximum(strengths, 0) + np.float32(1e-3))
        features = np.ascontiguousarray((self._likeness(cells.looks) @ whitening).T)
        prior = np.ascontiguousarray(self._prior(cells).T)
        weights = wanted.sum(0)
        shifts = np.zeros((len(wanted), len(features)), np.float32)
        adam = Adam([shifts], [RATE], steps=STEPS)
        for _ in range(STEPS):
            errors = softmax(prior + shifts @ features, 0) * weights - wanted
            adam.step([errors @ features.T + STIFFNESS * shifts])
        self._shifts = whitening @ shifts.T


def _meanings(taken_for: np.ndarray, inheritance: Inheritance) -> np.ndarray:
    """How far each of the base's classes stands for each of ours: the one of its name, and new names for it."""
    same = inheritance.same
    roles = np.array([entry.role for entry in inheritance.classes])
    shares_role = same @ (roles[:, None] == roles) > 0
    new_names = np.minimum(taken_for / MISTAKEN, 1) ** 2 * ~same.any(0)
    # The user's name wins, unless they paint with the base's too.
    outnamed = (new_names * shares_role).max(1, keepdims=True) * ~taken_for.any(0)
    meanings = same * (1 - (1 - OUTNAMED) * outnamed) + new_names * np.where(shares_role, 1, OTHER_ROLE)
    return meanings.astype(np.float32)


def _fair_sample(labels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The places of at most `count` labelled cells. A class with few gets more than its share."""
    known = np.flatnonzero(labels != UNKNOWN)
    if len(known) <= count:
        return known
    chances = np.bincount(labels[known])[labels[known]] ** -0.5
    return rng.choice(known, count, replace=False, p=chances / chances.sum())
