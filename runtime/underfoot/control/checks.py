"""Refusing settings under which a vehicle would be commanded wrongly, or not at all."""

from underfoot.config.sections import GroundConfig
from underfoot.config.settings import Settings
from underfoot.errors import ConfigError
from underfoot.mavlink.address import LinkAddress


def check_control(settings: Settings, *, live: bool) -> None:
    if settings.mavlink.address:
        LinkAddress.parse(settings.mavlink.address)
        if settings.vehicle.mavlink_port:
            raise ConfigError("expected mavlink.address or vehicle.mavlink_port, found both; keep the first")
    elif settings.mavlink.avoid:
        raise ConfigError("mavlink.avoid needs mavlink.address, such as /dev/serial0")
    for key in ("gate.enabled", "mavlink.avoid"):
        if settings.value(key) and settings.ground == GroundConfig():
            raise ConfigError(f"{key} needs a cost grid; set the calibration, ground.height_m and ground.pitch_deg")
    for key in ("gate.enabled", "mavlink.address"):
        if settings.value(key) and not live:
            raise ConfigError(f"{key} needs a live source, found files; turn it off, or pace them with replay:")
    if settings.gate.enabled and settings.ros.topic("cmd_vel") == settings.ros.topic("cmd_vel_in"):
        raise ConfigError(f"expected cmd_vel_in and cmd_vel to differ, found {settings.ros.topic('cmd_vel')} for both")
