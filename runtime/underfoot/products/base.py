"""What a product is: something that is derived from each label map, and goes out with its report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.classes import TerrainClass
from underfoot.config.settings import Settings
from underfoot.frames import Measure
from underfoot.model.result import Result
from underfoot.vehicle.state import Pose


class Derived(Protocol):
    """What a product gives for one frame. It is plain data, since it is copied to the outputs' process."""

    def row(self) -> dict[str, Any]:
        """For frames.jsonl and the ROS status."""

    def stopped(self, reason: str) -> "Derived":
        """The same, with no leave to drive or land. It is asked for on any status but ok."""


@dataclass(frozen=True, kw_only=True)
class Rig:
    """All that a product may know before the first frame."""

    settings: Settings
    mounting: Mounting
    classes: tuple[TerrainClass, ...]
    stills: bool  # frames are unrelated, so none may influence another
    sensors: tuple[str, ...] = ()  # of "depth", "points" and "odometry": those that every frame must have
    replayed: bool = False  # the frames are a recording's, and any of them may come with depth or points


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """One frame, as a product sees it."""

    result: Result
    pixels: np.ndarray | None
    usable: bool  # False if the labels are not to be relied on; a product then forgets earlier frames too
    captured: float
    pose: Pose
    measure: Measure | None = None
    earlier: Mapping[str, Derived]  # what the products before it made of this frame


class Product(Protocol):
    def __call__(self, seen: Observation) -> Derived: ...
