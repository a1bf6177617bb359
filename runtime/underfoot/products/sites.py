"""Landing sites: the largest clear circles on the ground, of which one is followed."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from underfoot.config.sections import AerialConfig
from underfoot.kernels.sites import (
    CLEAR,
    COUNT,
    INNER_COUNT,
    NEAREST,
    PERSON,
    TERRAIN,
    VEHICLE,
    clearance,
    take_circle,
    tally_around,
)

from .overhead import HALF_DIAGONAL, Chart, View
from .survey import Site

MOST_SITES = 5
# Of the frame's longer side, where metres are not known.
LEAST_RADIUS = 0.05
MARGIN = 0.03  # as the default margin is to the default radius
MARGIN_TO_SPARE = 1.0  # squares, so that somebody who stands still beside a new site does not withdraw it
# Close to the ground, labels of terrain flicker. So it must cover this share of a circle, for this many frames.
COVERED = 0.1
COVERED_FRAMES = 10
UNSEEN_FRAMES = 100  # for which a tilt may keep the followed site out of the picture
INTRUDERS = {PERSON: "a person", VEHICLE: "a vehicle"}


@dataclass(frozen=True, slots=True, kw_only=True)
class _Circle:
    ahead: float
    left: float
    radius: float
    number: int | None = None


@dataclass(slots=True)
class _Followed:
    circle: _Circle  # as large as when it was found
    covered: int = 0  # frames in a row
    unseen: int = 0


@dataclass(frozen=True, slots=True)
class _Needs:
    radius: float
    margin: float


class Sites:
    def __init__(self, settings: AerialConfig, *, stills: bool) -> None:
        self._settings = settings
        self._stills = stills
        self._numbers = 0
        self.forget()

    def forget(self) -> None:
        self._followed: _Followed | None = None
        self._last: tuple[Chart, np.ndarray] | None = None  # and for how many frames each square has been clear

    def __call__(self, cells: np.ndarray, view: View, motion: np.ndarray | None) -> tuple[tuple[Site, ...], str]:
        """The sites, or why there is none. `motion` is the ground's since the last call, if that is known."""
        needs = self._needs(view)
        chart = view.chart(cells)
        clear = self._clear_for_long(chart, motion)
        circles = []
        if self._followed:
            kept = _judged(self._followed, cells, view, motion=motion, needs=needs)
            if isinstance(kept, str):
                self._followed = None
                return (), kept  # and no other in its stead, so that nobody takes that for the same one
            circles.append(kept)
        circles = _with_the_largest(circles, chart, clear, needs)
        if not circles:
            return (), "no clear ground is large enough"
        if not self._followed and not self._stills:
            self._numbers += 1
            circles[0] = replace(circles[0], number=self._numbers)
            self._followed = _Followed(circles[0])
        return _as_sites(circles, view), ""

    def _needs(self, view: View) -> _Needs:
        if view.metres_per_pixel:
            return _Needs(float(self._settings.radius_m), float(self._settings.margin_m))
        longer = max(view.grid.width, view.grid.height)
        return _Needs(LEAST_RADIUS * longer, MARGIN * longer)

    def _clear_for_long(self, chart: Chart, motion: np.ndarray | None) -> np.ndarray:
        clear: np.ndarray = chart.kinds == CLEAR
        if self._stills:
            return clear
        ages: np.ndarray = clear.view(np.uint8)
        if self._last and motion is not None:
            last_chart, last_ages = self._last
            move = chart.from_ground @ motion @ last_chart.to_ground
            ages = ages * (cv2.warpAffine(last_ages, move, clear.shape[::-1], flags=cv2.INTER_NEAREST) + 1)
        self._last = chart, cv2.threshold(ages, self._settings.frames, 0, cv2.THRESH_TRUNC)[1]
        return ages >= self._settings.frames


def rehearse(cells: np.ndarray, view: View) -> None:
    """Runs every kernel that sites need under such a view."""
    take_circle(clearance(view.chart(cells).kinds, 0.0, 1.0), 0.0, 0.0, 1.0)
    tally_around(cells, view.places, 0.0, 0.0, 1.0)
    view.in_picture(np.zeros((1, 2)))


