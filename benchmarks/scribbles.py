"""Strokes such as a person would draw, made from a full mask."""

import cv2
import numpy as np

from underfoot.classes import UNKNOWN

BRUSH = 0.01  # of the picture's width


def scribbled(labels: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Wandering lines inside each class, on this share of the picture. A small class gets more than its area's due."""
    brush = max(2, round(BRUSH * labels.shape[1]))
    strokes, areas = np.full_like(labels, UNKNOWN), np.bincount(labels.ravel(), minlength=256)[:UNKNOWN]
    for label in np.flatnonzero(areas):
        due = share * labels.size * areas[label] ** 0.5 / np.sqrt(areas).sum()
        inside = cv2.erode((labels == label).view(np.uint8), np.ones((brush + 1, brush + 1)))
        places, drawn = np.argwhere(inside), np.zeros_like(inside)
        for _ in range(50 if len(places) else 0):
            point, heading = places[rng.integers(len(places))][::-1].astype(float), rng.uniform(0, 2 * np.pi)
            for _ in range(300):
                heading += rng.normal(0, 0.2)
                x, y = step = point + brush * np.array([np.cos(heading), np.sin(heading)])
                if not (0 <= x < labels.shape[1] and 0 <= y < len(labels) and inside[int(y), int(x)]):
                    heading += 1
                    continue
                cv2.line(drawn, point.astype(int).tolist(), step.astype(int).tolist(), 1, brush)
                point = step
                if cv2.countNonZero(drawn) >= due:
                    break
            if cv2.countNonZero(drawn) >= due:
                break
        strokes[(drawn > 0) & (labels == label)] = label
    return strokes
