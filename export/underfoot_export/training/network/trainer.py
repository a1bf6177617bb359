"""cells-context from nothing: from a dataset to a checked graph."""

import hashlib
import logging
from dataclasses import replace

import numpy as np
import torch

from underfoot.model.extract import CellGrid
from underfoot.model.paint import Interpolate
from underfoot.system.extras import require
from underfoot_export.augment.cells import cell_values
from underfoot_export.augment.views import STRANGERS, Views, cells_size
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.provenance import contents_digest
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
from .student import Student
from .teacher import lessons
from .torch_net import TorchNet

log = logging.getLogger(__name__)

STEPS = 3000
VIEWS = 20_000
BATCH = 32
HOLDOUT = 0.1
LEAST_TO_HOLD_OUT = 40  # frames; fewer are all needed for training
BALANCE = 0.2
TEACHER_BALANCE = 0.3
FIRST_SPARE_VIEW = 1_000_000_000  # numbers from here on are never in the pool
SPARE_VIEWS = 1500


def train(dataset: Dataset, options: ContextOptions) -> Compiled:
    if options.teacher:
        require("teacher")
    size = cells_size(dataset, options.upright)
    extractor = CellGrid(*size, options.upright)
    rest, held = held_out(dataset, options.holdout, usual=HOLDOUT if len(dataset.samples) >= LEAST_TO_HOLD_OUT else 0)
    views = Views(rest, size, upright=options.upright, seed=options.seed, simulated=options.simulated)
    weights = views.shares * class_weights(views.shares, BALANCE)
    spec = model_spec(dataset, options, extractor=extractor, painter=Interpolate(), weights=weights)
    mixing = cautious_mixing(spec.classes, views.shares, options.caution or 0)
    refuse_idle_caution(mixing, options.caution)

    checkpoint = Checkpoint(options.checkpoint, _recipe(dataset, options))
    net = _fitted(views, extractor, options, planes=spec.planes, checkpoint=checkpoint)

    finish = Finish(net, mixing)
    spare = range(FIRST_SPARE_VIEW, FIRST_SPARE_VIEW + min(SPARE_VIEWS, options.views or VIEWS))
    samples = cell_values(ViewTensors(views, extractor, spec.planes).pool(spare)["cells"].numpy())
    if options.upright:
        finish = replace(finish, novelty_threshold=novelty_threshold(net, samples))
    if held.samples:
        finish = replace(finish, temperature=calibrated_temperature(finish, held, spec))
    return replace(finish.compiled(spec, samples), leftovers=checkpoint.files())


def _recipe(dataset: Dataset, options: ContextOptions) -> str:
    """A digest of all that the saved weights depend on."""
    settings = replace(options, credit="", caution=None, checkpoint=None)
    roles = [entry.role for entry in dataset.table.classes]  # hazards are drawn on drivable ground
    facts = settings, architectures.DEFAULT, contents_digest(dataset), roles
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _fitted(
    views: Views, extractor: CellGrid, options: ContextOptions, *, planes: int, checkpoint: Checkpoint
) -> TorchNet:
    steps = options.steps or STEPS
    torch.manual_seed(options.seed)
    net = TorchNet(architectures.DEFAULT, extractor.features(planes), len(views.shares))
    student = Student(net, _loss_weights(views.shares, BALANCE))
    saved = checkpoint.load("student")
    if saved:
        log.info("Resuming from step %d of %d.", saved["step"], steps)
        student.load_state_dict(saved["weights"])
        if saved["step"] == steps:
            return net
    taught = _lessons(options.teacher, views, checkpoint) if options.teacher else None
    tensors = ViewTensors(views, extractor, planes, strangers=STRANGERS if options.upright else 0)
    student.fit(
        tensors.pool(range(options.views or VIEWS)),
        taught,
        steps=steps,
        batch=options.batch or BATCH,
        seed=options.seed,
        checkpoint=checkpoint,
        saved=saved,
    )
    return net


def _lessons(teacher: str, views: Views, checkpoint: Checkpoint) -> torch.Tensor:
    """The teacher's lessons. Where there is a checkpoint, they stay in its file and are read as they are needed."""
    on_disk: torch.Tensor | None = checkpoint.load("teacher", mapped=True)
    if on_disk is not None:
        return on_disk
    taught = lessons(teacher, views.scenes, _loss_weights(views.shares, TEACHER_BALANCE))
    checkpoint.save("teacher", taught)
    on_disk = checkpoint.load("teacher", mapped=True)
    return taught if on_disk is None else on_disk


def _loss_weights(shares: np.ndarray, balance: float) -> torch.Tensor:
    return torch.tensor(class_weights(shares, balance), dtype=torch.float32)
