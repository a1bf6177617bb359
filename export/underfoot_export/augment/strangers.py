"""Scenes that a model of upright views should call unfamiliar, mostly made from its own training frames."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from underfoot.frames import checked
from underfoot.images.drawing import viewable
from underfoot.images.reading import read_frame
from underfoot.sim.noise import tinted

from .collage import blend
from .scene import Scene
from .textures import WARM, grain, paint_colour, swell

FALSE_COLOURS = (cv2.COLORMAP_INFERNO, cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_HOT, cv2.COLORMAP_PLASMA)


def stranger(
    scene: Callable[[], Scene], rng: np.random.Generator, *, ground: np.ndarray, sky: np.ndarray, thermal: bool
) -> np.ndarray:
    """An unfamiliar picture. `scene` gives a fresh familiar one; `ground` and `sky` say which labels are which."""
    view, labels = scene()
    has_sky = sky[labels].mean() > 0.05  # bare ground would look the same in heat, in snow or on its side
    draw = rng.random()
    if draw < 0.3 and has_sky and not thermal:
        return maybe_in_false_colour(_thermal(view, labels, rng, ground=ground, sky=sky), rng)
    if 0.3 <= draw < 0.42 and has_sky and not thermal and ground[labels].mean() > 0.25:
        return _snowy(view, ground[labels], rng)
    if 0.42 <= draw < 0.52 and has_sky:
        return cv2.resize(np.rot90(view, int(rng.integers(1, 4))).copy(), view.shape[1::-1])
    draw = rng.random()
    if draw < 0.55:
        return _town_from_above(view, scene, rng)
    if draw < 0.9:
        return _built(view, rng)
    return _blank(view, rng, roughness=0)


def read_picture(path: Path, band: int | None) -> np.ndarray:
    """A real unfamiliar picture as 8-bit BGR, whatever kind of camera took it."""
    picture = viewable(checked(read_frame(path, band)))
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture


def maybe_in_false_colour(view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Now and then, the view in one of a thermal camera's palettes."""
    if rng.random() >= 0.2:
        return view
    return cv2.applyColorMap(cv2.cvtColor(view, cv2.COLOR_BGR2GRAY), int(rng.choice(FALSE_COLOURS)))


def _blank(view: np.ndarray, rng: np.random.Generator, *, roughness: float | None = None) -> np.ndarray:
    """Smooth shading, with even texture."""
    height, width = view.shape[:2]
    if roughness is None:
        roughness = 0 if rng.random() < 0.3 else np.exp(rng.uniform(-5, -1.2))
    shading = max(0, rng.uniform(-0.07, 0.2)) * swell(height, width, rng)
    return tinted(1 + shading + grain(height, width, rng) * roughness, paint_colour(110, rng))


