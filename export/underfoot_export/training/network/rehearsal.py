"""What an adapted model learns from: the user's labels, drawn hazards, and its base's opinion of all the rest."""

from dataclasses import dataclass

import numpy as np

from underfoot.classes import UNKNOWN
from underfoot_export.augment.hazards import DRAWN
from underfoot_export.graphs.mlp import softmax

from .inheritance import Inheritance

# The weights of one cell, where a cell of a full mask weighs one.
STANDING_WEIGHT = 3.0
WATER_WEIGHT = 0.8
OPINION_WEIGHT = 0.3
OTHER_ROLE = 0.6  # how well one of the user's classes agrees with an opinion for another, of another role
MISTAKEN = 0.2  # a class of the base that takes this share of one of the user's is another name for it


@dataclass(frozen=True, kw_only=True)
class Rehearsal:
    labels: np.ndarray  # views x rows x columns
    label_weights: np.ndarray  # by label, drawn and unknown ones too
    opinions: np.ndarray  # views x the base's classes x rows x columns, where 255 is all
    meanings: np.ndarray  # the base's classes x the model's: how well each agrees with an opinion, up to one

    def gradient(self, views: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """The gradient of the summed cross-entropy at these views' logits. Both have their classes last.

        An opinion is met by any class that it may mean, so the user's labels alone decide among those.
        """
        labels = self.labels[views].ravel()
        shares = softmax(np.ascontiguousarray(logits.reshape(len(labels), -1).T), 0)
        opinions = self.opinions[views].swapaxes(0, 1).reshape(-1, len(labels)) / np.float32(255)
        opinions[~self.meanings.any(1)] = 0
        opinions *= np.where(labels == UNKNOWN, np.float32(OPINION_WEIGHT), np.float32(0))
        agreement = self.meanings @ shares + np.float32(1e-20)
        weights = self.label_weights[labels]
        gradient = shares * (weights + opinions.sum(0) - self.meanings.T @ (opinions / agreement))
        known = np.flatnonzero(labels != UNKNOWN)
        gradient[labels[known] % DRAWN, known] -= weights[known]
        return np.ascontiguousarray(gradient.T).reshape(logits.shape)


def label_weights(labels: np.ndarray, balance: np.ndarray, water: int | None) -> np.ndarray:
    """A cell's weight by its label. `balance` is for the user's classes, whose strokes weigh as much as full masks."""
    weights = np.zeros(UNKNOWN + 1, np.float32)
    weights[: len(balance)] = balance / max((labels < DRAWN).mean(), 1e-3)
    weights[DRAWN : 2 * DRAWN] = STANDING_WEIGHT
    if water is not None:
        weights[DRAWN + water] = WATER_WEIGHT
    return weights


def base_shares(labels: np.ndarray, opinions: np.ndarray, classes: int) -> np.ndarray:
    """What the base calls the cells that the user labelled, as shares of each: the base's classes x the model's."""
    sums = np.zeros((opinions.shape[1], classes))
    for view_labels, view_opinions in zip(labels, opinions, strict=True):
        own = view_labels < DRAWN
        sums += view_opinions[:, own] @ np.eye(classes, dtype=np.float32)[view_labels[own]]
    return (sums / np.maximum(sums.sum(0), 1)).astype(np.float32)


def meanings_of(shares: np.ndarray, inheritance: Inheritance) -> np.ndarray:
    """What each opinion may mean: the class of that name, or any of the user's that the base often calls so."""
    same = inheritance.same
    others = np.minimum(shares / MISTAKEN, 1) ** 2
    taught = shares.any(0)
    # Among the user's classes of one role, the base has no say, and between roles only a little.
    roles = np.array([entry.role for entry in inheritance.classes])
    agreement = np.where(roles[:, None] == roles, 1, OTHER_ROLE)
    peers = np.where(np.outer(taught, taught), agreement, 0)
    # Where the user has another name for the same thing, that one wins.
    own = np.where(taught, same @ peers, same * (1 - 0.5 * others.max(1, keepdims=True)))
    return np.maximum(others, own).astype(np.float32)
