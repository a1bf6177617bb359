"""Labels drawn over their frame, for people."""

from collections.abc import Sequence

import cv2
import numpy as np

from underfoot.classes import UNKNOWN, TerrainClass, palette
from underfoot.images.drawing import tinted, viewable
from underfoot.products.survey import Survey
from underfoot.report import Report
from underfoot.system.names import printable

from .grid_picture import grid_picture

# The picture's longer side.
SMALLEST = 640
LARGEST = 1024
LINE = 22  # pixels for each line of text
TIGHT_LINE = 16
MARGIN = 6
OPACITY = 0.45
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FONT_SCALE = 0.45
# Colours are BGR.
_WHITE = (255, 255, 255)
_STOP_COLOUR = (0, 0, 190)
_STATUS_COLOURS = {
    "ok": (30, 30, 30),
    "late": (0, 100, 190),
    "unfamiliar": (140, 40, 140),
    "stale": _STOP_COLOUR,
    "blind": _STOP_COLOUR,
}


class Overlay:
    """A status line, the tinted frame and a legend, at one size whatever the frames' sizes."""

    def __init__(self, classes: Sequence[TerrainClass], shape: tuple[int, ...], caption: str = "") -> None:
        height, width = shape[:2]
        zoom = np.clip(max(height, width), SMALLEST, LARGEST) / max(height, width)
        self._view_size = (_even(width * zoom), _even(height * zoom))
        self._caption = caption
        self._colours = palette(classes)
        legend = _legend(classes, max(self._view_size[0], SMALLEST))
        above = np.zeros((LINE + self._view_size[1], *legend.shape[1:]), np.uint8)
        self._canvas = np.vstack([above, legend])
        self.size = (self._canvas.shape[1], self._canvas.shape[0])

    def draw(self, report: Report) -> np.ndarray:
        """The picture is valid until the next call."""
        width, height = self._view_size
        view = self._canvas[LINE : LINE + height, :width]
        if report.pixels is None:
            view[:] = 0
        else:
            picture = viewable(report.pixels, report.span)
            if picture.shape[:2] != (height, width):
                picture = cv2.resize(picture, self._view_size)
            tinted(picture, report.labels, self._colours, opacity=OPACITY, out=view)
            _name_regions(report, view)
            if report.aerial:
                _mark_survey(report.aerial, view, zoom=width / report.pixels.shape[1])
        if report.ground:
            inset = grid_picture(report.ground, max(min(width, height) // 3, 1))
            view[: len(inset), -inset.shape[1] :] = inset
        self._draw_status(report)
        return self._canvas

    def _draw_status(self, report: Report) -> None:
        blocked = report.status == "ok" and report.ground and not report.drive.go
        colour = _STOP_COLOUR if blocked else _STATUS_COLOURS[report.status]
        cv2.rectangle(self._canvas, (0, 0), (self.size[0], LINE - 1), color=colour, thickness=cv2.FILLED)
        spent = f"{report.times_ms['total']:.1f} ms" if report.times_ms else ""
        parts = (self._caption, report.name, report.status.upper(), report.reason or spent, _advice(report))
        _write_text(self._canvas, "   ".join(filter(None, parts)), (MARGIN, 0))


def _even(side: float) -> int:
    """Codecs want even sides."""
    return max(2, round(side / 2) * 2)


def _write_text(picture: np.ndarray, text: str, top_left: tuple[int, int]) -> None:
    x, y = top_left
    baseline = (x, y + LINE - 7)
    cv2.putText(
        picture, printable(text), baseline, fontFace=_FONT, fontScale=_FONT_SCALE, color=_WHITE, lineType=cv2.LINE_AA
    )


def _text_width(text: str) -> int:
    size, _ = cv2.getTextSize(printable(text), _FONT, _FONT_SCALE, thickness=1)
    return size[0]


def _advice(report: Report) -> str:
    if report.aerial:
        return f"landing sites: {len(report.aerial.sites) or 'none'}"
    if report.ground is None:
        return ""
    if report.drive.go:
        return f"drive at {report.drive.speed_limit:.2g} m/s, free to {report.ground.free_m:.1f} m"
    return f"STOP: {report.drive.reason}" if report.status == "ok" else "STOP"


def _mark_survey(survey: Survey, view: np.ndarray, zoom: float) -> None:
    outlines = [(outline * zoom).astype(np.int32) for outline in survey.buildings]
    cv2.polylines(view, outlines, isClosed=True, color=(255, 0, 255), thickness=2)
    if survey.road:
        line = (survey.road.line * zoom).astype(np.int32)
        cv2.polylines(view, [line], isClosed=False, color=(0, 255, 255), thickness=2)
    for rank, site in enumerate(survey.sites, 1):
        x = round(site.x * zoom)
        y = round(site.y * zoom)
        cv2.circle(view, (x, y), round(site.radius * zoom), color=(255, 255, 0), thickness=2)
        cv2.circle(view, (x, y), LINE // 2, color=(60, 60, 0), thickness=cv2.FILLED)
        _write_text(view, str(rank), (x - 4, y - LINE // 2))


def _name_regions(report: Report, view: np.ndarray) -> None:
    """The largest first, wherever the text has room."""
    if not report.result.regions:
        return
    taken = np.zeros(view.shape[:2], bool)
    zoom = view.shape[1] / report.labels.shape[1]
    for region in sorted(report.result.regions, key=lambda region: -region.area):
        lines = [f"{name} {share:.0%}" for name, share in region.classes.items()]
        width = max(map(_text_width, lines)) + MARGIN
        height = TIGHT_LINE * len(lines) + 2
        x = max(min(round(region.x * zoom - width / 2), view.shape[1] - width), 0)
        y = max(min(round(region.y * zoom - height / 2), view.shape[0] - height), 0)
        around = taken[max(y - LINE, 0) : y + height + LINE, max(x - LINE, 0) : x + width + LINE]
        if not around.any():
            taken[y : y + height, x : x + width] = True
            view[y : y + height, x : x + width] //= 2
            for index, line in enumerate(lines):
                _write_text(view, line, (x + MARGIN // 2, y - 2 + TIGHT_LINE * index))


def _legend(classes: Sequence[TerrainClass], width: int) -> np.ndarray:
    colours = palette(classes)[:, ::-1]
    names = {label: entry.name for label, entry in enumerate(classes)} | {UNKNOWN: "unknown"}
    legend = np.full((LINE * (len(names) + 1), width, 3), 30, np.uint8)
    x = MARGIN
    y = 0
    for label, name in names.items():
        needed = LINE + _text_width(name) + 10
        if x > MARGIN and x + needed > width:
            x = MARGIN
            y += LINE
        legend[y + 3 : y + LINE - 3, x : x + LINE - 6] = 160  # a rim, so that black shows
        legend[y + 4 : y + LINE - 4, x + 1 : x + LINE - 7] = colours[label]
        _write_text(legend, name, (x + LINE - 2, y))
        x += needed
    return legend[: y + LINE]
