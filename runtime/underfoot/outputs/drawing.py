"""Labels drawn over their frame, for people."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from underfoot.classes import TerrainClass, palette
from underfoot.images.drawing import viewable
from underfoot.report import Report
from underfoot.system.names import printable

if TYPE_CHECKING:
    from underfoot.products.aerial import Survey

SMALLEST, LARGEST = 640, 1024  # the picture's longer side
LINE = 22  # pixels for each line of text
TIGHT_LINE = 16
OPACITY = 0.45
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.45
_WHITE = (255, 255, 255)
_STOP_COLOUR = (0, 0, 190)
_STATUS_COLOURS = {
    "ok": (30, 30, 30),
    "late": (0, 100, 190),
    "unfamiliar": (140, 40, 140),
    "stale": _STOP_COLOUR,
    "blind": _STOP_COLOUR,
}


def write_text(picture: np.ndarray, text: str, x: int, y: int) -> None:
    """From the line's top left corner."""
    cv2.putText(picture, printable(text), (x, y + LINE - 7), _FONT, _FONT_SCALE, _WHITE, 1, cv2.LINE_AA)


def text_width(text: str) -> int:
    return cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)[0][0]


def _mark_survey(survey: "Survey", view: np.ndarray, zoom: float) -> None:
    cv2.polylines(view, [(outline * zoom).astype(np.int32) for outline in survey.buildings], True, (255, 0, 255), 2)
    if survey.road:
        cv2.polylines(view, [(survey.road.line * zoom).astype(np.int32)], False, (0, 255, 255), 2)
    for rank, site in enumerate(survey.sites, 1):
        x, y = round(site.x * zoom), round(site.y * zoom)
        cv2.circle(view, (x, y), round(site.radius * zoom), (255, 255, 0), 2)
        cv2.circle(view, (x, y), LINE // 2, (60, 60, 0), cv2.FILLED)
        write_text(view, str(rank), x - 4, y - LINE // 2)


def _advice(report: Report) -> str:
    if report.aerial:
        return f"landing sites: {len(report.aerial.sites) or 'none'}"
    if report.ground is None:
        return ""
    if report.drive.go:
        return f"drive at {report.drive.speed_limit:.2g} m/s, free to {report.ground.free_m:.1f} m"
    return f"STOP: {report.drive.reason}" if report.status == "ok" else "STOP"


class Overlay:
    """A status line, the tinted frame and a legend, at one size whatever the frames' sizes."""

    def __init__(self, classes: Sequence[TerrainClass], shape: tuple[int, ...], caption: str = "") -> None:
        zoom = np.clip(max(shape[:2]), SMALLEST, LARGEST) / max(shape[:2])
        self._view = (
            max(2, round(shape[1] * zoom / 2) * 2),
            max(2, round(shape[0] * zoom / 2) * 2),
        )  # codecs want even sides
        self._caption = caption
        self._colours = np.ascontiguousarray(palette(classes)[:, None, ::-1])
        legend = self._legend([entry.name for entry in classes], max(self._view[0], SMALLEST))
        self._canvas = np.vstack([np.zeros((LINE + self._view[1], *legend.shape[1:]), np.uint8), legend])
        self.size = self._canvas.shape[1], self._canvas.shape[0]

    def draw(self, report: Report) -> np.ndarray:
        """Valid until the next call."""
        view = self._canvas[LINE : LINE + self._view[1], : self._view[0]]
        if report.pixels is None:
            view[:] = 0
        else:
            labels = cv2.resize(report.labels, self._view, interpolation=cv2.INTER_NEAREST)
            cv2.addWeighted(
                self._viewable(report), 1 - OPACITY, cv2.applyColorMap(labels, self._colours), OPACITY, 0, view
            )
            self._name_regions(report, view)
            if report.aerial:
                _mark_survey(report.aerial, view, view.shape[1] / report.pixels.shape[1])
        blocked = report.status == "ok" and report.ground and not report.drive.go
        colour = _STOP_COLOUR if blocked else _STATUS_COLOURS[report.status]
        cv2.rectangle(self._canvas, (0, 0), (self.size[0], LINE - 1), colour, cv2.FILLED)
        spent = f"{report.times_ms['total']:.1f} ms" if report.times_ms else ""
        parts = (self._caption, report.name, report.status.upper(), report.reason or spent, _advice(report))
        write_text(self._canvas, "   ".join(filter(None, parts)), 6, 0)
        return self._canvas

    def _name_regions(self, report: Report, view: np.ndarray) -> None:
        """Largest first, wherever the text has room."""
        taken = np.zeros(view.shape[:2], bool)
        zoom = view.shape[1] / report.labels.shape[1]
        for region in sorted(report.result.regions, key=lambda region: -region.area):
            lines = [f"{name} {share:.0%}" for name, share in region.classes.items()]
            width, height = max(map(text_width, lines)) + 6, TIGHT_LINE * len(lines) + 2
            x = max(min(round(region.x * zoom - width / 2), view.shape[1] - width), 0)
            y = max(min(round(region.y * zoom - height / 2), view.shape[0] - height), 0)
            if not taken[max(y - LINE, 0) : y + height + LINE, max(x - LINE, 0) : x + width + LINE].any():
                taken[y : y + height, x : x + width] = True
                view[y : y + height, x : x + width] //= 2
                for index, line in enumerate(lines):
                    write_text(view, line, x + 3, y - 2 + TIGHT_LINE * index)

    def _viewable(self, report: Report) -> np.ndarray:
        assert report.pixels is not None
        pixels = viewable(report.pixels, report.span)
        pixels = cv2.resize(pixels, self._view) if pixels.shape[1::-1] != self._view else pixels
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) if pixels.ndim == 2 else pixels

    def _legend(self, names: list[str], width: int) -> np.ndarray:
        legend = np.full((LINE * (len(names) + 2), width, 3), 30, np.uint8)
        x, y = 6, 0
        for label, name in [*enumerate(names), (255, "unknown")]:
            needed = LINE + text_width(name) + 10
            if x > 6 and x + needed > width:
                x, y = 6, y + LINE
            legend[y + 3 : y + LINE - 3, x : x + LINE - 6] = 160
            legend[y + 4 : y + LINE - 4, x + 1 : x + LINE - 7] = self._colours[label]
            write_text(legend, name, x + LINE - 2, y)
            x += needed
        return legend[: y + LINE]
