"""Which method a job uses: the one that the user names, or else the one that suits the dataset."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from underfoot.limits import Kind
from underfoot.model.file import ModelSpec
from underfoot.model.intake import Radiometric
from underfoot.model.shipped import AERIAL_MODEL, DEFAULT_MODELS
from underfoot_export.augment.roles import OBSTACLE_NAMES, PERSON_NAMES, PUDDLE_NAMES, VEHICLE_NAMES, labels_of_names
from underfoot_export.data.dataset import Dataset

from .methods import ADAPTING, METHODS, Method, View
from .options import OptionError

# The frames that are enough to learn from nothing.
ENOUGH_BESIDE_A_BASE = 400  # where a shipped model could be adapted instead
ENOUGH_WITH_NO_BASE = 100
HAZARDS: dict[View, dict[str, Sequence[str]]] = {
    "ahead": {"obstacles": OBSTACLE_NAMES, "water": PUDDLE_NAMES},
    "above": {"people": PERSON_NAMES, "vehicles": VEHICLE_NAMES},
}
FROM_NOTHING = ("teacher", "also", "rough", "unlabelled", "unfamiliar")  # options that ask for cells-context


@dataclass(frozen=True)
class Choice:
    name: str
    base: str | None = None  # the model to adapt

    @property
    def method(self) -> Method:
        return ADAPTING if self.base else METHODS[self.name]

    @property
    def label(self) -> str:
        """What a message calls it."""
        return self.flag if self.base else self.name

    @property
    def flag(self) -> str:
        """What asks for it on the command line."""
        return f"--from {self.base}" if self.base else f"--method {self.name}"


def named_choice(
    method: str | None, base: str | os.PathLike[str] | None, options: Mapping[str, object]
) -> Choice | None:
    """The method that the user names or implies, if any."""
    if method is not None and method not in METHODS:
        raise OptionError(f"--method must be one of {', '.join(METHODS)}, and is {method!r}.")
    if base:
        if method not in (None, "cells-context") or options.get("teacher"):
            raise OptionError("--from adapts a cells-context model; leave out --method and --teacher.")
        return Choice("cells-context", os.fspath(base))
    if method:
        return Choice(method)
    return Choice("cells-context") if any(options.get(name) for name in FROM_NOTHING) else None


def choose_method(dataset: Dataset, view: View) -> tuple[Choice, str]:
    """The method that suits the dataset, and why."""
    assert dataset.intake
    in_degrees = isinstance(dataset.intake.mapping, Radiometric)  # no shipped model has learned such levels
    base = None if in_degrees else shipped_base(dataset.intake.kind, view)
    count = len(dataset.samples)
    plenty = count >= (ENOUGH_BESIDE_A_BASE if base else ENOUGH_WITH_NO_BASE)
    hazards = HAZARDS[view]
    if plenty and base and not _shows(dataset, hazards.values()):
        return Choice("cells-context", base), f"the labels lack {' or '.join(hazards)}, and {base} has learned those"
    if plenty and find_spec("torch"):
        return Choice("cells-context"), f"{count} frames are enough to learn from nothing"
    reason = "torch is not installed" if plenty else f"{count} frames are few"
    if base:
        return Choice("cells-context", base), f"{reason}, and {base} has learned such views"
    return Choice("cells-mlp"), f"{reason}, and no shipped model has learned such views"


def shipped_base(kind: Kind, view: str | None) -> str | None:
    """The shipped model that has learned such frames."""
    if view == "above":
        return AERIAL_MODEL if kind == "thermal" else None
    return DEFAULT_MODELS.get(kind)


def _shows(dataset: Dataset, hazards: Iterable[Sequence[str]]) -> bool:
    """Whether each hazard is labelled. However many frames a new model gets, it knows no other hazard."""
    shares = dataset.shares
    return all(shares[labels_of_names(names, dataset.table.classes)].any() for names in hazards)


def usual_view(dataset: Dataset, base: ModelSpec | None) -> View:
    """Where the camera looks from, when the user does not say."""
    if base is not None and not getattr(base.extractor, "upright", True):
        return "above"
    roles = {entry.role for entry in dataset.table.classes}
    return "above" if "landable" in roles and "sky" not in roles else "ahead"
