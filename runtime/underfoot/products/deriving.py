"""Whichever products a loop is set up for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.classes import TerrainClass
from underfoot.config.sections import AerialConfig, GroundConfig
from underfoot.errors import UnderfootError
from underfoot.model.labeler import Labeler
from underfoot.model.result import Result
from underfoot.vehicle.state import Pose

if TYPE_CHECKING:
    from .aerial import Survey
    from .ground import Grid


class Deriver:
    def __init__(
        self,
        ground: GroundConfig | None,
        aerial: AerialConfig,
        mounting: Mounting,
        classes: Sequence[TerrainClass],
        stills: bool,
    ) -> None:
        self._ground = self._aerial = None
        if ground:
            from .ground import Ground

            self._ground = Ground(ground, mounting, classes)
        # The classes that anything may be driven or landed on.
        self.free = np.array([entry.role in ("drivable", "landable") for entry in classes])
        if self._ground:
            self.free |= self._ground.free
        landable = any(entry.role == "landable" for entry in classes)
        if aerial.enabled and not landable:
            raise UnderfootError(
                "expected a model with a landable class for [aerial]; give one that role in classes.csv"
            )
        if landable and aerial.enabled is not False:
            from .aerial import Aerial

            self._aerial = Aerial(aerial, mounting.lens, classes, stills)

    def __call__(
        self, result: Result, pixels: np.ndarray | None, usable: bool, pose: Pose
    ) -> tuple["Grid | None", "Survey | None"]:
        return (
            self._ground(result.labels, usable, pose) if self._ground else None,
            self._aerial(result, pixels, usable, pose) if self._aerial else None,
        )

    def warm_up(self, labeler: Labeler) -> None:
        if self._ground or self._aerial:
            from underfoot.kernels.ground import follow_strip

            follow_strip(np.zeros((2, 2), np.uint8), 0.0)
            card = labeler.test_card()
            for usable in (True, False):  # the second makes it forget the first
                self(labeler(card), card, usable, Pose())
