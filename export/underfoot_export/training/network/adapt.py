"""A cells-context model adapted to the user's own ground: it learns their classes, and rehearses what it knew."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial, reduce

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import trange

from underfoot.model.extract import CellGrid
from underfoot.model.paint import Interpolate
from underfoot_export.augment.cells import cell_values, cells_of, from_views
from underfoot_export.augment.hazards import Hazards
from underfoot_export.augment.views import STRANGERS, Augmented, cells_size
from underfoot_export.data.dataset import Dataset
from underfoot_export.graphs.writer import Compiled
from underfoot_export.training.methods import AdaptOptions
from underfoot_export.training.options import OptionError
from underfoot_export.training.shared.adam import Adam
from underfoot_export.training.shared.balance import class_weights
from underfoot_export.training.shared.spec import as_priors, model_spec

from .base_model import BaseModel, read_base
from .calibration import calibrated_temperature, held_out, highest_novelty
from .caution import cautious_mixing, refuse_idle_caution
from .finish import Finish
from .inheritance import Inheritance, inherit, knows_such_frames
from .numpy_net import Matrices, NumpyNet
from .rehearsal import Rehearsal, label_weights, opinion_of, spread_over
from .spreading import Eye, Spread

log = logging.getLogger(__name__)

# Learning rates, as shares of each layer's own size of weights.
RATE = 0.015  # a higher one forgets obstacles
LOGITS_RATE = 0.1
LEAST_STEPS = 200
MOST_STEPS = 3000
# The weights end this far back towards the base's, and so forget less. The better it knows the ground, the further.
KEPT = (0.2, 0.7)
AGREEMENTS = (0.53, 0.66)  # of the base with the user's labels, at which those hold
FROZEN = ("down2a", "down2b")  # these see only texture and colour, and are a fifth of the work
MOST_UNLABELLED = 100  # frames
BATCH = 8
SHARDS = 2  # of a step; fixed, so that the model does not depend on the machine's cores
BALANCE = 0.2
SAMPLES = 150  # about this many views set the 8-bit ranges and the threshold of novelty


@dataclass(frozen=True)
class _Pool:
    """Augmented views, as grids of cells."""

    cells: np.ndarray  # in 8 bits
    labels: np.ndarray
    strange: np.ndarray

    def familiar_samples(self) -> np.ndarray:
        candidates = np.flatnonzero(~self.strange | self.strange.all())
        return cell_values(self.cells[candidates[:: max(1, len(self.cells) // SAMPLES)]])


def train(dataset: Dataset, options: AdaptOptions) -> Compiled:
    base = read_base(options.base, dataset.planes)
    assert dataset.intake
    knows = knows_such_frames(base.spec, dataset.intake.kind, options.upright)
    if not knows and options.unlabelled:
        raise OptionError(f"--unlabelled needs a base that knows such frames, and {options.base} does not.")
    if knows:
        dataset = dataset.stretched_by(base.spec.mapping)
    else:
        log.info("%s learned another view or kind of camera, so its other classes are not kept.", options.base)
    inheritance = inherit(dataset.table.classes, base.spec.classes, options.roles, keep=knows)
    rest, held = held_out(dataset, options.holdout, usual=0)
    balance = class_weights(rest.shares, BALANCE)
    mixing = _mixing(base, inheritance, rest.shares, caution=options.caution)
    extractor = CellGrid(*cells_size(dataset, options.upright), options.upright)
    if knows and isinstance(base.spec.extractor, CellGrid):  # at another size, it would not know its own classes
        extractor = base.spec.extractor
    tells_unfamiliar = base.novelty_threshold is not None and (knows or options.upright)
    labelled = sum(sample.origin.labels != "none" for sample in dataset.samples)
    steps = options.steps or int(np.clip(8 * labelled, LEAST_STEPS, MOST_STEPS))
    hazards = Hazards(inheritance.classes)
    strangers = STRANGERS if options.upright or tells_unfamiliar else 0
    count = options.views or min(2 * steps, 3000)
    pool = _pool(rest, extractor, options, count=count, strangers=strangers, hazards=hazards)

    spread, opinions = _spread_and_opinions(base, pool, inheritance, knows=knows)
    rehearsal = Rehearsal(
        labels=pool.labels, label_weights=label_weights(pool.labels, balance, hazards.water), opinions=opinions
    )
    weights = rest.shares * balance
    spec = msgspec.structs.replace(
        model_spec(dataset, options, extractor=extractor, painter=Interpolate(), weights=weights),
        classes=inheritance.classes,
        priors=as_priors(inheritance.weights(weights, base.spec)),
        credit=_joined_credit(options.credit, base.spec.credit),
    )
    first_weights = base.weights | {"logits": _first_logits(base, inheritance, spread.taken_for)}
    net = NumpyNet(base.architecture, first_weights, len(inheritance.classes), FROZEN if knows else ())
    finish = Finish(net, mixing, base.temperature)
    with threadpool_limits(1):  # the net's products are too small to share, and waiting threads would spin
        rng = np.random.default_rng(options.seed)
        _loosen(net, rng)
        first = {name: matrix.copy() for name, matrix in net.matrices.items()}
        _fit(net, pool, rehearsal, rng, steps=steps, batch=options.batch or BATCH)
        kept = np.interp(spread.agreement, AGREEMENTS, KEPT) if knows else 0
        for name, matrix in net.matrices.items():
            matrix += kept * (first[name] - matrix)
        samples = pool.familiar_samples()
        if tells_unfamiliar:  # the user's own ground is familiar from now on
            assert base.novelty_threshold is not None
            _, novelty = net.raw(samples)
            finish = replace(finish, novelty_threshold=max(base.novelty_threshold, highest_novelty(novelty)))
        if held.samples:
            finish = replace(finish, temperature=calibrated_temperature(finish, held, spec))
    return finish.compiled(spec, samples)


def _spread_and_opinions(
    base: BaseModel, pool: _Pool, inheritance: Inheritance, *, knows: bool
) -> tuple[Spread, np.ndarray]:
    """The spread of the user's labels, and its opinion of each view, if the base `knows` such frames."""
    eye = Eye(base, pool.cells.shape[1:])
    opinions = np.zeros((len(pool.cells), len(inheritance.classes), *pool.labels.shape[1:]), np.uint8)
    with threadpool_limits(1), ThreadPoolExecutor(SHARDS) as threads:
        spread = spread_over(pool.cells, pool.labels, eye, inheritance)
        if knows:
            opinions[:] = list(threads.map(partial(opinion_of, eye=eye, spread=spread), pool.cells, pool.labels))
    return spread, opinions


