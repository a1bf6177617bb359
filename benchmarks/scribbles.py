"""Strokes such as a person would draw, made from a full mask."""

import cv2
import numpy as np

from underfoot.classes import UNKNOWN

BRUSH = 0.01  # of the picture's width
MOST_STROKES = 50  # for each class
MOST_STEPS = 300  # of a stroke, each as long as the brush is wide


def scribbled(labels: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Wandering lines inside each class, on this share of the picture. A small class gets more than its area's due."""
    brush = max(2, round(BRUSH * labels.shape[1]))
    areas = np.bincount(labels.ravel(), minlength=256)[:UNKNOWN]
    strokes = np.full_like(labels, UNKNOWN)
    for label in np.flatnonzero(areas):
        due = share * labels.size * areas[label] ** 0.5 / np.sqrt(areas).sum()
        region = labels == label
        inside = cv2.erode(region.view(np.uint8), np.ones((brush + 1, brush + 1)))
        drawn = _drawn_within(inside, pixels=due, brush=brush, rng=rng)
        strokes[(drawn > 0) & region] = label
    return strokes


def _drawn_within(inside: np.ndarray, *, pixels: float, brush: int, rng: np.random.Generator) -> np.ndarray:
    """A mask of strokes that stay inside, drawn until they cover so many pixels."""
    drawn = np.zeros_like(inside)
    places = np.argwhere(inside)
    if len(places) == 0:
        return drawn
    height, width = inside.shape
    for _ in range(MOST_STROKES):
        point = places[rng.integers(len(places))][::-1].astype(float)
        heading = rng.uniform(0, 2 * np.pi)
        for _ in range(MOST_STEPS):
            heading += rng.normal(0, 0.2)
            ahead = point + brush * np.array([np.cos(heading), np.sin(heading)])
            x, y = ahead
            if not (0 <= x < width and 0 <= y < height and inside[int(y), int(x)]):
                heading += 1
                continue
            cv2.line(drawn, point.astype(int).tolist(), ahead.astype(int).tolist(), color=1, thickness=brush)
            point = ahead
            if cv2.countNonZero(drawn) >= pixels:
                return drawn
    return drawn
