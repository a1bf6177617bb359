"""The models that a loop labels with."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from underfoot.errors import UnderfootError
from underfoot.frames import Kind
from underfoot.model.file import Model, load_model
from underfoot.model.labeler import Labeler
from underfoot.model.shipped import DEFAULT_MODELS, shipped_names
from underfoot.replay.settings import recorded_model
from underfoot.sources import Source

ModelChoice = Labeler | Model | str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """None leaves a setting as a `Labeler` or a recording has it, or else at its default."""

    threads: int | None = None
    input: Kind | None = None
    priors: Mapping[str, float] | None = None
    provider: str | None = None

    def over(self, other: "ModelSettings") -> "ModelSettings":
        given = {name: value for name, value in vars(self).items() if value is not None}
        return ModelSettings(**vars(other) | given)


_DEFAULTS = ModelSettings(threads=1, priors={}, provider="cpu")


class Lineup:
    def __init__(
        self, source: Source, model: ModelChoice | None, fallbacks: Sequence[ModelChoice] | None, given: ModelSettings
    ) -> None:
        run = source.recorded
        kind = given.input or source.kind
        by_kind = not (model or run or kind)  # each frame goes to the shipped model for its kind
        if model is None and run:
            model = _recorded_main(source)
        model = model or DEFAULT_MODELS["grey" if kind == "grey" else "colour"]
        model = model if isinstance(model, Labeler | Model) else load_model(model)
        names = {entry.name.casefold() for entry in model.spec.classes}
        priors = run.priors if run and {name.casefold() for name in run.priors} <= names else None
        self.main = _labeler(model, given, ModelSettings(input=kind, priors=priors).over(_DEFAULTS))
        like_main = _settings_of(self.main)

        self.as_recorded = _as_recorded(source, self.main, given)
        self.for_grey = _labeler(DEFAULT_MODELS["grey"], given, like_main) if by_kind else self.main
        if run:
            further = {name: labeler for name, labeler in self.as_recorded.items() if labeler is not self.main}
            self.for_grey = next((further[name] for name in further if name not in run.fallbacks), self.main)
            if fallbacks is None:
                fallbacks = [further[name] for name in run.fallbacks if name in further]
        self.fallbacks = [_labeler(choice, given, like_main) for choice in fallbacks or ()]
        for fallback in self.fallbacks:
            _check_fallback(fallback, self.main)
        self.labelers = list(dict.fromkeys([self.main, *self.fallbacks, self.for_grey]))

    def judges_of(self, labeler: Labeler) -> list[Labeler]:
        """The models above a fallback that can call a scene unfamiliar."""
        ladder = [self.main, *self.fallbacks]
        above = ladder[: ladder.index(labeler)] if labeler in ladder else []
        return [higher for higher in above if higher.tells_unfamiliar]


def _recorded_main(source: Source) -> Model | None:
    run = source.recorded
    if not (run and run.models):
        return None
    name, sha256 = next(iter(run.models.items()))
    if model := recorded_model(run, name, source.name):
        return model
    raise UnderfootError(
        f"{source.name} was recorded with {name} (SHA-256 {sha256[:12]}), which is not here; pass --model"
    )


def _as_recorded(source: Source, main: Labeler, given: ModelSettings) -> dict[str, Labeler]:
    """By their recorded names, the models that take a recording through the same steps again.

    There are none unless `main` is the recorded one: another model just labels the frames.
    """
    run = source.recorded
    if not (run and run.models):
        return {}
    main_name, *further = run.models
    same_shipped = main.model.name == main_name and main_name in shipped_names()
    if not same_shipped and main.model.sha256 != run.models[main_name]:
        return {}
    labelers = {main_name: main}
    for name in further:
        if model := recorded_model(run, name, source.name):
            labelers[name] = _labeler(model, given, _settings_of(main))
    return labelers


def _settings_of(labeler: Labeler) -> ModelSettings:
    return ModelSettings(
        threads=labeler.threads, input=labeler.intake.declared, priors=labeler.priors, provider=labeler.provider
    )


def _labeler(choice: ModelChoice, given: ModelSettings, otherwise: ModelSettings) -> Labeler:
    """A `Labeler` keeps its own settings but for those given. It is never changed, since others may share it."""
    if isinstance(choice, Labeler):
        otherwise = _settings_of(choice)
        if given.over(otherwise) == otherwise:
            return choice
        choice = choice.model
    return Labeler(choice, **vars(given.over(otherwise)))


def _check_fallback(fallback: Labeler, main: Labeler) -> None:
    """A step down must not change what a label means, nor refuse the frames."""
    ours, theirs = ([(entry.name, entry.role) for entry in labeler.spec.classes] for labeler in (main, fallback))
    if ours != theirs:
        raise UnderfootError(
            f"{fallback.model.name}: expected a fallback with the classes and roles of {main.model.name} "
            f"({', '.join(main.classes)}), "
            f"found {', '.join(fallback.classes)}; train it with the same class table, on frames that show every class"
        )
    fallback(main.test_card())
