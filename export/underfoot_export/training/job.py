"""One training from start to end: open, check, split, choose a method, fit, write and score."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from underfoot import Labeler
from underfoot.classes import TerrainClass
from underfoot.limits import Kind
from underfoot.model.file import Model, ModelSpec, load_model
from underfoot.model.intake import Radiometric
from underfoot.model.shipped import DEFAULT_MODELS
from underfoot.system.claims import claimed_file
from underfoot.system.extras import require
from underfoot_export import parallel
from underfoot_export.data.checks import checked_dataset, without_unseen
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.formats.base import Labels, Origin
from underfoot_export.data.mixing import mixed
from underfoot_export.data.opening import open_dataset
from underfoot_export.data.provenance import notes_on
from underfoot_export.scoring.tally import evaluate

from .choice import Choice, choose_method, named_choice, usual_view
from .methods import SHARE, USUAL_VALID_SHARE, View, check_values, refuse_unused
from .options import OptionError, Options
from .roles import Roles, named_like, roles_for_base, with_roles

if TYPE_CHECKING:
    from underfoot_export.graphs.writer import Compiled

log = logging.getLogger(__name__)

LEAST_TO_CUT = 5  # frames
FURTHER_DATASETS: dict[str, Labels] = {"also": "exact", "rough": "rough", "unlabelled": "none"}  # by their options


@dataclass(frozen=True, kw_only=True)
class Job:
    """What to train, and on which frames. The fields are the flags of `underfoot train`."""

    dataset: str | os.PathLike[str] | Dataset  # one that is already open keeps its classes as they are
    output: str | os.PathLike[str] | None = None  # with none, the model is only returned
    overwrite: bool = False
    method: str | None = None  # with neither this nor `base`, the one that suits the data
    base: str | os.PathLike[str] | None = None  # the model to adapt
    options: Mapping[str, Any] = field(default_factory=dict)  # the method's own, such as {"steps": 500}
    classes: str | os.PathLike[str] | None = None
    images: str | os.PathLike[str] | None = None
    band: int | None = None
    input: Kind | None = None
    radiometric: Radiometric | None = None
    drivable: Sequence[str] = ()  # the names of classes
    landable: Sequence[str] = ()
    valid_share: float | None = None  # of a dataset with no splits, the share to keep for scoring
    cluster: str | None = None  # a Dask scheduler's address

    @property
    def roles(self) -> Roles:
        return {"drivable": self.drivable, "landable": self.landable}


@dataclass(frozen=True, kw_only=True)
class Trained:
    """A finished job."""

    model: Model  # which `Labeler` takes
    view: View
    learned: Dataset
    held: Dataset  # the frames that were kept out for scoring
    scores: dict[str, float] | None  # on those, if there are any
    coefficients: int


def run(job: Job, announce: Callable[[str], None] = log.info) -> Trained:
    """Train a model, and write it if the job names a file. If a method is picked, `announce` hears which and why."""
    _check(job)
    choice = named_choice(job.method, job.base, job.options)
    if choice:
        refuse_unused(job.options, choice.method, choice.label)
    _refuse_untaught(job)
    require("train")
    with claimed_file(Path(job.output), job.overwrite) if job.output else nullcontext():
        return _run(job, choice, announce)


def _check(job: Job) -> None:
    check_values(job.options)
    if job.input not in (None, *get_args(Kind)):
        raise OptionError(f"--input must be one of {', '.join(get_args(Kind))}, and is {job.input!r}.")
    for role, names in job.roles.items():
        if isinstance(names, str):
            raise OptionError(f"{role} must be a list of classes, such as [{names!r}].")
    if job.valid_share is not None and job.valid_share not in SHARE:
        raise OptionError(f"--valid-share must be {SHARE}, and is {job.valid_share!r}.")


def _refuse_untaught(job: Job) -> None:
    """Adapting spreads the labels by itself; learning from nothing needs a teacher for that."""
    for name in ("rough", "unlabelled", "outliner"):
        if job.options.get(name) and not (job.base or job.options.get("teacher")):
            raise OptionError(f"--{name} needs a teacher to make the labels; add --teacher facebook/dinov2-small.")


def _run(job: Job, choice: Choice | None, announce: Callable[[str], None]) -> Trained:
    base = load_model(job.base).spec if job.base else None
    job = _with_camera_of(base, job)
    opened = mixed(_opened(job), _further_origins(job))
    data = with_roles(opened, job.roles)
    view = job.options.get("view") or usual_view(data, base)
    with parallel.cluster(job.cluster):
        if data.counts is None:
            data = checked_dataset(data, _known_classes(choice, base))
        data = data.for_model(job.input, job.radiometric, one_channel=_sees_one_channel(choice, base))
        learned, held = _cut_for_scoring(data, job.valid_share)
        if choice is None:
            choice, reason = choose_method(learned, view)
            announce(f"Picked {choice.flag}: {reason}.")
            refuse_unused(job.options, choice.method, choice.label)
            if choice.base is None:
                learned, held = _cut_for_scoring(without_unseen(data), job.valid_share)
        if held.samples:
            log.info("No split is given, so %d frames in blocks are kept out for scoring.", len(held.samples))
        roles = roles_for_base(job.roles, opened=opened, learned=learned, base=choice.base, view=view)
        options = _options(job, choice, view=view, roles=roles)
        compiled = _fit(learned, choice, options)
    model = _finish(job, compiled, notes_on(learned, held))
    scores = None
    if held.counts is not None and held.counts.any():
        scores = evaluate(Labeler(model, input=job.input), replace(held, intake=None)).scores()
    return Trained(
        model=model, view=view, learned=learned, held=held, scores=scores, coefficients=compiled.coefficients
    )


def _known_classes(choice: Choice | None, base: ModelSpec | None) -> Sequence[TerrainClass]:
    """The classes that need no example. Until a method is picked, the default model may yet be the base."""
    if base:
        return base.classes
    return () if choice else load_model(DEFAULT_MODELS["colour"]).spec.classes


def _with_camera_of(base: ModelSpec | None, job: Job) -> Job:
    """An infrared base hands on its kind of camera and its range of temperatures, unless the job names others."""
    if base is None or base.input not in ("nir", "thermal") or job.input not in (None, base.input):
        return job
    inherited = base.mapping if isinstance(base.mapping, Radiometric) else None
    return replace(job, input=base.input, radiometric=job.radiometric or inherited)


def _opened(job: Job) -> Dataset:
    if isinstance(job.dataset, Dataset):
        return job.dataset
    dataset = open_dataset(
        Path(job.dataset),
        ["train"],
        Path(job.classes) if job.classes else None,
        band=job.band,
        images=Path(job.images) if job.images else None,
        for_checking=True,
    )
    if not dataset.table.derived:
        return dataset
    return named_like(dataset, load_model(job.base or DEFAULT_MODELS["colour"]).spec.classes)


def _further_origins(job: Job) -> list[Origin]:
    return [
        Origin(Path(path), weight, labels)
        for name, labels in FURTHER_DATASETS.items()
        for path, weight in job.options.get(name, ())
    ]


def _sees_one_channel(choice: Choice | None, base: ModelSpec | None) -> bool:
    if base:
        return base.planes == 1
    return choice is not None and choice.method.one_channel


def _cut_for_scoring(data: Dataset, asked: float | None) -> tuple[Dataset, Dataset]:
    """The frames to learn from, and those to score."""
    if data.is_split and asked:
        raise OptionError(f"--valid-share is for a dataset with no splits, and {data.split} is a split; leave it out.")
    share = asked
    if share is None:
        share = 0 if data.is_split or len(data.samples) < LEAST_TO_CUT else USUAL_VALID_SHARE
    learned, held = data.cut(share)
    if asked and not held.samples:
        raise OptionError(
            f"--valid-share can spare none of these {len(data.samples)} frames; label more, or leave it out."
        )
    return learned, held


def _options(job: Job, choice: Choice, **settled: object) -> Options:
    """The user's options, with whatever the job has settled that the method has a field for."""
    settled |= {"method": choice.name, "base": choice.base, "checkpoint": _checkpoint_folder(job)}
    wanted = {entry.name for entry in fields(choice.method.options)}
    values: dict[str, Any] = {name: value for name, value in settled.items() if name in wanted}
    return choice.method.options(**{**job.options, **values})


def _fit(dataset: Dataset, choice: Choice, options: Options) -> "Compiled":
    require(choice.method.extra)
    module, function = choice.method.trainer.split(":")
    compiled: Compiled = getattr(import_module(f".{module}", __package__), function)(dataset, options)
    return compiled


def _finish(job: Job, compiled: "Compiled", notes: Mapping[str, str]) -> Model:
    """The checked model. Once it is on disk, the saved progress has done its job."""
    from underfoot_export.graphs.writer import checked_model, save_model  # only now is onnx known to be there

    model, _ = checked_model(os.fspath(job.output or "the new model"), compiled, notes)
    if job.output:
        save_model(Path(job.output), model)
    for path in compiled.leftovers:
        path.unlink(missing_ok=True)
        with suppress(OSError):  # until it is empty
            path.parent.rmdir()
    return model


def _checkpoint_folder(job: Job) -> Path | None:
    return Path(f"{os.fspath(job.output)}.checkpoint") if job.output else None
