"""Refusing settings under which a vehicle would be commanded wrongly, or not at all."""

import logging

from msgspec.structs import replace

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


def check_control(settings: Settings) -> None:
    if settings.mavlink.address:
        LinkAddress.parse(settings.mavlink.address)
        if settings.vehicle.mavlink_port:
            raise ConfigError("expected mavlink.address or vehicle.mavlink_port, found both; keep the first")
    elif settings.mavlink.avoid:
        raise ConfigError("mavlink.avoid needs mavlink.address, such as /dev/serial0")
    for key in ("gate.enabled", "mavlink.avoid"):
        if settings.value(key) and settings.ground == GroundConfig():
            raise ConfigError(f"{key} needs a cost grid; set the calibration, ground.height_m and ground.pitch_deg")
    if settings.gate.enabled and settings.ros.topic("cmd_vel") == settings.ros.topic("cmd_vel_in"):
        raise ConfigError(f"expected cmd_vel_in and cmd_vel to differ, found {settings.ros.topic('cmd_vel')} for both")
