"""The classes of an adapted model: the user's own, and then those of its base that the user did not name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from underfoot import UnderfootError
from underfoot.classes import MAX_CLASSES, Role, TerrainClass
from underfoot.model.file import ModelSpec
from underfoot_export.data.class_table import colour_gap, unused_colour
from underfoot_export.data.dataset import Dataset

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


def knows_such_frames(base: ModelSpec, dataset: Dataset, upright: bool) -> bool:
    """What a base learned says nothing of frames from another kind of camera, or from above and not ahead."""
    assert dataset.intake
    return base.input == dataset.intake.kind and getattr(base.extractor, "upright", None) == upright


def inherit(
    own: Sequence[TerrainClass], base: Sequence[TerrainClass], roles: Mapping[str, Role], keep: bool = True
) -> Inheritance:
    """`roles` are the user's, by name in lower case. Without `keep`, there are only the user's classes."""
    named = {entry.name.casefold() for entry in own}
    kept = [entry for entry in base if keep and entry.name.casefold() not in named]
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
    same = [[theirs.name.casefold() == ours.name.casefold() for ours in classes] for theirs in base]
    return Inheritance(tuple(classes), np.array(same, np.float32))
