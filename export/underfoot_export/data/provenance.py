"""Which frames a model learned from and which were kept from it, so that a score can say whether it is fair."""

import hashlib
import json
import logging

from underfoot import Labeler

from .checks import frame_digest
from .dataset import Dataset

log = logging.getLogger(__name__)

KEY = "underfoot.frames"
MOST_NOTED = 500


def contents_digest(dataset: Dataset) -> str:
    """Of every picture and label as training sees them, so that saved work is known to be of the same data."""
    digest = hashlib.sha256(repr((dataset.table.names, dataset.intake)).encode())
    for frame, labels in dataset.frames("Comparing"):
        digest.update(frame.tobytes())
        digest.update(labels.tobytes())
    return digest.hexdigest()


def notes_on(learned: Dataset, held: Dataset) -> dict[str, str]:
    """For the model file's metadata."""
    digests = {"learned": learned.thinned(MOST_NOTED).samples, "held": held.samples}
    return {KEY: json.dumps({key: list(map(frame_digest, samples)) for key, samples in digests.items()})}


def fair_part(dataset: Dataset, labeler: Labeler) -> Dataset:
    """Of a dataset with no splits, the frames that the model's training kept out, if it was trained on this one."""
    try:
        noted = json.loads(labeler.model.session.get_modelmeta().custom_metadata_map[KEY])
        learned, held = set(noted["learned"]), set(noted["held"])
    except (KeyError, ValueError, TypeError):
        return dataset
    digests = list(map(frame_digest, dataset.samples))
    kept = [index for index, digest in enumerate(digests) if digest in held]
    if not (seen := len(learned.intersection(digests))):
        return dataset
    if kept and not dataset.is_split:
        log.info("Scoring the %d of %d frames that training kept out.", len(kept), len(digests))
        return dataset.only(kept)
    log.warning("%s learned from %d of these frames, so its score flatters it.", labeler.model.name, seen)
    return dataset
