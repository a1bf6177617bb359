"""A replay's settings: those of the recording, under whichever the user gives."""

import io
import logging
from typing import TYPE_CHECKING

import numpy as np

from underfoot.camera.lens import Lens
from underfoot.camera.mounting import Mounting
from underfoot.errors import UnderfootError
from underfoot.model.file import Model, load_model
from underfoot.model.shipped import shipped_names

if TYPE_CHECKING:
    from underfoot.recording.about import Run

log = logging.getLogger(__name__)


def recorded_model(run: "Run", name: str, source: str) -> Model | None:
    """None if it is not here. A shipped model stands in for an earlier release's of the same name."""
    try:
        model = load_model(name)
    except (UnderfootError, OSError):
        return None
    if model.sha256 == run.models[name]:
        return model
    if name not in shipped_names():
        return None
    log.warning("%s was recorded with the %s of release %s, so labels may differ.", source, name, run.version)
    return model


def mounting_over(run: "Run | None", given: Mounting | None) -> Mounting:
    given = given or Mounting()
    if run is None:
        return given
    lens = None
    if stored := run.calibration:
        lens = Lens(stored.size, np.reshape(stored.matrix, (3, 3)), np.array(stored.distortion), stored.fisheye)
    mask = io.BytesIO(run.mask) if run.mask else None
    return given.over(Mounting(rotation=run.rotation, crop=run.crop, mask=mask, calibration=lens))
