"""One report as the page wants it."""

import base64
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from underfoot.classes import UNKNOWN, TerrainClass, palette
from underfoot.images.drawing import coloured, viewable
from underfoot.report import Report

LARGEST = 640  # the picture's longer side
JPEG_QUALITY = 75


def snapshot(report: Report, classes: Sequence[TerrainClass]) -> dict[str, Any]:
    height, width = report.labels.shape if report.pixels is None else report.pixels.shape[:2]
    zoom = min(1, LARGEST / max(height, width))
    size = (max(1, round(width * zoom)), max(1, round(height * zoom)))
    colours = palette(classes)
    legend = [(entry.name, entry.colour) for entry in classes]
    legend.append(("unknown", f"#{colours[UNKNOWN].tobytes().hex()}"))
    state = {
        "row": report.row(),
        "size": [width, height],
        "labels": _data_url(coloured(report.labels, colours, size), "png"),
        "legend": legend,
    }
    if report.pixels is not None:
        picture = cv2.resize(viewable(report.pixels, report.span), size)
        state["picture"] = _data_url(picture, "jpeg", [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    if report.ground:
        grid = report.ground
        state["grid"] = {"costs": grid.costs.tolist(), "cell": grid.cell_m, "origin": grid.origin}
    return state


def _data_url(picture: np.ndarray, form: str, options: Sequence[int] = ()) -> str:
    _, data = cv2.imencode(f".{form}", picture, options)
    return f"data:image/{form};base64,{base64.b64encode(data.tobytes()).decode()}"
