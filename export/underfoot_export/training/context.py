"""cells-context, from a dataset to a checked graph."""

import hashlib
import logging
from dataclasses import replace

import numpy as np
import torch

from underfoot.model.extract import CellGrid
from underfoot.model.paint import Interpolate
from underfoot.system.extras import require
from underfoot_export.augment.cells import CELL_LEVELS
from underfoot_export.augment.views import STRANGERS, Views, cells_size
from underfoot_export.context.batches import ViewTensors
from underfoot_export.context.checkpoint import Checkpoint
from underfoot_export.context.finish import Finish, cautious_mixing, novelty_threshold, refuse_idle_caution
from underfoot_export.context.student import Student
from underfoot_export.context.teacher import lessons
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.provenance import contents_digest
from underfoot_export.graphs.writer import Compiled

from .balance import class_weights
from .calibration import calibrated_temperature, held_out
from .options import Options

log = logging.getLogger(__name__)

STEPS, VIEWS, BATCH = 3000, 20_000, 32
HOLDOUT = 0.1
BALANCE, TEACHER_BALANCE = 0.2, 0.3
LEAST_TO_HOLD_OUT = 40  # frames; fewer are all needed for training
SPARE_VIEWS = 1_000_000_000  # numbers from here on are never in the pool


def train(dataset: Dataset, options: Options) -> Compiled:
    if options.teacher:
        require("teacher")
    size = cells_size(dataset, options.upright)
    extractor = CellGrid(*size, options.upright)
    rest, held = held_out(dataset, options.holdout, usual=HOLDOUT if len(dataset.samples) >= LEAST_TO_HOLD_OUT else 0)
    views = Views(rest, size, options.upright, options.seed, options.simulated)
    spec = options.spec(dataset, extractor, Interpolate(), views.shares * class_weights(views.shares, BALANCE))
    mixing = cautious_mixing(spec.classes, views.shares, options.caution or 0)
    refuse_idle_caution(mixing, options.caution)
    net = _fitted(views, extractor, spec.planes, options, Checkpoint(options.checkpoint, _recipe(dataset, options))).net
    finish = Finish(net, mixing)
    spare = range(SPARE_VIEWS, SPARE_VIEWS + min(1500, options.views or VIEWS))
    samples = ViewTensors(views, extractor, spec.planes).pool(spare)["cells"].numpy() / np.float32(CELL_LEVELS)
    if options.upright:
        finish = replace(finish, novelty_threshold=novelty_threshold(finish.net.raw(samples)[1]))
    if held.samples:
        finish = replace(finish, temperature=calibrated_temperature(finish, held, spec))
    return finish.compiled(spec, samples)


def _recipe(dataset: Dataset, options: Options) -> str:
    """All that the saved weights depend on."""
    settings = replace(options, credit="", caution=None, checkpoint=None, roles={})
    roles = [entry.role for entry in dataset.table.classes]  # hazards are drawn on drivable ground
    return hashlib.sha256(repr((settings, contents_digest(dataset), roles)).encode()).hexdigest()


def _fitted(views: Views, extractor: CellGrid, planes: int, options: Options, checkpoint: Checkpoint) -> Student:
    steps = options.steps or STEPS
    torch.manual_seed(options.seed)
    student = Student(
        extractor.features(planes), torch.tensor(class_weights(views.shares, BALANCE), dtype=torch.float32)
    )
    if saved := checkpoint.load("student"):
        log.info("Resuming from step %d of %d.", saved["step"], steps)
        student.load_state_dict(saved["weights"])
        if saved["step"] == steps:
            return student
    taught = checkpoint.load("teacher")
    if options.teacher and taught is None:
        weights = torch.tensor(class_weights(views.shares, TEACHER_BALANCE), dtype=torch.float32)
        checkpoint.save("teacher", taught := lessons(options.teacher, views.scenes, weights))
    pool = ViewTensors(views, extractor, planes, STRANGERS * options.upright).pool(range(options.views or VIEWS))
    student.fit(pool, taught, steps, options.batch or BATCH, options.seed, checkpoint, saved)
    return student
