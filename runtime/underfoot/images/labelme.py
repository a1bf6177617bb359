"""A frame with the model's guesses, as LabelMe opens it for correction."""

import hashlib
import json
from collections.abc import Sequence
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
Shape = dict[str, Any]


def guessed_shapes(labels: np.ndarray, names: Sequence[str], size: tuple[int, int]) -> list[Shape]:
    """Polygons, the largest first, so that what lies within one is drawn over it."""
    labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    outlines = [
        (cv2.contourArea(outline), label, cv2.approxPolyDP(outline, max(size) / 300, True)[:, 0])
        for label in np.flatnonzero(np.bincount(labels.ravel())).tolist()
        for outline in cv2.findContours((labels == label).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    ]
    return [
        {
            "label": IGNORE if label == UNKNOWN else names[label],
            "points": points.astype(float).tolist(),
            "group_id": None,
            "shape_type": "polygon",
            "flags": {},
        }
        for area, label, points in sorted(outlines, key=lambda outline: -outline[0])
        if LEAST_AREA * labels.size <= area and len(points) >= 3 and (label != UNKNOWN or area < 0.9 * labels.size)
    ]


def shapes_digest(shapes: Sequence[Shape]) -> str:
    return hashlib.sha256(json.dumps([(s["label"], s["points"]) for s in shapes]).encode()).hexdigest()[:16]


def write_for_labelling(path: Path, pixels: np.ndarray, span: Span | None, shapes: list[Shape]) -> None:
    """`path` is the picture's; the guesses go beside it."""
    pictures = {path: viewable(pixels, span)}
    if pixels.dtype != np.uint8:
        pictures[path.parent / RAW / path.name] = pixels
    height, width = pixels.shape[:2]
    document: dict[str, Any] = {
        "version": "5.5.0",
        "flags": {},
        "shapes": shapes,
        "imagePath": path.name,
        "imageData": None,
    }
    document |= {"imageHeight": height, "imageWidth": width, GUESS_KEY: shapes_digest(shapes)}
    contents = {place: cv2.imencode(".png", picture)[1].tobytes() for place, picture in pictures.items()}
    for place, data in (contents | {path.with_suffix(".json"): json.dumps(document).encode()}).items():
        place.parent.mkdir(parents=True, exist_ok=True)
        check_space(place.parent)
        with whole_file(place) as partial:
            partial.write_bytes(data)
