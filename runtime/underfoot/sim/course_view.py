"""What the simulated vehicle's camera sees of its course."""

import itertools
import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from underfoot.camera.rays import picture_axes, tilted
from underfoot.classes import TerrainClass

from . import solids
from .course import LENGTH_M, Course, Thing
from .noise import fractal
from .rover import Odometry
from .scenery import CLASSES, GRASS, TEXELS, TILE, TRAIL, TREES, far_scenery, grass_texture, trail_texture, tree_sprite

# The camera on the vehicle, as examples/course.toml gives it.
AHEAD_M = 0.3
HEIGHT_M = 1.0
PITCH_DEG = 15.0
FOCAL = 0.6  # in widths of the picture
WHEELBASE_M = 0.7
SIGHT_M = 45.0
MAP_CORNER = (-20.0, -12.0)
MAP_CELLS = 25  # in a metre
WATER = 4
OBSTACLE = 5
NOISE_LEVELS = 3
TILES = 5  # to a side of a carpet
_NEAREST = cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
_SMOOTH = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
_CORNERS = np.array(list(itertools.product((-0.5, 0.5), (-0.5, 0.5), (0, 1))))


class Shot(NamedTuple):
    frame: np.ndarray  # BGR
    labels: np.ndarray  # the true ids
    depth: np.ndarray  # in metres along the optical axis; the sky's is infinite


