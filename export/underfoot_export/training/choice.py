"""The method that suits a dataset, where the user names none."""

from dataclasses import replace
from importlib.util import find_spec

from underfoot import UnderfootError
from underfoot.classes import Role, TerrainClass, label_of
from underfoot.model.file import load_model
from underfoot.model.shipped import DEFAULT_MODELS
from underfoot_export.augment.views import OBSTACLE_NAMES, PUDDLE_NAMES
from underfoot_export.data.dataset import Dataset

from .inheritance import knows_such_frames
from .options import Options

ENOUGH_TO_START_AFRESH = {True: 400, False: 100}  # frames, by whether a shipped model could be adapted instead


def choose_method(dataset: Dataset, upright: bool) -> tuple[str, str | None, str]:
    """The method, the model to adapt, and why."""
    assert dataset.intake
    base, count = DEFAULT_MODELS.get(dataset.intake.kind) if upright else None, len(dataset.samples)
    plenty = count >= ENOUGH_TO_START_AFRESH[bool(base)]
    if plenty and base and not _shows_hazards(dataset):
        return "cells-context", base, f"the labels lack obstacles or water, and {base} has learned those"
    if plenty and find_spec("torch"):
        return "cells-context", None, f"{count} frames are enough to learn from nothing"
    reason = "torch is not installed" if plenty else f"{count} frames are few"
    if base:
        return "cells-context", base, f"{reason}, and {base} has learned such views"
    return "cells-mlp", None, f"{reason}, and no shipped model has learned such views"


def _shows_hazards(dataset: Dataset) -> bool:
    """A model that learns from nothing knows only the hazards that are labelled, however many frames it gets."""
    names = {name.casefold() for name in dataset.table.names}
    return bool(names.intersection(OBSTACLE_NAMES) and names.intersection(PUDDLE_NAMES))


def with_roles(dataset: Dataset, like: str, roles: dict[Role, tuple[str, ...]]) -> Dataset:
    """Classes that only the labels name take after that model's of the same names; the user's `roles` come last."""
    classes = list(dataset.table.classes)
    if dataset.table.derived:
        known = {entry.name.casefold(): entry for entry in load_model(like).spec.classes}
        if set(found := [name.casefold() for name in dataset.table.names]) <= set(known):  # keep its ids, if we can
            dataset = replace(dataset, table=dataset.table.only([found.index(name) for name in known if name in found]))
            classes = list(dataset.table.classes)
        twins = [known.get(entry.name.casefold(), entry) for entry in classes]
        classes = [TerrainClass(own.name, twin.colour, twin.role) for own, twin in zip(classes, twins, strict=True)]
    given = _by_name(roles)
    classes = [TerrainClass(own.name, own.colour, given.get(own.name.casefold(), own.role)) for own in classes]
    return replace(dataset, table=replace(dataset.table, classes=tuple(classes)))


def kept_roles(
    roles: dict[Role, tuple[str, ...]], opened: Dataset, checked: Dataset, options: Options
) -> dict[str, Role]:
    """The user's roles by name in lower case. Each must be for a class of the labels, or one that the base hands on."""
    known = {entry.name.casefold(): entry for entry in opened.table.classes}
    if options.base and knows_such_frames(base := load_model(options.base).spec, checked, options.upright):
        known = known | {entry.name.casefold(): entry for entry in base.classes}
    for role, names in roles.items():
        for name in names:
            label_of(name, list(known.values()), f"--{role}")
    return _by_name(roles)


def _by_name(roles: dict[Role, tuple[str, ...]]) -> dict[str, Role]:
    given: dict[str, Role] = {}
    for role, names in roles.items():
        for name in names:
            if given.setdefault(name.casefold(), role) != role:
                raise UnderfootError(f"expected one role for {name}, found --drivable and --landable; leave one out")
    return given
