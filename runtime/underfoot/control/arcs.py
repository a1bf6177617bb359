"""How fast the vehicle may drive along an arc, and still stop in time."""

import math
from functools import lru_cache

import numpy as np

from underfoot.config.settings import Settings
from underfoot.products.cost_grid import CostGrid

STRAIGHT = 1e-4  # a lesser curvature, in 1/m
LEAST_SPEED = 0.05  # m/s; without it, a vehicle would inch towards its stopping place for ever
SLACK = 1e-4  # so that rounding adds no cell


class Arcs:
    """The vehicle stops while what it stops for is still in the picture, so that it needs no map for that."""

    def __init__(self, settings: Settings) -> None:
        self._vehicle = settings.vehicle
        self._half_width = settings.ground.vehicle_width_m / 2
        self._nose_m = settings.ground.front_m
        self._fastest = max([settings.ground.speed, *settings.ground.speeds.values()])

    def speed_limit(self, grid: CostGrid, curvature: float, *, age_s: float) -> float:
        """`curvature` is in 1/m, to the left, and `age_s` is the time since the grid's frame was taken."""
        if not grid.seen_from_m and not grid.free_m:
            return 0.0
        age_s += grid.lag_s
        cells, along = self._swept(grid, grid.costs.shape, curvature)
        speeds = grid.speeds.ravel()[cells]
        unseen = grid.unseen.ravel()[cells]
        # The ground right before the vehicle is never in the picture, and an arc leaves it askew.
        near_m = grid.seen_from_m + self._half_width
        blocked_at = along[(speeds == 0) & ~unseen].min(initial=math.inf)
        seen_to = along[unseen & (along > near_m)].min(initial=along.max(initial=0) + grid.cell_m)
        by_class = speeds[(speeds > 0) & (along < min(blocked_at, seen_to))].min(initial=self._fastest)
        before_blocked = self._stoppable(blocked_at - grid.seen_from_m, age_s)
        before_unseen = max(self._stoppable(seen_to - near_m, age_s), self._vehicle.creep_speed)
        return float(min(by_class, before_blocked, before_unseen))

    def cruising_limit(self, grid: CostGrid, *, age_s: float) -> float:
        """For a planner that stops for obstacles itself. It must be able to creep away from them."""
        creeping = min(self._vehicle.creep_speed, grid.speed_limit or self._fastest)
        return max(self.speed_limit(grid, 0, age_s=age_s), creeping, LEAST_SPEED)

    def reversing_limit(self, grid: CostGrid, curvature: float, *, age_s: float) -> float:
        """Only the map knows anything of the ground behind. The vehicle is taken to reach back as far as it is wide."""
        if grid.behind is None:
            return math.inf
        cells, along = self._swept(grid, grid.behind.shape, curvature)
        room_m = along[grid.behind.ravel()[cells]].min(initial=math.inf) - max(2 * self._half_width, self._nose_m)
        return self._stoppable(float(room_m), age_s)

    def _swept(self, grid: CostGrid, shape: tuple[int, ...], curvature: float) -> tuple[np.ndarray, np.ndarray]:
        """The flat indices of the cells that the vehicle would touch, and how far along the arc each starts."""
        x, y, half_square = _centres(shape, grid.origin, grid.cell_m)
        bend = max(abs(curvature), STRAIGHT)
        inwards = y if curvature >= 0 else -y
        reach = self._half_width + grid.cell_m / 2 - SLACK
        if bend == STRAIGHT:
            cells = np.flatnonzero(np.abs(y) < reach)
            return cells, x[cells] - grid.cell_m / 2
        reach += min(bend, 0.2) * grid.cell_m  # a cell that is met askew reaches further
        # This is constant on each circle around the turn's centre, and is d - bend * d^2 / 2 at d inside the arc.
        inside = inwards - bend * half_square
        outermost = -reach - bend * (reach**2 + self._nose_m**2) / 2  # the outer front corner swings wide
        innermost = reach - bend * reach**2 / 2 if bend * reach < 1 else math.inf
        cells = np.flatnonzero((inside > outermost) & (inside < innermost))
        turned = np.arctan2(bend * x[cells], 1 - bend * inwards[cells])
        return cells, turned / bend - grid.cell_m / 2

    def _stoppable(self, room_m: float, age_s: float) -> float:
        """The speed from which the vehicle stands within this room, less its margin."""
        braking = self._vehicle.braking
        coasting = braking * (age_s + self._vehicle.reaction_s)
        speed = math.sqrt(coasting**2 + 2 * braking * max(room_m - self._vehicle.margin_m, 0)) - coasting
        return speed if speed >= LEAST_SPEED else 0.0


@lru_cache(4)
def _centres(shape: tuple[int, ...], origin: tuple[float, float], cell_m: float) -> tuple[np.ndarray, ...]:
    """Each cell's x and y, and half of its squared distance."""
    rows, columns = np.indices(shape, np.float32).reshape(2, -1)
    x = origin[0] + (columns + 0.5) * cell_m
    y = origin[1] + (rows + 0.5) * cell_m
    return x, y, (x * x + y * y) / 2
