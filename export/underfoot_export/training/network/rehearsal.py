"""What an adapted model learns from: the user's labels, drawn hazards, and an opinion of all the rest."""

from dataclasses import dataclass

import numpy as np

from underfoot import UnderfootError
from underfoot.classes import UNKNOWN
from underfoot_export.augment.cells import cell_values
from underfoot_export.augment.hazards import DRAWN
from underfoot_export.graphs.mlp import softmax

from .inheritance import Inheritance
from .spreading import Cells, Eye, Spread

# The weights of one cell, where a cell of a full mask weighs one.
STANDING_WEIGHT = 8.0
WATER_WEIGHT = 1.5
OPINION_WEIGHT = 1.0
# The user's labels are spread from at most this many views, and this many cells of each.
SPREAD_VIEWS = 80
SPREAD_CELLS = 200


@dataclass(frozen=True, kw_only=True)
class Rehearsal:
    labels: np.ndarray  # views x rows x columns
    label_weights: np.ndarray  # by label, drawn and unknown ones too
    opinions: np.ndarray  # views x classes x rows x columns, where 255 is all; none where a cell has a label

    def gradient(self, views: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """The gradient of the summed cross-entropy at these views' logits. Both have their classes last."""
        labels = self.labels[views].ravel()
        shares = softmax(np.ascontiguousarray(logits.reshape(len(labels), -1).T), 0)
        wanted = self.opinions[views].swapaxes(0, 1).reshape(-1, len(labels)) * np.float32(OPINION_WEIGHT / 255)
        known = np.flatnonzero(labels != UNKNOWN)
        wanted[labels[known] % DRAWN, known] = self.label_weights[labels[known]]
        return np.ascontiguousarray((shares * wanted.sum(0) - wanted).T).reshape(logits.shape)


def spread_over(cells: np.ndarray, labels: np.ndarray, eye: Eye, inheritance: Inheritance) -> Spread:
    """The spread of the user's labels in some of these views, whose cells have 8 bits."""
    labelled = np.flatnonzero((labels < DRAWN).any((1, 2)))
    seen = []
    own_labels = []
    for view in labelled[:: 1 + len(labelled) // SPREAD_VIEWS]:
        chosen = np.hstack([_some_of(labels[view] < DRAWN), _some_of(labels[view] == UNKNOWN)])
        seen.append(eye(cell_values(cells[view])).only(chosen))
        own_labels.append(labels[view].ravel()[chosen])
    if not seen:
        raise UnderfootError("the labels are too small to show in any view; draw longer strokes, or raise --views")
    return Spread(Cells.joined(seen), np.hstack(own_labels), inheritance)


def _some_of(cells: np.ndarray) -> np.ndarray:
    places = np.flatnonzero(cells)
    return places[:: 1 + len(places) // SPREAD_CELLS]


def opinion_of(cells: np.ndarray, labels: np.ndarray, *, eye: Eye, spread: Spread) -> np.ndarray:
    """One view's opinions, as `Rehearsal` takes them."""
    unlabelled = np.flatnonzero(labels == UNKNOWN)
    memberships = spread.memberships(eye(cell_values(cells)).only(unlabelled))
    opinions = np.zeros((memberships.shape[1], labels.size), np.uint8)
    opinions[:, unlabelled] = np.rint(255 * memberships.T)
    return opinions.reshape(-1, *labels.shape)


def label_weights(labels: np.ndarray, balance: np.ndarray, water: int | None) -> np.ndarray:
    """A cell's weight by its label. `balance` is for the user's classes, whose strokes weigh as much as full masks."""
    weights = np.zeros(UNKNOWN + 1, np.float32)
    weights[: len(balance)] = balance / max((labels < DRAWN).mean(), 1e-3)
    weights[DRAWN : 2 * DRAWN] = STANDING_WEIGHT
    if water is not None:
        weights[DRAWN + water] = WATER_WEIGHT
    return weights
