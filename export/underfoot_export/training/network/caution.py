"""Caution: driving into a hazard costs more than a needless detour, so each hazard's share counts against driving."""

from collections.abc import Sequence

import numpy as np

from underfoot import UnderfootError
from underfoot.classes import TerrainClass, labels_with_role
from underfoot_export.augment.library import RARE
from underfoot_export.augment.roles import OBSTACLE_NAMES, PERSON_NAMES, PUDDLE_NAMES, labels_of_names, movers
from underfoot_export.graphs.mlp import softmax


def cautious_mixing(classes: Sequence[TerrainClass], class_shares: np.ndarray, caution: float) -> np.ndarray:
    """The matrix, classes x classes, that takes hazards from drivable classes.

    A hazard has no role, and is either rare or named as an obstacle, a person or water.
    Where there is ground to land on, people and vehicles count against every other class, since they keep a margin.
    """
    moving = np.isin(np.arange(len(classes)), movers(classes))
    if moving.any() and labels_with_role(classes, "landable") and not labels_with_role(classes, "drivable"):
        return np.eye(len(classes)) - caution * np.outer(~moving, moving)
    drivable = [entry.role == "drivable" for entry in classes]
    hazards = class_shares < RARE
    hazards[labels_of_names((*OBSTACLE_NAMES, *PERSON_NAMES, *PUDDLE_NAMES), classes)] = True
    hazards &= [not entry.role for entry in classes]
    return np.eye(len(classes)) - caution * np.outer(drivable, hazards)


def refuse_idle_caution(mixing: np.ndarray, asked: float | None) -> None:
    if asked and mixing.min() >= 0:
        raise UnderfootError(
            "--caution needs a drivable class, and a class with no role that is named obstacle, person or water, "
            f"or is on under {RARE:.1%} of the labelled pixels; or a landable class, and person or vehicle; "
            "leave it out"
        )


def mixed_shares(logits: np.ndarray, mixing: np.ndarray, temperature: float) -> np.ndarray:
    """The memberships that a finished graph makes of these logits. Classes are axis 1."""
    mixed = np.maximum(np.einsum("kj,nj...->nk...", mixing, softmax(logits / temperature, 1)), 0)
    return mixed / mixed.sum(1, keepdims=True)
