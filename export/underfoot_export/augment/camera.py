"""The same scene through another camera, in another light."""

import cv2
import numpy as np

from .scene import Scene
from .textures import sensor_noise

PITCHED_TRIES = 5
LEAST_PATCH = 110  # pixels across; a smaller one would be all blur
BRIGHTEST = 200  # the mean level that no camera exposes beyond; all would be white, and still have its labels
_AFFINE = (0, 0, 1)  # the last row of a matrix with no perspective
_LEVELS = np.arange(256, dtype=np.float32) / 255
_GREY = np.tile([0.114, 0.587, 0.299], (3, 1))
_TURN = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)  # about the grey axis


def framing(scene: Scene, size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """The matrix from an upright view's pixels to its scene's: a crop, turned and mirrored."""
    whole = np.array(scene.labels.shape[::-1])
    zoom = 1.0 if rng.random() < 0.35 else rng.uniform(0.5, 1.1)
    extent = whole * zoom
    # Narrower sensors lose the sides, and wider ones the top and bottom.
    extent *= np.minimum(1, np.exp(np.array([1, -1]) * rng.normal(-0.08, 0.2)))
    centre = whole / 2 + np.maximum(whole - extent, 0.08 * whole) * rng.uniform(-0.5, 0.5, 2)
    angle = _roll(rng)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    mirror = rng.choice((-1, 1)), 1
    linear = turn * (extent / size * mirror)
    shift = centre - 0.5 - linear @ (np.array(size) - 1) / 2
    return np.vstack([np.column_stack([linear, shift]), _AFFINE])


def pitched_framing(scene: Scene, size: tuple[int, int], rng: np.random.Generator, *, ground: np.ndarray) -> np.ndarray:
    """The matrix of a camera that is lower, or looks further down. Mostly, it sees little but the ground."""
    on_ground = ground[scene.labels[::4, ::4]]

    def ground_share(corners: np.ndarray) -> float:
        left, top, width, height = cv2.boundingRect(np.maximum(corners // 4, 0).astype(np.int32))
        return float(on_ground[top : top + height, left : left + width].mean())

    tries = PITCHED_TRIES if rng.random() < 0.75 else 1
    corners = max((_patch_ahead(scene.labels.shape, rng) for _ in range(tries)), key=ground_share)
    view_corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    if rng.random() < 0.5:
        view_corners = view_corners[[1, 0, 3, 2]]
    return cv2.getPerspectiveTransform(view_corners.astype(np.float32), corners.astype(np.float32))


def _patch_ahead(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """The corners of a patch low in a scene, clockwise from the top left. It narrows as the ground recedes."""
    rows, columns = shape
    near = min(max(columns * rng.uniform(0.2, 0.7), LEAST_PATCH), columns)
    far = near * rng.uniform(0.55, 1)
    height = min(near * rng.uniform(0.3, 0.75), 0.7 * rows)
    x = rng.uniform(near / 2, columns - near / 2)
    bottom = rows + height * rng.uniform(-0.3, 0.35)  # past the scene's edge lies its mirror image
    top = bottom - height
    return np.array([[x - far / 2, top], [x + far / 2, top], [x + near / 2, bottom], [x - near / 2, bottom]])


def _roll(rng: np.random.Generator) -> float:
    """The angle of an upright view, which only rolls a little."""
    degrees = rng.normal(0, 2) if rng.random() < 0.7 else rng.uniform(-14, 14)
    return float(np.radians(degrees))


def framed(scene: Scene, matrix: np.ndarray, size: tuple[int, int]) -> Scene:
    def warped(plane: np.ndarray, interpolation: int) -> np.ndarray:
        flags = interpolation | cv2.WARP_INVERSE_MAP
        if (matrix[2] == _AFFINE).all():  # which is quicker
            return cv2.warpAffine(plane, matrix[:2], size, flags=flags, borderMode=cv2.BORDER_REFLECT)
        return cv2.warpPerspective(plane, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT)

    return Scene(warped(scene.pixels, cv2.INTER_LINEAR), warped(scene.labels, cv2.INTER_NEAREST))


def recoloured(view: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """The view with another saturation, hue, white balance, exposure, tone curve and haze."""
    saturation = 0 if rng.random() < 0.03 * strength else np.exp(strength * rng.normal(0.12, 0.3))
    hue = np.eye(3) + strength * rng.normal(0, 0.12) * _TURN
    view = cv2.transform(view, hue @ (_GREY + saturation * (np.eye(3) - _GREY)))
    exposure = 2 ** (strength * rng.uniform(-1.2, 1.1))
    exposure = min(exposure, max(1, BRIGHTEST / (float(view[::8, ::8].mean()) + 1)))
    gains = exposure * np.exp(strength * rng.normal(0, 0.075, 3))
    haze = strength * max(0, rng.normal(0, 0.06))
    gamma = np.exp(strength * rng.normal(-0.05, 0.22))
    curves = haze + (1 - haze) * _LEVELS[:, None] ** gamma * gains
    return cv2.LUT(view, np.clip(255 * curves + 0.5, 0, 255).astype(np.uint8).reshape(256, 1, 3))


def degraded(view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The view through another lens, shutter, sensor and codec."""
    focus = rng.random()
    if focus < 0.15:
        view = cv2.GaussianBlur(view, (7, 7), rng.uniform(0.5, 1.5))
    elif focus < 0.3:
        view = cv2.filter2D(view, -1, _streak(rng))
    elif focus < 0.65:  # sharpening, which also undoes the softness that cropping adds
        amount = rng.uniform(0.3, 1.6)
        blurred = cv2.GaussianBlur(view, (5, 5), 1)
        view = cv2.addWeighted(src1=view, alpha=1 + amount, src2=blurred, beta=-amount, gamma=0)
    if rng.random() < 0.3:
        noise = sensor_noise(view.shape, rng)
        view = cv2.addWeighted(src1=view, alpha=1, src2=noise, beta=rng.uniform(1, 8), gamma=0, dtype=cv2.CV_8U)
    if rng.random() < 0.15:
        _, encoded = cv2.imencode(".jpg", view, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90))])
        view = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))
    return view


def through_few_pixels(view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    zoom = rng.uniform(0.35, 0.7)
    return cv2.resize(cv2.resize(view, None, fx=zoom, fy=1.2 * zoom), view.shape[1::-1])


def _streak(rng: np.random.Generator) -> np.ndarray:
    """A kernel of motion blur, mostly sideways."""
    x = int(rng.integers(-4, 5))
    y = round(np.clip(rng.normal(0, 1.5), -4, 4))
    streak = np.zeros((9, 9), np.float32)
    cv2.line(streak, (4 - x, 4 - y), (4 + x, 4 + y), color=1)
    return streak / streak.sum()
