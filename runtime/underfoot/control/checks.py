"""Refusing settings under which a vehicle would be commanded wrongly, or not at all."""

import logging
from collections.abc import Sequence

from msgspec.structs import replace

from underfoot.camera.mounting import Mounting
from underfoot.classes import TerrainClass, labels_with_role
from underfoot.config.sections import GateConfig, GroundConfig, MavlinkConfig
from underfoot.config.settings import Settings
from underfoot.errors import ConfigError
from underfoot.mavlink.address import LinkAddress

log = logging.getLogger(__name__)


def without_commanding(settings: Settings) -> Settings:
    """For a run over files, which show nothing of where a vehicle is now."""
    if settings.gate.enabled or settings.mavlink.address:
        log.warning("Files command no vehicle, so the gate and MAVLink are off; replay: would pace them as a camera.")
    return replace(settings, gate=GateConfig(), mavlink=MavlinkConfig(system=settings.mavlink.system))


def check_control(settings: Settings, mounting: Mounting, classes: Sequence[TerrainClass]) -> None:
    if settings.mavlink.avoid and settings.mavlink.land:
        raise ConfigError("expected mavlink.avoid for a rover or mavlink.land for a copter, found both; keep one")
    if settings.mavlink.address:
        LinkAddress.parse(settings.mavlink.address)
        if settings.vehicle.mavlink_port:
            raise ConfigError("expected mavlink.address or vehicle.mavlink_port, found both; keep the first")
    for key in ("mavlink.avoid", "mavlink.land"):
        if settings.value(key) and not settings.mavlink.address:
            raise ConfigError(f"{key} needs mavlink.address, such as /dev/serial0")
    if settings.mavlink.land:
        _check_landing(settings, mounting, classes)
    for key in ("gate.enabled", "mavlink.avoid"):
        if settings.value(key) and settings.ground == GroundConfig():
            raise ConfigError(f"{key} needs a cost grid; set the calibration, ground.height_m and ground.pitch_deg")
    if settings.gate.enabled and settings.ros.topic("cmd_vel") == settings.ros.topic("cmd_vel_in"):
        raise ConfigError(f"expected cmd_vel_in and cmd_vel to differ, found {settings.ros.topic('cmd_vel')} for both")


def _check_landing(settings: Settings, mounting: Mounting, classes: Sequence[TerrainClass]) -> None:
    if settings.aerial.enabled is False or not labels_with_role(classes, "landable"):
        raise ConfigError(
            "mavlink.land needs landing sites; set aerial.enabled to true, with a model that has a landable class"
        )
    if not mounting.lens:
        raise ConfigError("mavlink.land needs the camera's calibration; name its file in mounting.calibration")
    for key in ("aerial.metres_per_pixel", "source.odometry"):
        if settings.value(key):
            raise ConfigError(f"mavlink.land goes by the autopilot's own height and position; remove {key}")