def _judged(
    followed: _Followed, cells: np.ndarray, view: View, *, motion: np.ndarray | None, needs: _Needs
) -> _Circle | str:
    """Moves it along with the ground, and gives as much of it as is still clear, or why it is withdrawn."""
    if motion is None:
        return "the ground's motion was lost"
    circle = followed.circle
    ahead, left, _ = (motion @ (circle.ahead, circle.left, 1)).tolist()
    radius = circle.radius if view.height else circle.radius * math.hypot(*motion[0, :2])
    followed.circle = _Circle(ahead=ahead, left=left, radius=radius, number=circle.number)

    found = tally_around(cells, view.places, ahead, left, needs.radius).tolist()
    cell = view.grid.zoom / view.pixels_per_length(ahead, left)
    nearest = [distance - HALF_DIAGONAL * cell for distance in found[NEAREST]]
    for kind, intruder in INTRUDERS.items():
        if nearest[kind] < needs.radius + needs.margin:
            return f"{intruder} is {'on' if nearest[kind] < needs.radius else 'near'} the site"

    whole = math.pi * (needs.radius / cell) ** 2  # in cells
    seen = sum(found[COUNT])
    # Less counts in the middle, where the aircraft will stand, but only from high enough to see it in its setting.
    in_the_middle = seen > whole / 2 and found[INNER_COUNT][TERRAIN] > COVERED * whole / 4
    followed.covered = followed.covered + 1 if in_the_middle or found[COUNT][TERRAIN] > COVERED * whole else 0
    if followed.covered >= COVERED_FRAMES:
        return "the site's ground is not clear"
    followed.unseen = 0 if seen else followed.unseen + 1
    if followed.unseen > UNSEEN_FRAMES or (not seen and math.hypot(ahead, left) - needs.radius > view.reach):
        return "the site is out of sight"
    radius = min(radius, nearest[TERRAIN], *(nearest[kind] - needs.margin for kind in INTRUDERS))
    return replace(followed.circle, radius=max(radius, needs.radius))


def _with_the_largest(circles: list[_Circle], chart: Chart, clear: np.ndarray, needs: _Needs) -> list[_Circle]:
    """These circles, and then the largest clear ones that overlap no other."""
    least = needs.radius / chart.side + chart.slack
    if 2 * least > min(clear.shape) + 1:
        return circles
    if chart.kinds.max() >= VEHICLE:
        margin = needs.margin / chart.side + MARGIN_TO_SPARE
        apart = clearance((chart.kinds < VEHICLE).view(np.uint8), margin + 1, margin + 1)
        clear = clear & (apart[:, : clear.shape[1]] > margin)
    room = clearance(clear.view(np.uint8), 0.0, float(max(clear.shape)))  # nothing is known beyond the picture
    for circle in circles:
        column, row = (chart.from_ground @ (circle.ahead, circle.left, 1)).tolist()
        take_circle(room, column, row, circle.radius / chart.side - chart.slack)
    circles = circles.copy()
    while len(circles) < MOST_SITES:
        row, column = divmod(int(room.argmax()), room.shape[1])
        squares = room.item(row, column)
        if squares < least:
            break
        ahead, left, _ = (chart.to_ground @ (column, row, 1)).tolist()
        circles.append(_Circle(ahead=ahead, left=left, radius=(squares - chart.slack) * chart.side))
        take_circle(room, float(column), float(row), squares - 2 * chart.slack)
    return circles


def _as_sites(circles: list[_Circle], view: View) -> tuple[Site, ...]:
    in_metres = view.metres_per_pixel is not None
    in_picture = view.in_picture(np.array([(circle.ahead, circle.left) for circle in circles])).tolist()
    return tuple(
        Site(
            x=x * view.grid.width,
            y=y * view.grid.height,
            radius=circle.radius * view.pixels_per_length(circle.ahead, circle.left),
            radius_m=circle.radius if in_metres else None,
            ahead_m=circle.ahead if in_metres else None,
            left_m=circle.left if in_metres else None,
            down_m=view.height,
            number=circle.number,
        )
        for circle, (x, y) in zip(circles, in_picture, strict=True)
    )