def _joined_credit(own: str, base: str) -> str:
    if own == base:
        return own
    return " ".join(credit for credit in (own, base) if credit)


def _mixing(base: BaseModel, inheritance: Inheritance, own_shares: np.ndarray, *, caution: float | None) -> np.ndarray:
    """The mixing for the new classes, with the base's caution unless the user asks for another."""
    shares = inheritance.weights(own_shares, base.spec)
    was_hazard = (base.mixing < 0).any(0) @ inheritance.same > 0
    shares[was_hazard] = 0  # it stays one, however much of it the user labelled
    mixing = cautious_mixing(inheritance.classes, shares, -base.mixing.min() if caution is None else caution)
    refuse_idle_caution(mixing, caution)
    return mixing


def _first_logits(base: BaseModel, inheritance: Inheritance, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The last layer to start from: a class is the base's of that name, or else the mixture that it is taken for."""
    mixture = np.where(inheritance.same.any(0), inheritance.same, shares)
    kernel, bias = base.weights["logits"]
    mixture = np.kron(np.eye(len(bias) // len(mixture)), mixture)  # one that is unfolded has each class four times
    return np.tensordot(mixture.T, kernel, 1), bias @ mixture


def _pool(
    dataset: Dataset, extractor: CellGrid, options: AdaptOptions, *, count: int, strangers: float, hazards: Hazards
) -> _Pool:
    parts = from_views(
        partial(_cells, extractor=extractor, planes=dataset.planes),
        _with_few_unlabelled(dataset),
        extractor,
        count=count,
        seed=options.seed,
        strangers=strangers,
        simulated=options.simulated,
        staging=hazards if options.upright else None,
    )
    cells, labels, strange = zip(*(view for part in parts for view in part), strict=True)
    return _Pool(np.array(cells), np.array(labels), np.array(strange))


def _with_few_unlabelled(dataset: Dataset) -> Dataset:
    """Or the few views of a short training would pass over labelled frames."""
    is_bare = np.array([sample.origin.labels == "none" for sample in dataset.samples])
    bare = np.flatnonzero(is_bare)
    return dataset.only(np.union1d(np.flatnonzero(~is_bare), bare[:: 1 + len(bare) // MOST_UNLABELLED]))


def _cells(
    views: Iterator[Augmented], rng: np.random.Generator, *, extractor: CellGrid, planes: int
) -> list[tuple[np.ndarray, np.ndarray, bool]]:
    extract = extractor.build(planes)
    return [(*cells_of(view, extract), view.strange) for view in views]


def _loosen(net: NumpyNet, rng: np.random.Generator) -> None:
    """The weights sit on 7-bit steps, and would be rounded back to them from any change of under half a step."""
    for matrix in net.learning.values():
        kernel = matrix[:-1]
        kernel += rng.uniform(-0.5, 0.5, kernel.shape) * np.abs(kernel).max(0) / 64


def _fit(net: NumpyNet, pool: _Pool, rehearsal: Rehearsal, rng: np.random.Generator, *, steps: int, batch: int) -> None:
    kernels = {name: matrix[:-1] for name, matrix in net.learning.items()}
    rate = RATE * min(steps / LEAST_STEPS, 1) ** 0.5  # a shorter training has no time to recover from long strides
    # Batch normalisation was folded into the weights, so each unit has a scale of its own.
    rates = {name: rate * np.sqrt(np.square(kernel).mean(0)) for name, kernel in kernels.items()}
    rates["logits"] = LOGITS_RATE * np.sqrt(np.square(kernels["logits"]).mean())
    adam = Adam(list(net.learning.values()), list(rates.values()), steps=steps)

    def gradients(chosen: np.ndarray) -> Matrices:
        return net.gradients(cell_values(pool.cells[chosen]), partial(rehearsal.gradient, chosen), pool.strange[chosen])

    with ThreadPoolExecutor(SHARDS) as threads:
        for _ in trange(steps, desc="Fitting", unit=" steps", mininterval=1):
            views = rng.integers(len(pool.cells), size=batch)
            shards = list(threads.map(gradients, np.array_split(views, SHARDS)))
            adam.step([reduce(np.add, (shard[name] for shard in shards)) for name in kernels])
