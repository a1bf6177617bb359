"""Labelling a built-in frame as the service would, with no camera and no outputs."""

import time
from itertools import repeat

import numpy as np
from msgspec.structs import replace

from underfoot import Config, Loop, Report, UnderfootError
from underfoot.build import mounting_of
from underfoot.classes import UNKNOWN
from underfoot.limits import Kind
from underfoot.model.intake import Intake
from underfoot.sources.cameras.ribbon import is_ribbon, require_sensor_mode
from underfoot.sources.memory import Frames
from underfoot.sources.opening import expected_picture
from underfoot_tools.profiling.figures import LEAST_FRAMES, ProfileBuilder

PROFILED_FRAMES = 300
LONGEST_S = 5.0


def label_test_frames(config: Config, count: int, kind: Kind | None = None) -> tuple[Loop, ProfileBuilder]:
    """Labels and times test frames, and raises unless each gets labels. `kind` is what the sensor gives, if known."""
    picture = expected_picture(config.source, mounting_of(config))
    source = Frames([])
    source.kind = picture.kind
    source.size = picture.size
    # Pinning to the service's core, at its priority, would take that core from it.
    unpinned = replace(config.budget, cpus=(), priority=None)
    loop = Loop(source, config=replace(config, budget=unpinned).unconnected())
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


def _require_labels(report: Report) -> None:
    if (report.labels == UNKNOWN).all() or not np.isfinite(report.result.memberships).all():
        raise UnderfootError(
            f"{report.model}: expected labels for the test frame, found {report.reason or 'none'}; train it again"
        )
