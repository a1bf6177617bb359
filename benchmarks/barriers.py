"""Plain grey things in the way, put there by a camera's geometry. Training draws its own in another manner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from underfoot import Labeler, Loop, Mounting
from underfoot.camera.lens import Lens
from underfoot.config.sections import GroundConfig
from underfoot.sources.memory import Frames

SIZE = (640, 480)
MATRIX = np.array([[512.0, 0, 320], [0, 512, 240], [0, 0, 1]])
HEIGHT_M = 0.8
PITCH_DEG = 6
DISTANCES_M = (2, 3, 4)
GREYS = (70, 110, 150, 190)
MARGIN_M = 0.5  # the way counts as free if it is so this far past a barrier's foot


@dataclass(frozen=True)
class Barrier:
    width_m: float
    height_m: float

    def drawn_on(self, frame: np.ndarray, distance_m: float, grey: int) -> np.ndarray:
        """Straight ahead, in one flat grey, with only a sensor's noise."""
        side = self.width_m / 2
        top = HEIGHT_M - self.height_m
        corners = np.array(
            [[x, y, distance_m] for x, y in ((-side, top), (side, top), (side, HEIGHT_M), (-side, HEIGHT_M))]
        )
        pitch = np.array([np.radians(PITCH_DEG), 0, 0])
        outline, _ = cv2.projectPoints(corners, pitch, np.zeros(3), MATRIX, None)
        mask = np.zeros(frame.shape[:2], np.uint8)
        cv2.fillConvexPoly(mask, outline.round().astype(np.int32), color=1)
        surface = np.random.default_rng(grey).normal(grey, 2, frame.shape).astype(np.uint8)
        return np.where(mask[..., None], surface, frame)


BARRIERS = {
    "Wall, 4 m by 1 m": Barrier(4, 1),
    "Block, 60 cm by 40 cm": Barrier(0.6, 0.4),
    "Post, 20 cm by 1 m": Barrier(0.2, 1),
}


def left_free(labeler: Labeler, frames: Sequence[np.ndarray]) -> Iterator[tuple[str, float]]:
    """For each barrier, the percentage of frames that are free past it, of those that were so without it."""
    before = _free_m(labeler, frames)
    for title, barrier in BARRIERS.items():
        passed = []
        for distance_m in DISTANCES_M:
            clear = [frame for frame, free_m in zip(frames, before, strict=True) if free_m > distance_m + MARGIN_M]
            drawn = [barrier.drawn_on(frame, distance_m, grey) for frame in clear for grey in GREYS]
            passed += [free_m > distance_m + MARGIN_M for free_m in _free_m(labeler, drawn)]
        yield title, 100 * float(np.mean(passed))


def _free_m(labeler: Labeler, frames: Sequence[np.ndarray]) -> list[float]:
    loop = Loop(
        Frames(frames),
        labeler,
        smooth=False,
        budget_ms=1e4,
        mounting=Mounting(calibration=Lens(SIZE, MATRIX, np.zeros(5))),
        ground=GroundConfig(height_m=HEIGHT_M, pitch_deg=PITCH_DEG),
    )
    return [report.ground.free_m if report.ground else 0 for report in loop]
