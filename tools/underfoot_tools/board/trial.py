"""Labelling a built-in frame as the service would, with no camera and no outputs."""

import time
from itertools import repeat

import numpy as np
from msgspec.structs import replace

from underfoot import Config, CostGrid, Loop, Mounting, Report, UnderfootError
from underfoot.build import mounting_of, with_camera_info
from underfoot.camera.lens import Lens
from underfoot.classes import UNKNOWN
from underfoot.control.checks import check_control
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
    mounting = mounting_of(config)
    if config.mounting.camera_info and not mounting.lens:  # its driver need not be running
        mounting = mounting.over(Mounting(calibration=_any_lens(expected_picture(config.source, mounting).size)))
    loop = _test_loop(config, mounting, count)
    if is_ribbon(config.source.address):
        require_sensor_mode(config.source.address, config.source.sensor_mode, loop.mounting)
    spec = loop.labeler.spec
    if kind and not config.source.input:
        Intake(spec.input, spec.mapping, kind, loop.labeler.model.name)
    timed = ProfileBuilder()
    for report in loop:
        _require_labels(report)
        timed.add(report.row())
        if time.monotonic() - loop.summary.started > LONGEST_S and loop.summary.frames >= LEAST_FRAMES:
            break
    return loop, timed


def level_grid(config: Config) -> CostGrid | None:
    """A grid of this vehicle, for what its mounting alone decides. It may have to wait for the camera's calibration."""
    (report,) = _test_loop(config, with_camera_info(mounting_of(config), config), 1)
    return report.ground


def _test_loop(config: Config, mounting: Mounting, count: int) -> Loop:
    picture = expected_picture(config.source, mounting)
    has_geometry = config.source.depth or config.source.points
    source = Frames([], points=repeat(np.empty((0, 3), np.float32)) if has_geometry else None)
    source.kind = picture.kind
    source.size = picture.size
    # Pinning to the service's core, at its priority, would take that core from it.
    unpinned = replace(config.budget, cpus=(), priority=None)
    loop = Loop(source, mounting=mounting, config=replace(config, budget=unpinned).unconnected())
    check_control(config, mounting, loop.labeler.spec.classes)
    source.pixels = repeat(loop.labeler.test_card(*source.size[::-1]), count)
    return loop


def _any_lens(size: tuple[int, int]) -> Lens:
    width, height = size
    matrix = np.array([[0.6 * width, 0, width / 2], [0, 0.6 * width, height / 2], [0, 0, 1]])
    return Lens(size=size, matrix=matrix, distortion=np.zeros(5))


def _require_labels(report: Report) -> None:
    if (report.labels == UNKNOWN).all() or not np.isfinite(report.result.memberships).all():
        raise UnderfootError(
            f"{report.model}: expected labels for the test frame, found {report.reason or 'none'}; train it again"
        )
