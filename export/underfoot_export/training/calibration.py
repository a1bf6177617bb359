"""The confidence of a cells-context model, from frames that its training leaves out."""

import logging

import cv2
import numpy as np

from underfoot import UnderfootError
from underfoot.model.file import ModelSpec
from underfoot_export.context.finish import Finish, best_temperature
from underfoot_export.data.dataset import Dataset
from underfoot_export.scoring.tally import Tally

log = logging.getLogger(__name__)

MOST_FRAMES = 300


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
    cells, labels = [], []
    for frame, truth in held.thinned(MOST_FRAMES).frames("Calibrating"):
        cells.append(extract(frame, 0).values[0])
        labels.append(cv2.resize(truth, cells[-1].shape[:0:-1], interpolation=cv2.INTER_NEAREST_EXACT))
    logits = finish.net.raw(np.array(cells))[0]
    tally = Tally(spec.classes)
    tally.add(np.array(labels), logits.argmax(1).astype(np.uint8))
    if tally.confusion.any():
        scores = tally.scores()
        log.info(
            "On %d held-out frames: mIoU %s, cell accuracy %s%%.", len(cells), scores["miou"], scores["pixel_accuracy"]
        )
    return best_temperature(logits, np.array(labels), finish.mixing)
