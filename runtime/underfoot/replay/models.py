"""A replay's models: those that the recording names, unless the user gives others."""

import logging
from collections.abc import Sequence

from underfoot.classes import find_label
from underfoot.errors import UnderfootError
from underfoot.loop.lineup import LabelerOptions, Lineup, ModelChoice, default_model, labeler_for
from underfoot.model.file import Model, load_model
from underfoot.model.labeler import Labeler
from underfoot.model.shipped import is_shipped
from underfoot.sources.files.recordings import Recording

log = logging.getLogger(__name__)


def line_up_as_recorded(
    recording: Recording, model: ModelChoice | None, fallbacks: Sequence[ModelChoice] | None, *, given: LabelerOptions
) -> tuple[Lineup, dict[str, Labeler]]:
    """The lineup, and by their recorded names the labelers that take the recording through the same steps again."""
    run = recording.run
    main = _main_labeler(recording, model, given)
    as_recorded = _as_recorded(recording, main, given)
    further = {name: labeler for name, labeler in as_recorded.items() if labeler is not main}
    if fallbacks is None:
        fallbacks = [further[name] for name in run.fallbacks if name in further]
    lineup = Lineup(
        main=main,
        fallbacks=[labeler_for(choice, given, LabelerOptions.of(main)) for choice in fallbacks],
        for_grey=next((labeler for name, labeler in further.items() if name not in run.fallbacks), main),
    )
    return lineup, as_recorded


def _main_labeler(recording: Recording, choice: ModelChoice | None, given: LabelerOptions) -> Labeler:
    run = recording.run
    choice = choice or _recorded_main(recording) or default_model(given.input or run.input)
    model = choice if isinstance(choice, Labeler | Model) else load_model(choice)
    priors_fit = all(find_label(name, model.spec.classes) is not None for name in run.priors)
    return labeler_for(model, given, LabelerOptions(input=run.input, priors=run.priors if priors_fit else None))


def _recorded_main(recording: Recording) -> Model | None:
    if not recording.run.models:
        return None
    name, sha256 = next(iter(recording.run.models.items()))
    model = _recorded_model(recording, name)
    if model is None:
        raise UnderfootError(
            f"{recording.name} was recorded with {name} (SHA-256 {sha256[:12]}), which is not here; pass --model"
        )
    return model


def _as_recorded(recording: Recording, main: Labeler, given: LabelerOptions) -> dict[str, Labeler]:
    """There are none unless `main` is the recorded one: another model just labels the frames."""
    models = recording.run.models
    if not models:
        return {}
    main_name, *further = models
    same_shipped = main.model.name == main_name and is_shipped(main_name)
    if not same_shipped and main.model.sha256 != models[main_name]:
        return {}
    labelers = {main_name: main}
    for name in further:
        model = _recorded_model(recording, name)
        if model:
            labelers[name] = labeler_for(model, given, LabelerOptions.of(main))
    return labelers


def _recorded_model(recording: Recording, name: str) -> Model | None:
    """None if it is not here. A shipped model stands in for an earlier release's of the same name."""
    try:
        model = load_model(name)
    except (UnderfootError, OSError):
        return None
    if model.sha256 == recording.run.models[name]:
        return model
    if not is_shipped(name):
        return None
    release = recording.run.version
    log.warning("%s was recorded with the %s of release %s, so labels may differ.", recording.name, name, release)
    return model
