"""A replay's settings and mounting: those of the recording, under whichever the user gives."""

import io
import logging

from msgspec.structs import replace

from underfoot.camera.mounting import Mounting
from underfoot.config.keys import marked
from underfoot.config.marks import Mark
from underfoot.config.sections import GroundConfig
from underfoot.config.settings import Settings
from underfoot.sources.files.recordings import Recording

log = logging.getLogger(__name__)


def mounting_over(recording: Recording, given: Mounting) -> Mounting:
    run = recording.run
    recorded = Mounting(
        rotation=run.rotation,
        crop=run.crop,
        mask=io.BytesIO(run.mask) if run.mask else None,
        calibration=run.calibration.lens() if run.calibration else None,
    )
    return given.over(recorded)


def settings_over(recording: Recording, given: Settings, mounting: Mounting) -> Settings:
    run = recording.run
    values = {key: run.settings.get(key) for key in marked(Mark.REPLAYED)}  # a later release may record more
    settings = given.over(values | {"model.smooth": run.smooth}, where=recording.name)
    if settings.ground != GroundConfig() and mounting.lens is None and not given.said("ground"):
        log.warning("%s holds no calibration; pass --calibration to get its cost grid.", recording.name)
        return replace(settings, ground=GroundConfig())
    return settings
