"""The roles of a new model's classes: from a model with classes of the same names, and from the user."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from underfoot import UnderfootError
from underfoot.classes import Role, TerrainClass, find_label, label_of
from underfoot.model.file import load_model
from underfoot_export.data.dataset import Dataset

from .methods import View
from .network.inheritance import knows_such_frames

Roles = Mapping[Role, Sequence[str]]  # the names of the classes that the user gives each role


def named_like(dataset: Dataset, known: Sequence[TerrainClass]) -> Dataset:
    """The dataset, whose classes take the colours and roles of the `known` ones with their names."""
    table = dataset.table
    twins = [find_label(name, known) for name in table.names]
    classes = [
        own if twin is None else structs.replace(known[twin], name=own.name)
        for own, twin in zip(table.classes, twins, strict=True)
    ]
    table = replace(table, classes=tuple(classes))
    if None not in twins:  # keep the known order, and so the ids where we can
        table = table.only([twins.index(label) for label in range(len(known)) if label in twins])
    return replace(dataset, table=table)


def with_roles(dataset: Dataset, roles: Roles) -> Dataset:
    """The dataset, with the user's roles over those that its classes had."""
    given = _by_name(roles)
    classes = [structs.replace(own, role=given.get(own.name.casefold(), own.role)) for own in dataset.table.classes]
    return replace(dataset, table=replace(dataset.table, classes=tuple(classes)))


def roles_for_base(roles: Roles, *, opened: Dataset, learned: Dataset, base: str | None, view: View) -> dict[str, Role]:
    """The user's roles by name in lower case. Each must be for a class of the labels, or one that the base hands on."""
    known = list(opened.table.classes)
    if base and any(roles.values()):
        spec = load_model(base).spec
        if learned.intake and knows_such_frames(spec, learned.intake.kind, upright=view == "ahead"):
            known += [entry for entry in spec.classes if find_label(entry.name, opened.table.classes) is None]
    for role, names in roles.items():
        for name in names:
            label_of(name, known, f"--{role}")
    return _by_name(roles)


def _by_name(roles: Roles) -> dict[str, Role]:
    given: dict[str, Role] = {}
    for role, names in roles.items():
        for name in names:
            if given.setdefault(name.casefold(), role) != role:
                raise UnderfootError(f"expected one role for {name}, found --drivable and --landable; leave one out")
    return given
