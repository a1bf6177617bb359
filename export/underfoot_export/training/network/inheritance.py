"""The classes of an adapted model: the user's own, and then those of its base that the user did not name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from underfoot import UnderfootError
from underfoot.classes import MAX_CLASSES, Role, TerrainClass, find_label
from underfoot.limits import Kind
from underfoot.model.file import ModelSpec
from underfoot_export.data.colours import colour_gap, unused_colour

LEAST_COLOUR_GAP = 70  # in RGB levels, between colours that an overlay must tell apart


@dataclass(frozen=True)
class Inheritance:
    classes: tuple[TerrainClass, ...]
    same: np.ndarray  # the base's classes x these: one where they have the same name

    def weights(self, own: np.ndarray, base: ModelSpec) -> np.ndarray:
        """How common each class is: the user's as `own` says, and those that they did not label as in the base."""
        weights = np.array(base.priors or [1 / len(base.classes)] * len(base.classes)) @ self.same
        weights[: len(own)] = np.where(own, own, weights[: len(own)])
        return weights


def knows_such_frames(base: ModelSpec, kind: Kind, upright: bool) -> bool:
    """Whether the base learned from this kind of camera and this view. If not, its classes say nothing here."""
    return base.input == kind and getattr(base.extractor, "upright", None) == upright


def inherit(
    own: Sequence[TerrainClass], base: Sequence[TerrainClass], roles: Mapping[str, Role], *, keep: bool = True
) -> Inheritance:
    """The user's classes, and if `keep`, the base's others. `roles` are the user's, by name in lower case."""
    kept = [entry for entry in base if keep and find_label(entry.name, own) is None]
    if len(own) + len(kept) > MAX_CLASSES:  # to forget free ground endangers nobody
        kept = [entry for entry in kept if entry.role != "drivable" or entry.name.casefold() in roles]
    if len(own) + len(kept) > MAX_CLASSES:
        raise UnderfootError(
            f"expected at most {MAX_CLASSES} classes, found {len(own)} of yours and {len(kept)} that the base keeps "
            f"({', '.join(entry.name for entry in kept)}); merge some of yours in classes.csv, or give them those names"
        )
    classes = list(own)
    for entry in kept:
        colour = entry.colour
        if colour_gap(colour, own) < LEAST_COLOUR_GAP:
            colour = unused_colour([*classes, *kept])
        classes.append(TerrainClass(entry.name, colour, roles.get(entry.name.casefold(), entry.role)))
    same = np.zeros((len(base), len(classes)), np.float32)
    for row, entry in zip(same, base, strict=True):
        label = find_label(entry.name, classes)
        if label is not None:
            row[label] = 1
    return Inheritance(tuple(classes), same)
