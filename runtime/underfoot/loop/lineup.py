"""The models that a loop labels with."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from underfoot.errors import UnderfootError
from underfoot.frames import apparent_kind
from underfoot.limits import Kind
from underfoot.model.file import Model
from underfoot.model.labeler import Labeler
from underfoot.model.shipped import AERIAL_MODEL, DEFAULT_MODELS

ModelChoice = Labeler | Model | str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class LabelerOptions:
    """`Labeler`'s keywords. None leaves one as a `Labeler` or a recording has it, or else at its default."""

    threads: int | None = None
    input: Kind | None = None
    priors: Mapping[str, float] | None = None
    provider: str | None = None

    @classmethod
    def of(cls, labeler: Labeler) -> "LabelerOptions":
        return cls(
            threads=labeler.threads, input=labeler.intake.declared, priors=labeler.priors, provider=labeler.provider
        )

    def over(self, other: "LabelerOptions") -> "LabelerOptions":
        return LabelerOptions(**vars(other) | self.keywords())

    def keywords(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class Lineup:
    main: Labeler
    fallbacks: Sequence[Labeler]
    for_grey: Labeler  # the main one, unless each frame goes to the shipped model for its kind

    def __post_init__(self) -> None:
        for fallback in self.fallbacks:
            _check_fallback(fallback, self.main)

    @property
    def labelers(self) -> list[Labeler]:
        return list(dict.fromkeys([self.main, *self.fallbacks, self.for_grey]))

    def suited_to(self, pixels: np.ndarray, planned: Labeler) -> Labeler:
        if self.for_grey is not self.main and apparent_kind(pixels) == "grey":
            return self.for_grey
        return planned

    def judges_of(self, labeler: Labeler) -> list[Labeler]:
        """The models above a fallback that can call a scene unfamiliar."""
        ladder = [self.main, *self.fallbacks]
        above = ladder[: ladder.index(labeler)] if labeler in ladder else []
        return [higher for higher in above if higher.tells_unfamiliar]


def line_up(
    model: ModelChoice | None, fallbacks: Sequence[ModelChoice], *, given: LabelerOptions, sensor_kind: Kind | None
) -> Lineup:
    kind = given.input or sensor_kind
    main = labeler_for(model or default_model(kind), given, LabelerOptions(input=kind))
    like_main = LabelerOptions.of(main)
    return Lineup(
        main=main,
        fallbacks=[labeler_for(choice, given, like_main) for choice in fallbacks],
        for_grey=main if model or kind else labeler_for(default_model("grey"), given, like_main),
    )


def default_model(kind: Kind | None, *, looks_down: bool = False) -> str:
    if looks_down and kind in (None, "thermal"):  # it refuses colour frames when they come
        return AERIAL_MODEL
    return DEFAULT_MODELS["grey" if kind == "grey" else "colour"]


def labeler_for(choice: ModelChoice, given: LabelerOptions, otherwise: LabelerOptions) -> Labeler:
    """A `Labeler` keeps its own options but for those given. It is never changed, since others may share it."""
    if not isinstance(choice, Labeler):
        return Labeler(choice, **given.over(otherwise).keywords())
    own = LabelerOptions.of(choice)
    if given.over(own) == own:
        return choice
    return Labeler(choice.model, **given.over(own).keywords())


def _check_fallback(fallback: Labeler, main: Labeler) -> None:
    """A step down must not change what a label means, nor refuse the frames."""
    if _meanings(fallback) != _meanings(main):
        raise UnderfootError(
            f"{fallback.model.name}: expected a fallback with the classes and roles of {main.model.name} "
            f"({', '.join(main.classes)}), "
            f"found {', '.join(fallback.classes)}; train it with the same class table, on frames that show every class"
        )
    fallback(main.test_card())


def _meanings(labeler: Labeler) -> list[tuple[str, str]]:
    return [(entry.name, entry.role) for entry in labeler.spec.classes]
