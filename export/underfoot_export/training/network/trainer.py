"""cells-context from nothing: from a dataset to a checked graph."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from underfoot.model.extract import CellGrid, Extractor
from underfoot.model.intake import Stretch
from underfoot.model.paint import Interpolate
from underfoot.system.extras import require
from underfoot_export.augment.roles import PERSON_NAMES, labels_of_names, movers
from underfoot_export.augment.strangers import read_picture
from underfoot_export.augment.views import STRANGERS, STRANGERS_FROM_ABOVE, cells_size
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.provenance import contents_digest
from underfoot_export.data.scratch import scratch_folder
from underfoot_export.graphs.writer import Compiled
from underfoot_export.training.methods import ContextOptions
from underfoot_export.training.shared.balance import class_weights
from underfoot_export.training.shared.spec import model_spec

from . import architectures
from .batches import ViewTensors
from .calibration import calibrated_temperature, held_out, novelty_threshold
from .caution import cautious_mixing, refuse_idle_caution
from .checkpoint import Checkpoint
from .finish import Finish
from .material import material
from .student import Student
from .torch_net import TorchNet

STEPS = 3000
VIEWS = 20_000
BATCH = 32
HOLDOUT = 0.1
LEAST_TO_HOLD_OUT = 40  # frames; fewer are all needed for training
BALANCE = 0.2
FIRST_SPARE_VIEW = 1_000_000_000  # numbers from here on are never in the pool
SPARE_VIEWS = 1500
FOR_PEOPLE = Stretch(headroom=0.6)


def train(dataset: Dataset, options: ContextOptions) -> Compiled:
    if options.teacher:
        require("teacher")
    with TemporaryDirectory(dir=scratch_folder()) as folder:
        return _train(dataset, options, Path(folder))


def _train(dataset: Dataset, options: ContextOptions, folder: Path) -> Compiled:
    assert dataset.intake
    has_people = labels_of_names(PERSON_NAMES, dataset.table.classes)
    if has_people and dataset.intake.kind == "thermal" and not options.upright:
        dataset = dataset.stretched_by(FOR_PEOPLE)
    size = cells_size(dataset, options.upright)
    extractor = CellGrid(*size, options.upright)
    rest, held = held_out(dataset, options.holdout, usual=HOLDOUT if len(dataset.samples) >= LEAST_TO_HOLD_OUT else 0)
    checkpoint = Checkpoint(options.checkpoint, _recipe(dataset, options))
    saved = checkpoint.load()

    views, lessons = material(rest, options, size=size, folder=folder)
    shares = views.library.shares
    balance = class_weights(shares, BALANCE)
    spec = model_spec(dataset, options, extractor=extractor, painter=Interpolate(), weights=shares * balance)
    mixing = cautious_mixing(spec.classes, shares, options.caution or 0)
    refuse_idle_caution(mixing, options.caution)

    torch.manual_seed(options.seed)
    net = TorchNet(architectures.DEFAULT, extractor.features(spec.planes), len(shares))
    alarming = [] if options.upright else movers(spec.classes)
    student = Student(net, torch.tensor(balance, dtype=torch.float32), alarming=alarming)
    strangers = STRANGERS_FROM_ABOVE if options.unfamiliar and not options.upright else STRANGERS
    tensors = ViewTensors(views, extractor, spec.planes, strangers=strangers, lessons=lessons)
    student.fit(
        tensors.pool,
        views=options.views or VIEWS,
        steps=options.steps or STEPS,
        batch=options.batch or BATCH,
        seed=options.seed,
        checkpoint=checkpoint,
        saved=saved,
    )

    finish = Finish(net, mixing)
    spare = range(FIRST_SPARE_VIEW, FIRST_SPARE_VIEW + min(SPARE_VIEWS, options.views or VIEWS))
    samples = ViewTensors(views, extractor, spec.planes).cells(spare)
    unfamiliar = _unfamiliar_cells(views.unfamiliar, extractor.build(spec.planes), dataset)
    threshold = novelty_threshold(net, samples, unfamiliar, upright=options.upright)
    finish = replace(finish, novelty_threshold=threshold)
    if held.samples:
        finish = replace(finish, temperature=calibrated_temperature(finish, held, spec))
    return replace(finish.compiled(spec, samples), leftovers=checkpoint.files())


def _unfamiliar_cells(paths: Sequence[Path], extract: Extractor, dataset: Dataset) -> list[np.ndarray]:
    intake = dataset.intake
    pictures = (read_picture(path, dataset.band) for path in paths[:: 1 + len(paths) // SPARE_VIEWS])
    if intake and intake.kind == "thermal" and isinstance(intake.mapping, Stretch):
        pictures = (intake(picture[..., :1]) for picture in pictures)
    return [extract(picture, 0).values[0] for picture in pictures]


def _recipe(dataset: Dataset, options: ContextOptions) -> str:
    """A digest of all that the saved weights depend on."""
    settings = replace(options, credit="", caution=None, checkpoint=None)
    roles = [entry.role for entry in dataset.table.classes]  # hazards are drawn on drivable ground
    facts = settings, architectures.DEFAULT, contents_digest(dataset), roles
    return hashlib.sha256(repr(facts).encode()).hexdigest()
