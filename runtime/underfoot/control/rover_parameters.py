"""The parameters of an ArduRover on which its stopping depends."""

import math
from collections.abc import Mapping

from underfoot.config.settings import Settings
from underfoot.products.cost_grid import CostGrid

SPEEDS = ("WP_SPEED", "CRUISE_SPEED")  # the first that is not zero is the speed of a mission
_SENSOR = ("TYPE", "ORIENT", "YAW_CORR")
_PREFIXES = ("PRX1_", "PRX_")  # older releases have the second
NAMES = (
    *SPEEDS,
    *(prefix + name for prefix in _PREFIXES for name in _SENSOR),
    *("AVOID_ENABLE", "AVOID_MARGIN", "AVOID_BACKUP_SPD", "FS_GCS_ENABLE"),
)
FROM_MAVLINK = 2  # as a proximity sensor's type
USES_PROXIMITY = 2  # a bit of AVOID_ENABLE


def mission_speed(values: Mapping[str, float]) -> float:
    return next((values[name] for name in SPEEDS if values.get(name, 0) > 0), math.inf)


def least_margin_m(settings: Settings, grid: CostGrid) -> float:
    """With less, an obstacle would leave the picture before the rover stood, and the rover would drive on."""
    return math.ceil(10 * (grid.seen_from_m + settings.vehicle.margin_m) - 1e-6) / 10


def faults(values: Mapping[str, float], least_margin: float) -> list[str]:
    """What to change, of those that the autopilot has given."""
    prefix = next((prefix for prefix in _PREFIXES if f"{prefix}TYPE" in values), _PREFIXES[0])
    wanted = {f"{prefix}TYPE": FROM_MAVLINK, f"{prefix}ORIENT": 0, f"{prefix}YAW_CORR": 0, "AVOID_BACKUP_SPD": 0}
    found = [f"set {name} to {value}" for name, value in wanted.items() if values.get(name, value) != value]
    if not int(values.get("AVOID_ENABLE", USES_PROXIMITY)) & USES_PROXIMITY:
        found.append("set AVOID_ENABLE to 7")
    if values.get("AVOID_MARGIN", math.inf) < least_margin - 1e-3:
        found.append(f"set AVOID_MARGIN to {least_margin:g} or more")
    return found


def unanswered(values: Mapping[str, float]) -> list[str]:
    """Those that any rover with avoidance has."""
    has_sensor = any(f"{prefix}TYPE" in values for prefix in _PREFIXES)
    return [name for name in ("AVOID_ENABLE", "AVOID_MARGIN") if name not in values] + ["PRX1_TYPE"] * (not has_sensor)