class _Carpet:
    """A few tiles, which move with the camera. OpenCV takes four times as long to repeat one."""

    def __init__(self, tile: np.ndarray) -> None:
        self._texels = np.tile(tile, (TILES, TILES, 1))
        self.colour = tile.mean((0, 1)).tolist()

    def seen(self, eye: np.ndarray, to_course: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
        to_texels = np.array([[0, TEXELS, 0], [TEXELS / 3, 0, 0], [0, 0, 1]])  # stretched, as ruts are
        to_texels[:2, 2] = TILE * (TILES // 2 - to_texels[:2, :2] @ eye[:2] // TILE)
        matrix = to_texels @ to_course
        return cv2.warpPerspective(self._texels, matrix, size, flags=_SMOOTH, borderValue=self.colour)


class CourseView:
    classes = CLASSES | {WATER: TerrainClass("puddle", "#ff0080"), OBSTACLE: TerrainClass("obstacle", "#ff0000")}
    size = (640, 480)

    def __init__(
        self, course: Course, width: int = size[0], height: int = size[1], *, soil: np.ndarray | None = None
    ) -> None:
        """`soil` is a tile of `TILE` pixels a side, to lay on the trail in place of its own."""
        rng = np.random.default_rng([course.seed, 2])
        self.size = width, height
        self._course = course
        self._rng = rng
        self._focal = FOCAL * width
        self._matrix = np.array([[self._focal, 0, (width - 1) / 2], [0, self._focal, (height - 1) / 2], [0, 0, 1]])
        horizon = (height - 1) / 2 - self._focal * math.tan(math.radians(PITCH_DEG))
        self._horizon = max(math.ceil(horizon) + 2, 2)
        own_soil = trail_texture(rng)
        self._trail = _Carpet(own_soil if soil is None else soil)
        self._grass = _Carpet(grass_texture(rng))
        self._ripples = fractal(rng, height, width, slope=1.5, longest=40)
        self._grain = fractal(rng, TILE, TILE, slope=1.1, longest=40)
        self._surfaces = _surface_map(course, rng)
        self._around = round(2 * math.pi * self._focal)  # in pixels
        far = far_scenery(rng, self._horizon, self._around)
        self._panorama, self._far_labels = (np.hstack([plane, plane[:, :width]]) for plane in far)
        self._sprites = [tree_sprite(rng) for _ in range(5)]
        self._noise = rng.integers(0, NOISE_LEVELS + 1, (2 * height, width, 3), np.uint8)

    def render(self, at: Odometry) -> Shot:
        width, height = self.size
        cos, sin = math.cos(at.yaw), math.sin(at.yaw)
        rear, front = (self._course.height(at.x + cos * wheel) for wheel in (-WHEELBASE_M / 2, WHEELBASE_M / 2))
        nose_down = math.degrees(math.atan2(rear - front, WHEELBASE_M))
        body = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ tilted(nose_down, 0)
        eye = ((at.x, at.y, (rear + front) / 2) + body @ (AHEAD_M, 0, HEIGHT_M)).astype(np.float32)
        axes = body @ picture_axes(PITCH_DEG, 0)
        to_rays = axes @ np.linalg.inv(self._matrix)
        frame = np.empty((height, width, 3), np.uint8)
        shot = Shot(frame, np.empty((height, width), np.uint8), _plane_depth(eye, to_rays, self.size))
        turned = -round(at.yaw * self._focal) % self._around
        frame[: self._horizon] = self._panorama[:, turned : turned + width]
        shot.labels[: self._horizon] = self._far_labels[:, turned : turned + width]
        self._draw_ground(shot, eye, to_rays, top=self._horizon)
        if self._course.ramp[1]:
            self._draw_ramp(shot, eye, to_rays)

        to_pixels = self._matrix @ axes.T
        things = [thing for thing in (*self._course.hazards, *self._course.trees) if thing.kind != "water"]
        distances = [cos * (thing.x - eye[0]) + sin * (thing.y - eye[1]) for thing in things]
        for index in np.argsort(distances)[::-1]:
            thing = things[index]
            if thing.kind == "tree" and 1 < distances[index] < SIGHT_M:
                self._draw_tree(thing, shot, eye=eye, to_pixels=to_pixels)
            elif thing.kind != "tree" and -max(thing.size) < distances[index] < SIGHT_M:
                self._draw_solid(thing, shot, eye=eye, to_pixels=to_pixels)
        start = self._rng.integers(height)  # a real sensor never repeats a picture
        cv2.add(frame, self._noise[start : start + height], dst=frame)
        return shot

    def _draw_ground(self, shot: Shot, eye: np.ndarray, to_rays: np.ndarray, *, top: int) -> None:
        frame = shot.frame
        ground = frame[top:]
        labels = shot.labels[top:]
        below_horizon = np.array([[1, 0, 0], [0, 1, top], [0, 0, 1]])
        to_course = np.array([[eye[2], 0, -eye[0]], [0, eye[2], -eye[1]], [0, 0, -1]]) @ to_rays @ below_horizon
        to_map = np.array([[1, 0, -MAP_CORNER[0]], [0, 1, -MAP_CORNER[1]], [0, 0, 1 / MAP_CELLS]]) @ to_course
        size = labels.shape[::-1]
        labels[:] = cv2.warpPerspective(self._surfaces, to_map, size, flags=_NEAREST, borderValue=GRASS)
        ground[:] = self._grass.seen(eye, to_course, size)
        cv2.copyTo(self._trail.seen(eye, to_course, size), mask=(labels == TRAIL).view(np.uint8), dst=ground)
        rows, columns = np.divmod(np.flatnonzero(labels == WATER), labels.shape[1])
        # Water mirrors what lies as far above the horizon, and ripples blur that.
        mirrored = self._horizon - 1 - rows - (6 * self._ripples[3 * rows % len(frame), columns]).astype(int)
        ground[rows, columns] = frame[np.clip(mirrored, 0, self._horizon - 1), columns] * 0.6 + (28, 32, 30)

    def _draw_ramp(self, shot: Shot, eye: np.ndarray, to_rays: np.ndarray) -> None:
        """It is flat ground in a sheared world."""
        start, degrees = self._course.ramp
        rise = math.tan(math.radians(degrees))
        shear = np.array([[1, 0, 0], [0, 1, 0], [-rise, 0, 1]])
        eye, to_rays = shear @ eye + (0, 0, rise * start), shear @ to_rays
        ramp = Shot(shot.frame.copy(), shot.labels.copy(), _plane_depth(eye, to_rays, self.size))
        self._draw_ground(ramp, eye, to_rays, top=0)
        _show(shot, np.s_[:, :], ramp.frame, ramp.labels, ramp.depth, where=ramp.depth < shot.depth)

    def _draw_solid(self, thing: Thing, shot: Shot, *, eye: np.ndarray, to_pixels: np.ndarray) -> None:
        corners = to_pixels @ (_CORNERS * thing.size + (thing.x, thing.y, thing.bottom) - eye).T
        if (corners[2] <= 0).all():
            return
        centre = self._matrix[:2, 2:]
        places = centre + (corners[:2] - centre * corners[2]) / np.maximum(corners[2], 1e-3)
        left, top = np.clip(places.min(1), 0, self.size).astype(int)
        right, bottom = np.clip(places.max(1) + 1, 0, self.size).astype(int)
        if left == right or top == bottom:
            return
        rays = np.tensordot(np.linalg.inv(to_pixels).astype(np.float32), _pixels(left, top, right, bottom), 1)
        distance, colours = solids.cast(thing, eye, rays, self._grain, np.array(self._trail.colour, np.float32))
        box = np.s_[top:bottom, left:right]
        shows = distance < (np.inf if thing.bottom < 0 else shot.depth[box])
        _show(shot, box, cv2.convertScaleAbs(colours), OBSTACLE, distance, where=shows)

    def _draw_tree(self, tree: Thing, shot: Shot, *, eye: np.ndarray, to_pixels: np.ndarray) -> None:
        """It always faces the camera."""
        x, y, distance = to_pixels @ ((tree.x, tree.y, 0) - eye)
        sprite = self._sprites[int((tree.look or 0) * len(self._sprites))]
        zoom = tree.size[2] * self._focal / distance / len(sprite)
        corner = np.array([x / distance - zoom * sprite.shape[1] / 2, y / distance - zoom * len(sprite)])
        left, top = np.clip(corner, 0, self.size).astype(int)
        right, bottom = np.clip(corner + zoom * np.array(sprite.shape[1::-1]), 0, self.size).astype(int)
        if left == right or top == bottom:
            return
        placement = np.array([[zoom, 0, corner[0] - left], [0, zoom, corner[1] - top]])
        placed = cv2.warpAffine(sprite, placement, (right - left, bottom - top))
        box = np.s_[top:bottom, left:right]
        _show(shot, box, cv2.cvtColor(placed, cv2.COLOR_BGRA2BGR), TREES, distance, where=placed[..., 3] > 200)


def _show(
    shot: Shot, box: tuple[slice, slice], colours: np.ndarray, label: Any, depth: np.ndarray, *, where: np.ndarray
) -> None:
    cv2.copyTo(colours, mask=where.view(np.uint8), dst=shot.frame[box])
    np.copyto(shot.labels[box], label, where=where)
    np.copyto(shot.depth[box], depth, where=where)


def _plane_depth(eye: np.ndarray, to_rays: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Of the plane at the height zero."""
    across, down, constant = (-to_rays[2] / eye[2]).tolist()
    x, y = (np.arange(side, dtype=np.float32) for side in size)
    nearness = across * x + (down * y + constant)[:, None]
    with np.errstate(divide="ignore"):
        return np.reciprocal(np.maximum(nearness, 0, out=nearness), out=nearness)


def _pixels(left: int, top: int, right: int, bottom: int) -> np.ndarray:
    """3 x rows x columns: each pixel's x, its y and 1."""
    x, y = np.meshgrid(np.arange(left, right, dtype=np.float32), np.arange(top, bottom, dtype=np.float32))
    return np.stack([x, y, np.ones_like(x)])


def _surface_map(course: Course, rng: np.random.Generator) -> np.ndarray:
    """What covers the ground, from above. Beyond it, all is grass."""
    x = np.arange(MAP_CORNER[0], LENGTH_M + SIGHT_M, 1 / MAP_CELLS)
    y = np.arange(MAP_CORNER[1], -MAP_CORNER[1], 1 / MAP_CELLS)[:, None]
    half_width = course.half_width + 0.05 * fractal(rng, 1, len(x), slope=0.8)
    surfaces = np.where(np.abs(y - course.middle(x)) < half_width, np.uint8(TRAIL), np.uint8(GRASS))
    for thing in course.hazards:
        if thing.kind == "water":
            near = np.abs(x - thing.x) < thing.size[0]
            surfaces[:, near] = np.where(thing.covers(x[near], y), WATER, surfaces[:, near])
    return surfaces
