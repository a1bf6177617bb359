"""The same scene through another camera, in another light."""

import cv2
import numpy as np

_LEVELS = np.arange(256, dtype=np.float32) / 255
_GREY = np.tile([0.114, 0.587, 0.299], (3, 1))
_TURN = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)  # about the grey axis
_NOISE = np.random.default_rng(0).standard_normal(1 << 21, np.float32)


def framing(labels: np.ndarray, size: tuple[int, int], upright: bool, rng: np.random.Generator) -> np.ndarray:
    """The matrix from a view's pixels to its frame's: a crop, turned and mirrored.

    An upright view only rolls a little; a view from above takes any turn.
    """
    shape = np.array(labels.shape[::-1])
    zoom = 1.0 if rng.random() < 0.35 else rng.uniform(0.5 if upright else 0.7, 1.1)
    # Narrower sensors lose the sides, and wider ones the top and bottom.
    extent = shape * zoom * (np.minimum(1, np.exp(np.array([1, -1]) * rng.normal(-0.08, 0.2))) if upright else 1)
    centre = shape / 2 + np.maximum(shape - extent, 0.08 * shape) * rng.uniform(-0.5, 0.5, 2)
    angle = (
        np.radians(rng.normal(0, 2) if rng.random() < 0.7 else rng.uniform(-14, 14))
        if upright
        else rng.uniform(0, 2 * np.pi)
    )
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * (extent / size * (rng.choice((-1, 1)), 1))
    return np.column_stack([linear, centre - 0.5 - linear @ (np.array(size) - 1) / 2])


def framed(
    frame: np.ndarray, labels: np.ndarray, matrix: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    view = cv2.warpAffine(
        frame, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REFLECT
    )
    return view, cv2.warpAffine(
        labels, matrix, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REFLECT
    )


def recoloured(view: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Another saturation, hue, white balance, exposure, tone curve and haze."""
    channels = 1 if view.ndim == 2 else 3
    if channels == 3:
        saturation = 0 if rng.random() < 0.03 * strength else np.exp(strength * rng.normal(0.12, 0.3))
        hue = np.eye(3) + strength * rng.normal(0, 0.12) * _TURN
        view = cv2.transform(view, hue @ (_GREY + saturation * (np.eye(3) - _GREY)))
    gains = 2 ** (strength * rng.uniform(-1.2, 1.1)) * np.exp(strength * rng.normal(0, 0.075, channels))
    haze = strength * max(0, rng.normal(0, 0.06))
    curves = haze + (1 - haze) * _LEVELS[:, None] ** np.exp(strength * rng.normal(-0.05, 0.22)) * gains
    return cv2.LUT(view, np.clip(255 * curves + 0.5, 0, 255).astype(np.uint8).reshape(256, 1, channels))


def degraded(view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another lens, shutter, sensor and codec."""
    focus = rng.random()
    if focus < 0.15:
        view = cv2.GaussianBlur(view, (7, 7), rng.uniform(0.5, 1.5))
    elif focus < 0.3:
        streak = np.zeros((9, 9), np.float32)
        x, y = rng.integers(-4, 5), round(np.clip(rng.normal(0, 1.5), -4, 4))
        cv2.line(streak, (4 - int(x), 4 - y), (4 + int(x), 4 + y), 1)
        view = cv2.filter2D(view, -1, streak / streak.sum())
    elif focus < 0.65:  # also undoes the softness that cropping adds
        amount = rng.uniform(0.3, 1.6)
        view = cv2.addWeighted(view, 1 + amount, cv2.GaussianBlur(view, (5, 5), 1), -amount, 0)
    if rng.random() < 0.3:
        start = rng.integers(len(_NOISE) - view.size)
        view = cv2.addWeighted(
            view, 1, _NOISE[start : start + view.size].reshape(view.shape), rng.uniform(1, 8), 0, dtype=cv2.CV_8U
        )
    if rng.random() < 0.15:
        encoded = cv2.imencode(".jpg", view, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90))])[1]
        view = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))
    return view
