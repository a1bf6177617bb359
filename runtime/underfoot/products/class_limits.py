"""What it costs to drive on each class, and how fast that may be."""

from collections.abc import Sequence

import numpy as np

from underfoot.classes import TerrainClass, label_of
from underfoot.config.sections import GroundConfig
from underfoot.errors import ConfigError

from .cost_grid import LETHAL, NOT_KNOWN

# Sky where the ground should be is a reflection, or a wrong pitch.
COSTS_BY_ROLE = {"drivable": 0, "sky": NOT_KNOWN}
PUSHING_COST = 50


def class_limits(settings: GroundConfig, classes: Sequence[TerrainClass]) -> tuple[np.ndarray, np.ndarray]:
    """The cost and the speed limit for each of the 256 labels."""
    costs = np.full(256, NOT_KNOWN)
    costs[: len(classes)] = [COSTS_BY_ROLE.get(entry.role, LETHAL) for entry in classes]
    for name in settings.push_through:
        costs[label_of(name, classes, "ground.push_through")] = PUSHING_COST
    for name, cost in settings.costs.items():
        costs[label_of(name, classes, "ground.costs")] = cost
    speeds = np.full(256, settings.speed, np.float32)
    for name, speed in settings.speeds.items():
        label = label_of(name, classes, "ground.speeds")
        if speed and not 0 <= costs[label] < LETHAL:
            raise ConfigError(f"{name} has a speed limit but is not free; give it a cost under 100 in ground.costs")
        speeds[label] = speed
    costs[(speeds == 0) & (costs != NOT_KNOWN)] = LETHAL
    speeds[(costs == NOT_KNOWN) | (costs == LETHAL)] = 0
    return costs, speeds


def free_classes(settings: GroundConfig, classes: Sequence[TerrainClass]) -> np.ndarray:
    """For each class, whether anything may be driven or landed on it."""
    by_role = np.array([entry.role in ("drivable", "landable") for entry in classes])
    _, speeds = class_limits(settings, classes)
    return by_role | (speeds[: len(classes)] > 0)