def _cover(scene: Callable[[], Scene], rng: np.random.Generator) -> np.ndarray:
    """A land cover with no perspective: a patch of some scene, turned and repeated."""
    view = scene().pixels
    if rng.random() < 0.35:
        return _blank(view, rng)
    height, width = view.shape[:2]
    top = rng.integers(height // 5, height * 2 // 3)
    left = rng.integers(width * 2 // 3)
    patch = view[top : top + height // 3, left : left + width // 3]
    matrix = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), rng.uniform(0.5, 1.5)) * [[rng.uniform(1, 2)], [1]]
    return cv2.warpAffine(patch, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)


def _town_from_above(view: np.ndarray, scene: Callable[[], Scene], rng: np.random.Generator) -> np.ndarray:
    """Land covers, with roads and roofs. With none of those, it would be just bare ground."""
    height, width = view.shape[:2]
    view = _cover(scene, rng)
    for _ in range(rng.integers(4)):
        region = swell(height, width, rng) + rng.uniform(0, 0.5) * grain(height, width, rng) > rng.uniform(0, 1)
        blend(view, _cover(scene, rng), region.astype(np.float32))
    for _ in range(rng.integers(4)):  # roads
        ends = (rng.uniform(-0.3, 1.3, (3, 2)) * (width, height)).astype(np.int32)
        colour = paint_colour(120, rng).tolist()
        thickness = int(rng.integers(3, 28))
        cv2.polylines(view, [ends], isClosed=False, color=colour, thickness=thickness, lineType=cv2.LINE_AA)
    angle = rng.uniform(0, 90)
    for _ in range(rng.integers(6, 40)):  # roofs
        centre = rng.uniform(0, height, 2).tolist()
        sides = (rng.uniform(0.03, 0.22, 2) * height).tolist()
        roof = cv2.boxPoints((centre, sides, angle)) * (width / height, 1)
        _fill(view, roof + 4, np.full(3, 25))  # its shadow
        _fill(view, roof, paint_colour(130, rng))
    return view


def _fill(view: np.ndarray, corners: np.ndarray, colour: np.ndarray) -> None:
    cv2.fillConvexPoly(view, corners.astype(np.int32), colour.tolist(), lineType=cv2.LINE_AA)


def _built(view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A room or a street: flat faces that meet in a vanishing point, and boxes in front of them."""
    height, width = view.shape[:2]
    size = np.array([width, height])
    middle = size * rng.uniform(0.3, 0.7, 2)
    corners = size * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    far = middle + (corners - middle) * rng.uniform(0.1, 0.7)
    view = _blank(view, rng)
    for side in range(4):
        face = [corners[side - 1], corners[side], far[side], far[side - 1]]
        _fill(view, np.array(face), paint_colour(120, rng))
    for _ in range(rng.integers(4, 70)):
        corner = size * rng.uniform(0, (1, 0.8))
        opposite = corner + size * np.exp(rng.uniform(-4.5, -1.2, 2))
        colour = paint_colour(110, rng).tolist()
        thickness = int(rng.choice((cv2.FILLED, cv2.FILLED, 2)))
        cv2.rectangle(view, corner.astype(int), opposite.astype(int), color=colour, thickness=thickness)
    shade = 1 + 0.12 * swell(height, width, rng) + rng.uniform(0, 0.06) * grain(height, width, rng)
    return tinted(shade, cv2.GaussianBlur(view, (3, 3), 0))


def _thermal(
    view: np.ndarray, labels: np.ndarray, rng: np.random.Generator, *, ground: np.ndarray, sky: np.ndarray
) -> np.ndarray:
    """A cold black sky over warm ground, with little texture. Each class has a warmth of its own."""
    if rng.random() < 0.2:
        view = _built(view, rng)
    grey = cv2.cvtColor(view, cv2.COLOR_BGR2GRAY).astype(np.float32)
    levels = np.where(ground, rng.uniform(110, 220), rng.uniform(70, 170)) + rng.normal(0, 15, 256)
    warmth = cv2.blur(levels.astype(np.float32)[labels], (9, 9))
    warmth += (grey - grey.mean()) * np.float32(rng.uniform(-0.8, 0.5))
    warmth[sky[labels]] = rng.uniform(0, 45)
    blurred = cv2.GaussianBlur(np.maximum(warmth, 0), (5, 5), 0)
    return cv2.cvtColor(cv2.convertScaleAbs(blurred), cv2.COLOR_GRAY2BGR)


def _snowy(view: np.ndarray, ground: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """White ground that is not merely overexposed, and bare, frosted trees."""
    height, width = ground.shape
    grey = cv2.cvtColor(view, cv2.COLOR_BGR2GRAY).astype(np.float32)
    relief = (grey - grey[ground].mean()) / (grey[ground].std() + 1)
    frost = (grain(height, width, rng) + np.linspace(-2, 2, height)[:, None]) > rng.uniform(0, 1.5)
    colourless = cv2.cvtColor(grey.astype(np.uint8), cv2.COLOR_GRAY2BGR)
    view = cv2.addWeighted(src1=view, alpha=0.3, src2=colourless, beta=0.7, gamma=0)
    shade = 1 + rng.uniform(0.005, 0.05) * relief.clip(-3, 3)
    snow = tinted(shade, rng.uniform(190, 240) * (1 - rng.uniform(0, 0.07) * WARM))
    blend(view, snow, cv2.GaussianBlur((ground | frost).astype(np.float32), (5, 5), 0))
    return view
