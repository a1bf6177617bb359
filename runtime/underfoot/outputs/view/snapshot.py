"""One report as the page wants it: a verdict that fits in one packet, and pictures of any size."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import cv2
import numpy as np

from underfoot.classes import UNKNOWN, TerrainClass, palette
from underfoot.images.drawing import coloured, data_url, size_within, viewable
from underfoot.outputs.base import RunInfo
from underfoot.products.cost_grid import CostGrid
from underfoot.report import Report
from underfoot.system.names import printable

JPEG_QUALITY = 70


def verdict(report: Report, run: RunInfo) -> dict[str, Any]:
    """Whether to drive and why, and what someone beside the vehicle should know before believing that."""
    if report.drive.go and report.ground:
        word = "drive"
        why = f"Free for {report.ground.free_m:.1f} m, at up to {report.drive.speed_limit:.2g} m/s."
    elif report.status != "ok" or report.ground:
        word = "stop"
        why = f"{report.drive.reason[:1].upper()}{report.drive.reason[1:]}."
    else:
        word = "labels only"
        why = "Landing sites are advice." if report.aerial else "With no cost grid, it cannot say whether to drive."
    notes = ["Simulated, not a camera"] if run.simulated else []
    if report.step:
        notes.append(f"Stepped down {report.step} to keep the budget")
    notes += [f"{sink} skipped {count}" for sink, count in dict(run.losses.skipped).items()]
    model = printable(PurePath(report.model or next(iter(run.models))).name)
    return {"word": word, "why": printable(why), "notes": notes, "model": model, "frame": report.number}


def snapshot(report: Report, run: RunInfo, side: int) -> dict[str, Any]:
    """The pictures, whose longer side is at most `side`, and what is drawn around them."""
    height, width = report.labels.shape if report.pixels is None else report.pixels.shape[:2]
    size = size_within((height, width), side)
    colours = palette(run.classes)
    state = {
        "size": [width, height],
        "labels": data_url(coloured(report.labels, colours, size), "png"),
        "legend": _legend(run.classes, colours),
        "budget_ms": report.budget_ms,
    }
    if report.pixels is not None:
        picture = cv2.resize(viewable(report.pixels, report.span), size)
        state["picture"] = data_url(picture, "jpeg", [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    if report.ground:
        state["grid"] = _grid(report.ground) | {"vehicle_width_m": run.settings.ground.vehicle_width_m}
    if report.aerial:
        state["aerial"] = report.aerial.row()
    return state


def _legend(classes: Sequence[TerrainClass], colours: np.ndarray) -> list[tuple[str, str, str | None]]:
    legend: list[tuple[str, str, str | None]] = [(entry.name, entry.colour, entry.role) for entry in classes]
    return [*legend, ("unknown", f"#{colours[UNKNOWN].tobytes().hex()}", None)]


def _grid(grid: CostGrid) -> dict[str, Any]:
    """The costs go as a grey picture, with ahead at the top. What is not known is white."""
    from_above = np.ascontiguousarray(grid.costs.T[::-1, ::-1]).view(np.uint8)
    return grid.row() | {
        "costs": data_url(from_above, "png"),
        "cell_m": grid.cell_m,
        "remembers": grid.behind is not None,
    }
