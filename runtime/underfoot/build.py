"""The only place that joins the parts: from a config or keywords to a `Loop`."""

import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from .camera.mounting import Mounting
from .config.loading import by_key, read_values
from .config.sections import AerialConfig, GroundConfig
from .config.settings import Settings
from .control.checks import check_control, without_commanding
from .errors import ConfigError
from .limits import Kind
from .loop.lineup import LabelerOptions, Lineup, ModelChoice, default_model, line_up
from .loop.loop import FrameLoop, Parts
from .loop.pipeline import Pipeline
from .loop.planning import Planner
from .mavlink.address import LinkAddress
from .outputs.base import RunInfo, Sink
from .outputs.opening import OutputsToOpen
from .products.base import Rig
from .products.registry import products_for
from .replay.models import line_up_as_recorded
from .replay.planner import ReplayPlanner
from .replay.settings import mounting_over, settings_over
from .sources.base import Source
from .sources.cameras.simulated import SimulatedCourse, SimulatedDescent
from .sources.faults import Faulty
from .sources.files.recordings import Recording
from .sources.opening import source_from
from .system.extras import require
from .vehicle.feeds import Feed, feeds_for
from .vehicle.state import Vehicle


class Config(Settings, frozen=True):
    """A vehicle's settings, as `load_config` gives them."""

    def loop(self, frames: int | None = None) -> "Loop":
        return Loop(config=self, frames=frames)


def load_config(path: str | os.PathLike[str] | None = None, overrides: Mapping[str, Any] | None = None) -> Config:
    """`overrides` has keys such as "budget.ms"; a value of None leaves the file's."""
    return Config().with_values(read_values(Path(path)) if path else {}).changed(overrides or {})


class Loop(FrameLoop):
    """Iterate over it for a `Report` on each frame, or call `run` to feed only its sinks and outputs.

    Each keyword wins over `config`, which wins over what a recording says. docs/api.md describes them.
    """

    def __init__(
        self,
        source: Source | str | os.PathLike[str] | None = None,
        model: ModelChoice | None = None,
        *,
        fallbacks: Sequence[ModelChoice] | None = None,
        budget_ms: float | None = None,
        max_age_ms: float | None = None,
        threads: int | None = None,
        input: Kind | None = None,
        priors: Mapping[str, float] | None = None,
        smooth: bool | None = None,
        provider: str | None = None,
        mounting: Mounting | None = None,
        ground: GroundConfig | None = None,
        aerial: AerialConfig | None = None,
        cpus: Sequence[int] | None = None,
        priority: int | None = None,
        frames: int | None = None,
        wait_for_sensor: bool | None = None,
        sinks: Sequence[Sink] = (),
        config: Config | None = None,
        service_folder: Path | None = None,
    ) -> None:
        keywords = {
            "source.address": None if source is None or isinstance(source, Source) else os.fspath(source),
            "source.input": input,
            "source.wait": wait_for_sensor,
            "model.threads": threads,
            "model.priors": priors,
            "model.smooth": smooth,
            "model.provider": provider,
            "budget.ms": budget_ms,
            "budget.max_age_ms": max_age_ms,
            "budget.cpus": cpus,
            "budget.priority": priority,
        }
        tables = {name: asdict(table) for name, table in (("ground", ground), ("aerial", aerial)) if table}
        # Outputs get the settings in another process, which must not need this module to read them.
        settings = Settings(**asdict(config or Config())).with_values(keywords | by_key(tables))
        _check_limits(settings, frames)
        if not isinstance(source, Source):
            source = source_of(settings)
        if not source.live:
            settings = without_commanding(settings)
        self.mounting = with_camera_info(mounting_of(settings, source, mounting), settings)
        source.check_mounting(self.mounting)
        with ExitStack() as opened:
            vehicle = Vehicle(source.clock)
            outputs = OutputsToOpen(
                settings,
                opened,
                in_service=service_folder is not None,
                reads_ros=_reads_ros(settings, source),
                tell=vehicle.hear,
            )
            lineup, planner_over = _models(settings, source, model=model, fallbacks=fallbacks)
            settings = _resolved(settings, source, mounting=self.mounting, lineup=lineup)
            check_control(settings, self.mounting, lineup.main.spec.classes)
            replayed = isinstance(source.unwrapped(), Recording)  # it says itself which of its frames were stale
            rig = Rig(
                settings=settings,
                mounting=self.mounting,
                classes=lineup.main.spec.classes,
                stills=source.stills and not settings.model.smooth,
                sensors=() if replayed else (*settings.source.sensors, *source.sensors),
                replayed=replayed,
            )
            run = RunInfo(
                settings=settings,
                classes=rig.classes,
                models={labeler.model.name: labeler.model.sha256 for labeler in lineup.labelers},
                fallbacks=tuple(labeler.model.name for labeler in lineup.fallbacks),
                mounting=self.mounting,
                fps=source.fps,
                live=source.live,
                simulated=source.simulated,
                service_folder=service_folder,
            )
            parts = Parts(
                source=source,
                lineup=lineup,
                pipeline=Pipeline(source, lineup, rig=rig, products=products_for(rig)),
                settings=settings,
                planner_over=planner_over,
                feeds=[
                    *feeds_for(settings, from_files=not source.unwrapped().live),
                    *_simulated_base(settings, source),
                    *_simulated_autopilot(settings, source),
                ],
                vehicle=vehicle,
                outputs=outputs.open(run),
                losses=run.losses,
                opened=opened.pop_all(),
            )
        weakref.finalize(self, parts.opened.close)  # for a loop that is never run
        super().__init__(parts, frames=frames, sinks=sinks)


