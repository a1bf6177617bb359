"""Where each cell of the grid lies in the picture, and the worst label there."""

import math
from dataclasses import dataclass

import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.camera.rays import Optics, tilted
from underfoot.classes import UNKNOWN
from underfoot.config.sections import GroundConfig
from underfoot.errors import ConfigError
from underfoot.kernels.ground import footprints, worst_in_cells
from underfoot.vehicle.state import Tilt

MAX_CELLS = 250_000
SLACK = 1e-6  # so that rounding adds no cell
_BODY_RANKS = np.repeat(np.arange(256, dtype=np.uint8), 2).reshape(256, 2)


@dataclass(frozen=True, kw_only=True)
class Aim:
    boxes: np.ndarray  # of the picture, that may show each cell
    whole: np.ndarray  # the cells that do not reach beyond the picture
    clear: np.ndarray  # those that it shows with none of the vehicle's body over them; no label decides this
    range_m: float


class Footprints:
    def __init__(self, settings: GroundConfig, mounting: Mounting) -> None:
        if mounting.lens is None or settings.height_m is None or settings.pitch_deg is None:
            raise ConfigError(
                "a cost grid needs mounting.calibration (or camera_info), ground.height_m and ground.pitch_deg; "
                "none is ever guessed"
            )
        self.optics = Optics(mounting, pitch=settings.pitch_deg, roll=settings.roll_deg)
        self.camera = np.array([settings.ahead_m, settings.left_m, settings.height_m], float)
        self.xs, self.ys = _cell_edges(settings)
        self._settings = settings
        self._mounting = mounting
        self._last_question: object = None

    def on_flat_ground(self, tilt: Tilt | None, shape: tuple[int, ...]) -> Aim:
        """Under any tilt within the tolerance, for a label map of this shape."""
        if (tilt, shape) != self._last_question:
            tolerance = self._settings.tilt_tolerance_deg if tilt is None else self._settings.live_tolerance_deg
            extremes = sorted({-tolerance, tolerance})
            to_ground = self.optics.to_ground(tilt)
            turns = [tilted(pitch, roll) @ to_ground for pitch in extremes for roll in extremes]
            flat = np.zeros((len(self.ys), len(self.xs)))
            self._last_aim = self._aim(self.camera, flat, turns, reach=self._reach(tolerance), shape=shape)
            self._last_question = (tilt, shape)
        return self._last_aim

    def on_measured_ground(self, heights: np.ndarray, tilt: Tilt | None, shape: tuple[int, ...]) -> Aim:
        """`heights` are the ground's at the cells' corners. No tilt can move what was measured with the picture."""
        camera = tilted(*tilt) @ self.camera if tilt else self.camera
        return self._aim(camera, heights, [self.optics.to_ground(tilt)], reach=math.inf, shape=shape)

    def in_picture(self, points: np.ndarray, tilt: Tilt | None) -> np.ndarray:
        """For Nx3 points, x and y in the upright picture from 0 to under 1; nan for those outside it."""
        camera = tilted(*tilt) @ self.camera if tilt else self.camera
        return self.optics.places((points - camera) @ self.optics.to_ground(tilt))

    def _aim(
        self, camera: np.ndarray, heights: np.ndarray, turns: list[np.ndarray], *, reach: float, shape: tuple[int, ...]
    ) -> Aim:
        ahead, left, up = camera
        to_camera = np.array([turn.T for turn in turns])
        optics = self.optics
        below = np.subtract(up, heights, dtype=float)
        boxes, whole = footprints(self.xs - ahead, self.ys - left, below, reach, to_camera, optics.table, optics.extent)
        if self._mounting.has_mask:
            clear = worst(self._mounting.body(shape), boxes, _BODY_RANKS)[0][0] == 0
        else:
            clear = boxes[..., 0] >= 0
        return Aim(boxes=boxes, whole=whole, clear=clear, range_m=min(reach, self._settings.range_m))

    def _reach(self, tolerance: float) -> float:
        """The range r at which the tolerance moves ground by the shift s allowed: tan t = h s / (h^2 + r (r + s))."""
        height = float(self.camera[2])
        shift = self._settings.max_shift_m
        product = height * shift / max(math.tan(math.radians(tolerance)), 1e-12) - height**2
        return math.sqrt(max(product, 0) + shift**2 / 4) - shift / 2


def _cell_edges(settings: GroundConfig) -> tuple[np.ndarray, np.ndarray]:
    """Along x and along y, in metres."""
    along = math.ceil(settings.range_m / settings.cell_m - SLACK)
    each_side = math.ceil(settings.width_m / settings.cell_m / 2 - SLACK)
    cells = 2 * along * each_side
    if cells > MAX_CELLS:
        raise ConfigError(f"expected at most {MAX_CELLS:,} cells, found {cells:,}; raise ground.cell_m")
    return settings.cell_m * np.arange(along + 1.0), settings.cell_m * np.arange(-each_side, each_side + 1.0)


def worst(labels: np.ndarray | None, boxes: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's two highest ranks, and the label at its middle. What no pixel shows is unknown."""
    found = np.empty((2, *boxes.shape[:2]), np.uint8)
    found[:] = ranks[UNKNOWN, :, None, None]
    central = np.full(boxes.shape[:2], UNKNOWN, np.uint8)
    if labels is not None:
        worst_in_cells(labels, boxes, ranks, found, central)
    return found, central
