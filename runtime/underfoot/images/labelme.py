"""A frame with the model's guesses, as LabelMe opens it for correction."""

import hashlib
import json
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from underfoot.classes import UNKNOWN
from underfoot.frames import Span
from underfoot.system.files import check_space, whole_file

from .drawing import viewable

RAW = "raw"  # the folder beside a viewable picture that holds its raw counts
GUESS_KEY = "underfoot_guess"
IGNORE = "ignore"
LEAST_AREA = 0.002  # of the frame; smaller pieces are quicker to draw than to mend
MOST_UNKNOWN_AREA = 0.9  # of the frame; a larger outline is only a border, or a frame with no guess
Shape = dict[str, Any]


def guessed_shapes(labels: np.ndarray, names: Sequence[str], size: tuple[int, int]) -> list[Shape]:
    """A label map as polygons on a picture of this size, the largest first, so that what lies within one is on top."""
    labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    found: list[tuple[float, Shape]] = []
    for label in np.unique(labels).tolist():
        mask = (labels == label).view(np.uint8)
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        for outline in outlines:
            area = cv2.contourArea(outline)
            if area < LEAST_AREA * labels.size or (label == UNKNOWN and area >= MOST_UNKNOWN_AREA * labels.size):
                continue
            corners = cv2.approxPolyDP(outline, epsilon=max(size) / 300, closed=True)[:, 0]
            if len(corners) >= 3:
                found.append((area, _polygon(IGNORE if label == UNKNOWN else names[label], corners)))
    found.sort(key=itemgetter(0), reverse=True)
    return [shape for _, shape in found]


def _polygon(name: str, corners: np.ndarray) -> Shape:
    points = corners.astype(float).tolist()
    return {"label": name, "points": points, "group_id": None, "shape_type": "polygon", "flags": {}}


def stroke(name: str, points: np.ndarray) -> Shape:
    return _polygon(name, points.round(1)) | {"shape_type": "linestrip"}


def shapes_digest(shapes: Sequence[Shape]) -> str:
    """A fingerprint of the shapes, by which training tells guesses that nobody has corrected."""
    drawn = [(shape["label"], shape["points"]) for shape in shapes]
    return hashlib.sha256(json.dumps(drawn).encode()).hexdigest()[:16]


def write_for_labelling(
    path: Path, pixels: np.ndarray, span: Span | None, shapes: list[Shape], guessed: bool = True
) -> None:
    """Write a viewable picture to `path`, with the shapes beside it and any raw counts in a folder there."""
    _write(path, _png(viewable(pixels, span)))
    if pixels.dtype != np.uint8:
        _write(path.parent / RAW / path.name, _png(pixels))
    height, width = pixels.shape[:2]
    document = {
        "version": "5.5.0",
        "flags": {},
        "shapes": shapes,
        "imagePath": path.name,
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
        GUESS_KEY: shapes_digest(shapes if guessed else []),
    }
    _write(path.with_suffix(".json"), json.dumps(document).encode())


def _png(picture: np.ndarray) -> bytes:
    _, encoded = cv2.imencode(".png", picture)
    return encoded.tobytes()


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    check_space(path.parent)
    with whole_file(path) as partial:
        partial.write_bytes(data)