def source_of(settings: Settings) -> Source:
    if not settings.source.address:
        raise ConfigError("expected a source, found none; name one, such as sim:, or set source.address in the config")
    source = source_from(settings)
    fault = settings.fault
    return Faulty(source, fault.kind, after_s=fault.after_s, for_s=fault.for_s) if fault.kind else source


def mounting_of(settings: Settings, source: Source | None = None, given: Mounting | None = None) -> Mounting:
    """The one `given`, over the one in the settings, over a recording's own."""
    mounting = Mounting(**{name: value for name, value in settings.said("mounting").items() if name != "camera_info"})
    if given:
        mounting = given.over(mounting)
    origin = source.unwrapped() if source else None
    return mounting_over(origin, mounting) if isinstance(origin, Recording) else mounting


def as_recorded(settings: Settings, source: Source, mounting: Mounting) -> Settings:
    """With a recording's own settings under the user's, if the source is one."""
    origin = source.unwrapped()
    return settings_over(origin, settings, mounting) if isinstance(origin, Recording) else settings


def with_camera_info(mounting: Mounting, settings: Settings) -> Mounting:
    """With the calibration of the camera's driver, if it has none yet and the settings name that topic."""
    if mounting.lens or not settings.mounting.camera_info:
        return mounting
    require("ros")
    from .ros.camera_info import lens_from_topic

    return mounting.over(Mounting(calibration=lens_from_topic(settings)))


def _reads_ros(settings: Settings, source: Source) -> bool:
    from_topics = settings.source.address.lower().startswith("ros:") or settings.vehicle.imu or settings.vehicle.range
    return bool(from_topics or settings.source.sensors or _simulated_base(settings, source))


def _simulated_base(settings: Settings, source: Source) -> list[Feed]:
    """A simulated vehicle takes its commands from ROS 2, if that is in use."""
    course = source.unwrapped()
    if not (isinstance(course, SimulatedCourse) and (settings.ros.enabled or settings.gate.enabled)):
        return []
    require("ros")
    from .sim.base_node import base_node

    return [lambda _: base_node(course.rover, course.take_depth, settings)]


def _simulated_autopilot(settings: Settings, source: Source) -> list[Feed]:
    """A simulated copter is flown over MAVLink, if underfoot listens for one."""
    camera = source.unwrapped()
    address = LinkAddress.parse(settings.mavlink.address) if settings.mavlink.address else None
    if not (isinstance(camera, SimulatedDescent) and address and address.kind == "udpin"):
        return []
    from .sim.copter_autopilot import copter_autopilot

    return [lambda _: copter_autopilot(camera.descent, address)]


def _check_limits(settings: Settings, frames: int | None) -> None:
    budget = settings.budget
    if not (budget.ms > 0 and budget.max_age_ms > 0 and (frames is None or frames > 0)):
        raise ConfigError(
            f"expected budget_ms, max_age_ms and frames above 0, found {budget.ms}, {budget.max_age_ms} and {frames}"
        )


def _models(
    settings: Settings, source: Source, *, model: ModelChoice | None, fallbacks: Sequence[ModelChoice] | None
) -> tuple[Lineup, Callable[[Planner], Planner]]:
    """The lineup, and what stands before the live planner. A recording that is paced is planned live."""
    said = settings.said("model")
    given = LabelerOptions(
        threads=said.get("threads"),
        input=settings.source.input,
        priors=said.get("priors"),
        provider=said.get("provider"),
    )
    model = model or settings.model.name
    if fallbacks is None:
        fallbacks = said.get("fallbacks")
    origin = source.unwrapped()
    if not isinstance(origin, Recording):
        if not model and (settings.aerial.enabled or settings.mavlink.land):
            model = default_model(given.input or source.kind, looks_down=True)
        return line_up(model, fallbacks or (), given=given, sensor_kind=source.kind), _unchanged
    lineup, recorded_models = line_up_as_recorded(origin, model, fallbacks, given=given)
    return lineup, _unchanged if source.live else partial(ReplayPlanner, recorded_models)


def _unchanged(planner: Planner) -> Planner:
    return planner


def _resolved(settings: Settings, source: Source, *, mounting: Mounting, lineup: Lineup) -> Settings:
    """With what the user left open filled in, from the recording, the source and the model."""
    settings = as_recorded(settings, source, mounting)
    if settings.model.smooth is None:
        settings = settings.with_values({"model.smooth": not source.stills})
    return settings.with_values({"source.input": lineup.main.intake.declared, "model.priors": lineup.main.priors})
