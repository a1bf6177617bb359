"""A cells-context model's confidence, from frames that its training leaves out, and its threshold of novelty."""

import logging
from collections.abc import Sequence

import numpy as np

from underfoot import UnderfootError
from underfoot.classes import UNKNOWN
from underfoot.model.file import ModelSpec
from underfoot_export.augment.cells import cell_labels
from underfoot_export.data.dataset import Dataset
from underfoot_export.scoring.tally import Tally

from .caution import mixed_shares
from .finish import Finish, Net

log = logging.getLogger(__name__)

MOST_FRAMES = 300
FALSE_ALARMS = 0.004  # of augmented views that may be called unfamiliar
MOST_FALSE_ALARMS = 0.05  # likewise, to catch the user's unfamiliar pictures; plain frames raise far fewer
MOST_FALSE_ALARMS_FROM_ABOVE = 0.012  # where one aborts a landing
MISSED_STRANGERS = 0.01
LEAST_THRESHOLD = -2.0  # a net that has learned little scores every frame near -3


def held_out(dataset: Dataset, asked: float | None, usual: float) -> tuple[Dataset, Dataset]:
    """The frames to learn from, and those to calibrate on."""
    rest, held = dataset.cut(usual if asked is None else asked)
    if asked and not (held.samples and rest.samples):
        raise UnderfootError(
            f"--holdout {asked:g} can spare none of these {len(dataset.samples)} frames; label more, or leave it out"
        )
    return rest, held


def calibrated_temperature(finish: Finish, held: Dataset, spec: ModelSpec) -> float:
    extract = spec.extractor.build(spec.planes)
    grids = []
    truths = []
    for frame, truth in held.thinned(MOST_FRAMES).frames("Calibrating"):
        cells = extract(frame, 0).values[0]
        grids.append(cells)
        truths.append(cell_labels(truth, cells))
    labels = np.array(truths)
    logits, _ = finish.net.raw(np.array(grids))
    tally = Tally(spec.classes)
    tally.add(labels, logits.argmax(1).astype(np.uint8))
    if tally.confusion.any():
        scores = tally.scores()
        log.info(
            "On %d held-out frames: mIoU %s, cell accuracy %s%%.", len(grids), scores["miou"], scores["pixel_accuracy"]
        )
    return best_temperature(logits, labels, finish.mixing)


def best_temperature(logits: np.ndarray, labels: np.ndarray, mixing: np.ndarray) -> float:
    """The temperature whose confidence best predicts whether the winning class is right."""
    known = labels != UNKNOWN
    if not known.any():
        return 1.0
    rows = logits.transpose(0, 2, 3, 1)[known]

    def squared_error(temperature: float) -> float:
        memberships = mixed_shares(rows, mixing, temperature)
        is_right = memberships.argmax(1) == labels[known]
        return float(((memberships.max(1) - is_right) ** 2).sum())

    return float(min(np.geomspace(0.7, 3, 30), key=squared_error))


def highest_novelty(novelty: np.ndarray) -> float:
    """The score that hardly any of these, which are of familiar views, reach."""
    return float(np.quantile(novelty, 1 - FALSE_ALARMS))


def novelty_threshold(
    net: Net, familiar: np.ndarray, unfamiliar: Sequence[np.ndarray], *, upright: bool = True
) -> float:
    """The threshold of a new net. It is lowered to catch the user's `unfamiliar` grids of cells, within reason."""
    _, novelty = net.raw(familiar)
    usual = max(highest_novelty(novelty), LEAST_THRESHOLD)
    if not unfamiliar:
        return usual
    wanted = np.quantile(net.raw(np.array(unfamiliar))[1], MISSED_STRANGERS)
    lowest = np.quantile(novelty, 1 - (MOST_FALSE_ALARMS if upright else MOST_FALSE_ALARMS_FROM_ABOVE))
    return float(np.clip(wanted, lowest, usual))
