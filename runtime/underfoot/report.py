"""What the loop gives for each frame. It is plain data: it refers to nothing that made it, and it pickles."""

from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, cast

import numpy as np

from .frames import Measure, Span
from .model.result import Result
from .products.base import Derived
from .products.cost_grid import CostGrid
from .products.decision import Decision
from .products.memory import Memory
from .products.survey import Survey
from .vehicle.state import Pose

Status = Literal["ok", "late", "stale", "blind", "unfamiliar"]
SILENT_PERIODS = 2.5  # without a frame, before the first stale report


@dataclass(frozen=True, slots=True)
class Past:
    """All that a frame's labels and its grid depend on, besides that frame."""

    frame: tuple[np.ndarray, np.ndarray] | None = None  # the memberships and the thumbnail of the one before
    span: Span | None = None
    memory: Memory | None = None  # the rolling map


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """A result, with all that a planner needs to judge it. Stale and blind maps are all unknown."""

    result: Result
    status: Status
    number: int  # of the frame; while the sensor is silent, of its last one, or -1
    name: str
    captured: float  # seconds on the monotonic clock
    unix_time: float  # the same moment on the system clock
    age_ms: float  # from capture to this report
    age_is_exact: bool  # False if the source has no timestamps: the age is then a lower bound
    dropped: int  # frames since the previous report that were never labelled
    budget_ms: float
    drive: Decision
    fps: float = 30.0  # of the source; the next report is due in one period, or a few if it falls silent
    pixels: np.ndarray | None = None  # the frame that was labelled
    span: Span | None = None  # the raw counts that became levels 0 and 255
    reason: str = ""  # for any status but ok
    unreadable: bool = False
    silent: bool = False  # it stands for no frame, but for the lack of one
    model: str = ""
    step: int = 0  # how far the loop has stepped down to keep its budget
    quality: int = 0  # past 0, each level halves the map's sides
    position: float | None = None  # seconds into a recording
    times_ms: dict[str, float] = field(default_factory=dict)  # each stage, and their total
    products: dict[str, Derived] = field(default_factory=dict)  # by name
    pose: Pose = field(default_factory=Pose)  # as the vehicle told it
    header: tuple[int, str] | None = None  # a ROS image's own stamp in ns, and its frame id
    raw: np.ndarray | None = None  # the frame as the camera gave it, before any crop or turn
    measure: Measure | None = None  # the depth or points that its grid was made with
    sequence: int = 0  # of this report among the loop's
    past: Past = field(default_factory=Past)  # what earlier frames brought to this frame

    @property
    def labels(self) -> np.ndarray:
        return self.result.labels

    @property
    def confidence(self) -> np.ndarray:
        return self.result.confidence

    @property
    def ground(self) -> CostGrid | None:
        """The cost grid, if the loop has the camera's calibration, height and pitch."""
        return cast("CostGrid | None", self.products.get("ground"))

    @property
    def aerial(self) -> Survey | None:
        """Landing sites, buildings and a road, if a class is landable."""
        return cast("Survey | None", self.products.get("aerial"))

    def copy(self) -> "Report":
        """One that its holder may write to, without changing any other's."""
        return deepcopy(self)

    def row(self) -> dict[str, Any]:
        """Its line of frames.jsonl."""
        row = {
            "frame": self.number,
            "name": self.name,
            "status": self.status,
            "drive": self.drive.row(),
            "captured": round(self.captured, 6),
            "unix_time": round(self.unix_time, 6),
            "age_ms": round(self.age_ms, 3),
            "age_is_exact": self.age_is_exact,
            "dropped": self.dropped,
            "model": self.model,
            "step": self.step,
            "quality": self.quality,
            "budget_ms": self.budget_ms,
            "times_ms": {stage: round(spent, 4) for stage, spent in self.times_ms.items()},
        }
        optional = {
            "reason": self.reason or None,
            "unreadable": self.unreadable or None,
            "position": self.position,
            "span": [round(count, 1) for count in self.span] if self.span else None,
            "regions": [asdict(region) for region in self.result.regions] or None,
            "pose": self.pose.row() or None,
        }
        row |= {key: value for key, value in optional.items() if value is not None}
        return row | {name: derived.row() for name, derived in self.products.items()}
