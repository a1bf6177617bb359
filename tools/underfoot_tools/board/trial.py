"""Labelling a built-in frame as the service would, with no camera and no outputs."""

import time
from itertools import repeat

import numpy as np
from msgspec.structs import replace

from underfoot import Loop, Report, UnderfootError
from underfoot.build import bare_loop, mounting_of
from underfoot.classes import UNKNOWN
from underfoot.config.loading import Config
from underfoot.frames import Kind
from underfoot.model.intake import Intake
from underfoot.sources.cameras.ribbon import is_ribbon, require_sensor_mode
from underfoot.sources.cameras.thermal import THERMAL_CAMERAS
from underfoot.sources.memory import Frames
from underfoot_tools.profiling.figures import LEAST_FRAMES, ProfileBuilder

PROFILED_FRAMES = 300
LONGEST_S = 5.0


def label_test_frames(config: Config, count: int, kind: Kind | None = None) -> tuple[Loop, ProfileBuilder]:
    """Labels and times test frames, and raises unless each gets labels. `kind` is what the sensor gives, if known."""
    scheme = config.source.address.partition(":")[0].lower()
    thermal = next((camera for camera in THERMAL_CAMERAS if camera.scheme == scheme), None)
    source = Frames([])
    source.kind = "thermal" if thermal or config.source.address == "sim:flight" else None
    source.size = _frame_size(config, thermal.picture_size if thermal else None)
    # Pinning to the service's core, at its priority, would take that core from it.
    loop = bare_loop(replace(config, budget=replace(config.budget, cpus=(), priority=None)), source)
    if is_ribbon(config.source.address):
        require_sensor_mode(config.source.address, config.source.sensor_mode, loop.mounting)
    spec = loop.labeler.spec
    if kind and not config.source.input:
        Intake(spec.input, spec.mapping, kind, loop.labeler.model.name)
    source.pixels = repeat(loop.labeler.test_card(*source.size[::-1]), count)
    timed = ProfileBuilder()
    for report in loop:
        _require_labels(report)
        timed.add(report.row())
        if time.monotonic() - loop.summary.started > LONGEST_S and loop.summary.frames >= LEAST_FRAMES:
            break
    return loop, timed


def _frame_size(config: Config, thermal: tuple[int, int] | None) -> tuple[int, int]:
    """A camera left to choose its own size is taken to give what its mask, calibration or crop was made for."""
    if config.source.size or thermal:
        return (
            (thermal if config.source.size in (None, (160, 122), (256, 384)) else None)
            or config.source.size
            or Frames.size
        )
    mounting = mounting_of(config)
    ribbon = is_ribbon(config.source.address)
    if config.source.address.startswith("gst:") or (ribbon and config.source.sensor_mode == "auto"):
        return Frames.size
    if ribbon:  # the height follows the sensor's shape
        return Frames.size[0], (mounting.frame_size or Frames.size)[1]
    x, y, width, height = mounting.crop or (0, 0, *Frames.size)
    return mounting.frame_size or (x + width, y + height)


def _require_labels(report: Report) -> None:
    if (report.labels == UNKNOWN).all() or not np.isfinite(report.result.memberships).all():
        raise UnderfootError(
            f"{report.model}: expected labels for the test frame, found {report.reason or 'none'}; train it again"
        )
