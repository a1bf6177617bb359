"""One report as the page wants it."""

import base64
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from underfoot.classes import UNKNOWN, TerrainClass, palette
from underfoot.images.drawing import viewable
from underfoot.report import Report

LARGEST = 640  # the picture's longer side


def snapshot(report: Report, classes: Sequence[TerrainClass]) -> dict[str, Any]:
    height, width = (report.labels if report.pixels is None else report.pixels).shape[:2]
    zoom = min(1, LARGEST / max(height, width))
    size = max(1, round(width * zoom)), max(1, round(height * zoom))
    labels = cv2.resize(report.labels, size, interpolation=cv2.INTER_NEAREST)
    colours = np.ascontiguousarray(palette(classes)[:, None, ::-1])
    state = {"row": report.row(), "size": [width, height], "labels": _url(cv2.applyColorMap(labels, colours), "png")}
    if report.pixels is not None:
        state["picture"] = _url(cv2.resize(viewable(report.pixels, report.span), size), "jpeg")
    if grid := report.ground:
        state["grid"] = {"costs": grid.costs.tolist(), "cell": grid.cell_m, "origin": grid.origin}
    legend = [
        *((entry.name, entry.colour) for entry in classes),
        ("unknown", f"#{palette(classes)[UNKNOWN].tobytes().hex()}"),
    ]
    return state | {"legend": legend}


def _url(picture: np.ndarray, form: str) -> str:
    data = cv2.imencode(f".{form}", picture, [cv2.IMWRITE_JPEG_QUALITY, 75] if form == "jpeg" else [])[1]
    return f"data:image/{form};base64,{base64.b64encode(data.tobytes()).decode()}"
