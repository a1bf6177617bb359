"""Strokes from a drive: the ground that the wheels later crossed, and what was measured to stand in the way."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from underfoot import GroundConfig, Mounting, UnderfootError
from underfoot.classes import TerrainClass
from underfoot.images.drawing import viewable
from underfoot.images.labelme import Shape, stroke, write_for_labelling
from underfoot.products.footprints import Footprints
from underfoot.products.relief import Relief, Surveyor
from underfoot.sources import Frame, Source
from underfoot.vehicle.odometry import Place
from underfoot.vehicle.state import Tilt

from .class_file import write_class_table
from .footage import named_frames, shows_nothing, upright_pixels

# The shipped models' own names. A new one would take over from whatever they now call that ground, obstacles too.
DRIVEN = TerrainClass("rough_trail", "#9c4c1e", "drivable")
OBSTACLE = TerrainClass("obstacle", "#ff0000")
TRACKS = (-0.35, 0.0, 0.35)  # across the vehicle, in its widths
STEP_M = 0.05  # along a track
LEAST_M = 1.0  # of a track in the picture, for a frame to be worth picking
LONGEST_S = 30.0  # until the wheels get there; what made the vehicle wait may have stood in its way
MOST_OBSTACLES = 300  # strokes in a frame
LEAST_STANDING_M = 0.1


class DrivenPicker:
    def __init__(self, source: Source, mounting: Mounting, settings: GroundConfig) -> None:
        self._source = source
        self._mounting = mounting
        self._settings = settings
        self._footprints = Footprints(settings, mounting)
        self._surveyor = Surveyor(settings, mounting, self._footprints)

    def pick(self, count: int, folder: Path) -> list[Path]:
        """Write up to `count` frames, evenly along the way, and give their paths."""
        places, usable = self._read_drive()
        order = {index: number for number, index in enumerate(places)}
        way = np.array(list(places.values()))
        driven_m = np.cumsum(np.hypot(*np.diff(way[:, :2], axis=0, prepend=way[:1, :2]).T))
        tracks = {}
        for index in _spread_along(usable, [driven_m[order[index]] for index in usable], STEP_M * 5):
            ahead = _tracks_from(way[order[index] :], self._settings)
            if self._shown(ahead[1], None).sum() * STEP_M >= LEAST_M:
                tracks[index] = ahead
        if not tracks:
            raise UnderfootError(
                f"{self._source.name}: expected the vehicle to drive over ground that it had in the picture, found "
                f"none in {driven_m[-1]:.1f} m; check that the odometry's x is ahead, and ground.range_m"
            )
        wanted = {list(tracks)[round(place)] for place in np.linspace(0, len(tracks) - 1, count)}
        written = []
        for index, name, frame in named_frames(self._source, "Writing"):
            if index in wanted:
                written.append(folder / f"{name}.png")
                pixels = upright_pixels(frame, self._mounting)
                shapes = self._strokes(frame, tracks[index], pixels.shape[:2])
                write_for_labelling(written[-1], pixels, span=None, shapes=shapes, guessed=False)
        write_class_table(folder / "classes.csv", dict(enumerate((DRIVEN, OBSTACLE), 1)))
        return written

    def _read_drive(self) -> tuple[dict[int, Place], list[int]]:
        """The place of each frame that has one, and those of them that show something."""
        places = {}
        usable = []
        for index, _, frame in named_frames(self._source, "Looking"):
            if frame.pose and frame.pose.place:
                places[index] = frame.pose.place
                if not shows_nothing(viewable(upright_pixels(frame, self._mounting))):
                    usable.append(index)
        if not places:
            raise UnderfootError(
                f"{self._source.name}: expected odometry with its frames, found none; name a bag's topic with "
                "--odometry, or record with --raw while underfoot gets odometry"
            )
        return places, usable

    def _shown(self, track: np.ndarray, tilt: Tilt | None) -> np.ndarray:
        on_ground = np.column_stack([track, np.zeros(len(track))])
        shown: np.ndarray = ~np.isnan(self._footprints.in_picture(on_ground, tilt)[:, 0])
        return shown

    def _strokes(self, frame: Frame, tracks: list[np.ndarray], shape: tuple[int, ...]) -> list[Shape]:
        assert frame.pose and frame.pixels is not None
        tilt = frame.pose.tilt
        relief = self._surveyor(frame.measure.checked(frame.pixels.shape), tilt) if frame.measure else None
        crossed = np.zeros(self._surveyor.middles.shape[:2], bool)
        shapes = []
        for track in tracks:
            points = np.column_stack([track, np.zeros(len(track))])
            if relief:
                cells = self._cells_of(track)
                crossed[cells] = True
                # Whatever stood there then has moved since, or was pushed through, and hides the ground behind it.
                is_open = np.logical_and.accumulate(~relief.standing[cells]) & ~relief.holes[cells]
                points[:, 2] = np.where(is_open, relief.ground[cells], np.nan)
            shapes += [stroke(DRIVEN.name, run) for run in self._runs(points, tilt, shape)]
        if relief:
            shapes += self._standing(relief, crossed, tilt, shape)
        return shapes

    def _standing(self, relief: Relief, crossed: np.ndarray, tilt: Tilt | None, shape: tuple[int, ...]) -> list[Shape]:
        """An upright stroke on each thing. It leaves out both ends, where a cell is too coarse to hit the thing."""
        tall = relief.top - relief.ground
        found = np.argwhere(relief.standing & ~crossed & (tall > self._settings.step_m + LEAST_STANDING_M))
        shapes = []
        for row, column in found[:: 1 + len(found) // MOST_OBSTACLES]:
            heights = relief.ground[row, column] + tall[row, column] * np.linspace(0.25, 0.8, 8)
            points = np.column_stack([np.tile(self._surveyor.middles[row, column], (len(heights), 1)), heights])
            shapes += [stroke(OBSTACLE.name, run) for run in self._runs(points, tilt, shape)]
        return shapes

    def _cells_of(self, track: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = self._surveyor.middles.shape[:2]
        x, y = (track / self._settings.cell_m).T
        return np.clip(y + rows / 2, 0, rows - 1).astype(int), np.clip(x, 0, columns - 1).astype(int)

    def _runs(self, points: np.ndarray, tilt: Tilt | None, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
        """The stretches of a line that the picture shows, in pixels."""
        pixels = self._footprints.in_picture(points, tilt) * shape[::-1]
        shown = np.flatnonzero(~np.isnan(pixels[:, 0]))
        x, y = pixels[shown].astype(int).T
        shown = shown[self._mounting.body(shape)[y, x] == 0]
        for run in np.split(shown, np.flatnonzero(np.diff(shown) > 1) + 1):
            if len(run) > 1:
                yield pixels[np.unique([*run[::4], run[-1]])] - 0.5


def _spread_along(indices: Sequence[int], driven_m: Sequence[float], apart_m: float) -> list[int]:
    """The last frame of each stretch, so that a wait counts once, and as it ends."""
    return list({metres // apart_m: index for index, metres in zip(indices, driven_m, strict=True)}.values())


def _tracks_from(way: np.ndarray, settings: GroundConfig) -> list[np.ndarray]:
    """Each track's x and y on the axes of the way's first place. Its rows are `Place`s."""
    here = Place(*way[0])
    way = way[: np.searchsorted(np.maximum.accumulate(way[:, 3]), here.at + LONGEST_S)]
    x, y, heading_deg, _, epoch = way.T
    yaw = np.unwrap(np.radians(heading_deg - here.heading_deg))
    middle = ((x - here.x) + 1j * (y - here.y)) * np.exp(-1j * math.radians(here.heading_deg))
    along = np.cumsum(np.abs(np.diff(middle, prepend=0)))
    on_grid = (middle.real < settings.range_m) & (np.abs(middle.imag) < settings.width_m / 2)
    kept = np.logical_and.accumulate((epoch == here.epoch) & np.append(True, on_grid[:-1]))
    steps = np.arange(0, min(along[kept][-1], settings.range_m), STEP_M)
    tracks = []
    for share in TRACKS:
        track = np.interp(steps, along[kept], (middle + 1j * np.exp(1j * yaw) * share * settings.vehicle_width_m)[kept])
        tracks.append(np.column_stack([track.real, track.imag]))
    return tracks
