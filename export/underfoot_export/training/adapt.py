"""A cells-context model adapted to the user's own ground: it learns their classes, and rehearses what it knew."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial, reduce

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import trange

from underfoot.model.extract import CellGrid
from underfoot.model.paint import Interpolate
from underfoot_export.augment.cells import CELL_LEVELS, cells_of, from_views
from underfoot_export.augment.hazards import Hazards
from underfoot_export.augment.views import STRANGERS, View, cells_size
from underfoot_export.context.finish import Finish, cautious_mixing, novelty_threshold, refuse_idle_caution
from underfoot_export.context.tuning import TunableNet
from underfoot_export.data.dataset import Dataset
from underfoot_export.graphs.writer import Compiled

from .adam import Adam
from .balance import class_weights
from .base_model import BaseModel, read_base
from .calibration import calibrated_temperature, held_out
from .inheritance import Inheritance, inherit, knows_such_frames
from .options import Options, as_priors
from .rehearsal import Rehearsal, base_shares, label_weights, meanings_of

log = logging.getLogger(__name__)

RATE, LOGITS_RATE = 0.015, 0.1  # as shares of each layer's own size of weights
BATCH = 8
SHARDS = 2  # of a step; fixed, so that the model does not depend on the machine's cores
BALANCE = 0.2


def train(dataset: Dataset, options: Options) -> Compiled:
    assert options.base
    base = read_base(options.base, dataset.planes)
    knows = knows_such_frames(base.spec, dataset, options.upright)
    if not knows:
        log.info("%s learned another view or kind of camera, so its other classes are not kept.", options.base)
    inheritance = inherit(dataset.table.classes, base.spec.classes, options.roles, keep=knows)
    rest, held = held_out(dataset, options.holdout, usual=0)
    balance = class_weights(rest.shares, BALANCE)
    mixing = _mixing(base, inheritance, rest.shares, options.caution)
    extractor = CellGrid(*cells_size(dataset, options.upright), options.upright)
    steps = options.steps or int(np.clip(8 * len(dataset.samples), 520, 3000))
    hazards = Hazards(inheritance.classes)
    parts = from_views(
        partial(_cells, extractor, dataset.planes),
        rest,
        extractor,
        count=options.views or min(2 * steps, 3000),
        seed=options.seed,
        strangers=STRANGERS if options.upright else 0,
        simulated=options.simulated,
        staging=hazards if options.upright else None,
    )
    cells, labels, strange = map(np.concatenate, zip(*parts, strict=True))

    opinions = base.opinions(cells)
    shares = base_shares(labels, opinions, len(inheritance.classes))
    meanings = meanings_of(shares, inheritance) if knows else np.zeros_like(shares)
    rehearsal = Rehearsal(labels, label_weights(labels, balance, hazards.water), opinions, meanings)
    net = TunableNet(base.weights | {"logits": _first_logits(base, inheritance, shares)})
    with threadpool_limits(1):  # each shard has a core to itself
        _fit(net, cells, strange=strange, rehearsal=rehearsal, steps=steps, options=options)

    spec = msgspec.structs.replace(
        options.spec(dataset, extractor, Interpolate(), rest.shares * balance),
        classes=inheritance.classes,
        priors=as_priors(inheritance.weights(rest.shares * balance, base.spec)),
        credit=" ".join(dict.fromkeys(filter(None, (options.credit, base.spec.credit)))),
    )
    samples = cells[np.flatnonzero(~strange | strange.all())[:: max(1, len(cells) // 150)]] / np.float32(CELL_LEVELS)
    finish = Finish(net, mixing, base.temperature)
    if options.upright and base.novelty_threshold is not None:  # the user's own ground is familiar from now on
        threshold = max(base.novelty_threshold, novelty_threshold(net.raw(samples)[1]))
        finish = replace(finish, novelty_threshold=threshold)
    if held.samples:
        finish = replace(finish, temperature=calibrated_temperature(finish, held, spec))
    return finish.compiled(spec, samples)


def _mixing(base: BaseModel, inheritance: Inheritance, own_shares: np.ndarray, asked: float | None) -> np.ndarray:
    """With the base's caution, unless the user asks for another."""
    shares = inheritance.weights(own_shares, base.spec)
    was_hazard = (base.mixing < 0).any(0) @ inheritance.same > 0
    shares[was_hazard] = 0  # it stays one, however much of it the user labelled
    mixing = cautious_mixing(inheritance.classes, shares, -base.mixing.min() if asked is None else asked)
    refuse_idle_caution(mixing, asked)
    return mixing


def _first_logits(base: BaseModel, inheritance: Inheritance, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A class starts as the base's class of the same name, or else as the mixture that the base takes it for."""
    mixture = np.where(inheritance.same.any(0), inheritance.same, shares)
    kernel, bias = base.weights["logits"]
    return np.tensordot(mixture.T, kernel, 1), bias @ mixture


def _cells(extractor: CellGrid, planes: int, views: Iterator[View], rng: np.random.Generator) -> list[np.ndarray]:
    extract = extractor.build(planes)
    return list(map(np.array, zip(*((*cells_of(view, extract), view.strange) for view in views), strict=True)))


def _fit(
    net: TunableNet, cells: np.ndarray, *, strange: np.ndarray, rehearsal: Rehearsal, steps: int, options: Options
) -> None:
    rng = np.random.default_rng(options.seed)
    # The weights sit on 7-bit steps, and would be rounded back to them from any change of under half a step.
    for matrix in net.matrices.values():
        matrix[:-1] += rng.uniform(-0.5, 0.5, matrix[:-1].shape) * np.abs(matrix[:-1]).max(0) / 64
    # Batch normalisation was folded into the weights, so each unit has a scale of its own.
    rates = {name: RATE * np.sqrt(np.square(matrix[:-1]).mean(0)) for name, matrix in net.matrices.items()}
    rates["logits"] = LOGITS_RATE * np.sqrt(np.square(net.matrices["logits"][:-1]).mean())
    adam = Adam(list(net.matrices.values()), list(rates.values()), steps)

    def slopes(chosen: np.ndarray) -> dict[str, np.ndarray]:
        return net.slopes(cells[chosen] / np.float32(CELL_LEVELS), partial(rehearsal.slope, chosen), strange[chosen])

    with ThreadPoolExecutor(SHARDS) as pool:
        for _ in trange(steps, desc="Fitting", unit=" steps", mininterval=1):
            batch = rng.integers(len(cells), size=options.batch or BATCH)
            shards = list(pool.map(slopes, np.array_split(batch, SHARDS)))
            adam.step([reduce(np.add, (shard[name] for shard in shards)) for name in net.matrices])
