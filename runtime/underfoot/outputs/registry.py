"""Every output. A sink's module is imported only where it runs, and only if it is wanted."""

from underfoot.config.settings import Settings
from underfoot.system.extras import require

from .base import Output, Pace
from .places import folder_path, recording_path


def _on(enabled: bool | None, in_service: bool) -> bool:
    return in_service if enabled is None else enabled


PUBLISHER = Output(
    name="Publisher",
    sink="underfoot.outputs.publisher:Publisher",
    wanted=lambda settings, in_service: _on(settings.ros.enabled, in_service),
    extra="ros",
    pace=Pace(backlog=1, urgent=True),  # a planner wants the newest map, not every map
)
GATE = Output(
    name="Gate",
    sink="underfoot.outputs.gate:GateNode",
    wanted=lambda settings, _: settings.gate.enabled,
    extra="ros",
    commands=True,
    pace=Pace(urgent=True),
)
VIEW = Output(
    name="View",
    sink="underfoot.outputs.view.server:View",
    wanted=lambda settings, in_service: _on(settings.view.enabled, in_service),
    extra="view",
    needs_pixels=True,
    pace=Pace(backlog=2),
)
OUTPUTS = (
    PUBLISHER,
    GATE,
    Output(
        name="Autopilot",
        sink="underfoot.outputs.autopilot:Autopilot",
        wanted=lambda settings, _: bool(settings.mavlink.address),
        extra="mavlink",
        commands=True,
        tells=True,
        pace=Pace(urgent=True),
    ),
    Output(
        name="LabelMaps",
        sink="underfoot.outputs.folder:LabelMaps",
        wanted=lambda settings, _: bool(folder_path(settings)),
    ),
    Output(
        name="OverlayVideo",
        sink="underfoot.outputs.overlay:OverlayVideo",
        wanted=lambda settings, _: bool(folder_path(settings)) and settings.output.overlay,
        needs_pixels=True,
    ),
    Output(
        name="Recorder",
        sink="underfoot.outputs.recorder:Recorder",
        wanted=lambda settings, _: bool(recording_path(settings)),
        extra="record",
        needs_pixels=True,
    ),
    Output(
        name="BlackBox",
        sink="underfoot.outputs.black_box:BlackBox",
        wanted=lambda settings, in_service: in_service and settings.record.ring_s > 0,
        extra="record",
        needs_pixels=True,
        takes_requests=True,
        pace=Pace(closing_s=12),  # it may have a save to make
    ),
    VIEW,
)


def wanted_outputs(settings: Settings, *, in_service: bool) -> list[Output]:
    outputs = [output for output in OUTPUTS if output.wanted(settings, in_service)]
    for output in outputs:
        if output.extra:
            require(output.extra)
    return outputs
