"""Which frames a model learned from and which were kept from it, so that a score can say whether it is fair."""

import hashlib
import json
import logging

from underfoot import Labeler

from .dataset import Dataset
from .formats.base import LabelledImage

log = logging.getLogger(__name__)

KEY = "underfoot.frames"
MOST_NOTED = 500


def frame_digest(sample: LabelledImage) -> str:
    return hashlib.sha256(sample.image.read_bytes()).hexdigest()[:12]


def contents_digest(dataset: Dataset) -> str:
    """A digest of every picture and label as training sees them, which ties saved work to its data."""
    digest = hashlib.sha256(repr((dataset.table.names, dataset.intake)).encode())
    for frame, labels in dataset.frames("Comparing"):
        digest.update(frame.tobytes())
        digest.update(labels.tobytes())
    return digest.hexdigest()


def notes_on(learned: Dataset, held: Dataset) -> dict[str, str]:
    """The model file's metadata entry for these frames."""
    frames = {"learned": learned.thinned(MOST_NOTED).samples, "held": held.samples}
    return {KEY: json.dumps({key: list(map(frame_digest, samples)) for key, samples in frames.items()})}


def fair_part(dataset: Dataset, labeler: Labeler) -> Dataset:
    """The frames to score: those that the model's training kept out, if it learned from these and they are no split."""
    try:
        noted = json.loads(labeler.model.session.get_modelmeta().custom_metadata_map[KEY])
        learned = set(noted["learned"])
        held = set(noted["held"])
    except (KeyError, ValueError, TypeError):
        return dataset
    digests = list(map(frame_digest, dataset.samples))
    kept = [index for index, digest in enumerate(digests) if digest in held]
    seen = len(learned.intersection(digests))
    if not seen:
        return dataset
    if kept and not dataset.is_split:
        log.info("Scoring the %d of %d frames that training kept out.", len(kept), len(digests))
        return dataset.only(kept)
    log.warning("%s learned from %d of these frames, so its score flatters it.", labeler.model.name, seen)
    return dataset
