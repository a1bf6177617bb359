"""The loop that a config describes. Each output's library is imported only if that output is on."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from .camera.mounting import Mounting
from .config.sections import AerialConfig, GroundConfig
from .errors import UnderfootError
from .loop.loop import Loop
from .outputs import Sink
from .outputs.folder import folder_sinks
from .sources import Source
from .sources.faults import Faulty
from .sources.opening import open_source
from .system.claims import stamped
from .system.extras import require

if TYPE_CHECKING:
    from .config.loading import Config

SERVICE_QUOTA_MB = 2000.0


def source_of(config: "Config") -> Source:
    given = config.source
    if not given.address:
        raise UnderfootError(
            "expected a source, found none; name one, such as sim:, or set source.address in the config"
        )
    source = open_source(
        given.address,
        band=given.band,
        size=given.size,
        fps=given.fps,
        fourcc=given.fourcc,
        topic=given.topic,
        ros=config.ros,
        sensor_mode=given.sensor_mode,
    )
    return Faulty(source, config.fault.kind, config.fault.after_s, config.fault.for_s) if config.fault.kind else source


def mounting_of(config: "Config") -> Mounting:
    return Mounting(**config.said("mounting"))


def bare_loop(config: "Config", source: Source, frames: int | None = None) -> Loop:
    """With no outputs, and nothing from the vehicle. For a recording, the config lies over its settings key by key."""
    run, model = source.recorded, config.said("model")
    ground = replace((run and run.ground) or GroundConfig(), **config.said("ground"))
    aerial = replace(run.aerial if run else AerialConfig(), **config.said("aerial"))
    wants_grid = bool(config.said("ground")) and ground != GroundConfig()
    return Loop(
        source,
        config.model.name,
        fallbacks=model.get("fallbacks"),
        budget_ms=config.budget.ms,
        max_age_ms=config.budget.max_age_ms,
        threads=config.model.threads,
        input=config.source.input,
        priors=model.get("priors"),
        smooth=config.model.smooth,
        provider=config.model.provider,
        mounting=mounting_of(config),
        ground=ground if wants_grid else None,
        aerial=aerial,
        cpus=config.budget.cpus,
        priority=config.budget.priority,
        frames=frames,
        wait_for_sensor=config.source.wait,
    )


def whole_loop(config: "Config", frames: int | None = None, state: Path | None = None) -> Loop:
    return add_outputs(config, bare_loop(config, source_of(config), frames), state)


def add_outputs(config: "Config", loop: Loop, state: Path | None) -> Loop:
    """`state` is the service's own folder. Only the service gives one, and it has more outputs by default."""
    if config.vehicle.imu or config.vehicle.range:
        require("ros")
        from .vehicle.ros import ros_feed

        loop.vehicle.feeds.append(partial(ros_feed, config.ros, config.vehicle))
    if config.vehicle.mavlink_port:
        require("mavlink")
        from .vehicle.mavlink import mavlink_feed

        loop.vehicle.feeds.append(partial(mavlink_feed, config.vehicle.mavlink_port))
    loop.sinks += _file_sinks(config, loop, state)
    if config.ros.enabled or (state and config.ros.enabled is None):
        require("ros")
        from .outputs.publisher import Publisher

        loop.sinks.insert(0, Publisher(config.ros, loop.labeler.spec.classes))  # first, since a planner waits for it
    if config.view.enabled or (state and config.view.enabled is None):
        require("view")
        from .outputs.view import View

        loop.sinks.append(View(config.view, loop, (state or Path()) / config.view.folder))
    return loop


def _file_sinks(config: "Config", loop: Loop, state: Path | None) -> list[Sink]:
    sinks: list[Sink] = []
    folder, file = (Path(name) if name else None for name in (config.output.folder, config.record.file))
    if folder and folder.suffix.lower() == ".mcap":
        folder, file = None, folder
    if folder:
        caption = "SIMULATED" if loop.source.simulated else ""
        place = stamped(folder) if state else folder
        sinks += folder_sinks(place, loop.labeler.spec.classes, loop.source.fps, config.output.overlay, caption)
    ring = bool(state and config.record.ring_s)
    if file or ring:
        require("record")
        from .outputs.black_box import BlackBox
        from .outputs.recorder import Recorder
        from .recording.about import describe
        from .recording.quota import Quota

        about, limit = describe(config, loop), config.record.quota_mb or (SERVICE_QUOTA_MB if state else None)
        if file:
            path = stamped(file.parent, file.stem, ".mcap") if state else file
            sinks.append(Recorder(path, about, config.record, Quota(file, limit, all_runs=bool(state))))
        if state and ring:
            faults = state / "faults" / "fault.mcap"
            sinks.append(BlackBox(faults, about, config.record, Quota(faults, limit, all_runs=True)))
    return sinks
