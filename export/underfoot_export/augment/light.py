"""The same ground in another light and another state. None of it changes a label.

In each function, `ground` says which labels are ground.
"""

import cv2
import numpy as np

from .collage import blend
from .scene import Scene
from .textures import WARM, grain, swell

# The chance of each in a view.
RESURFACED = 0.2
LEAFY_SHADE = 0.12
HARD_SHADOW = 0.15
DUSK = 0.05
FLARE = 0.05


def relight(scene: Scene, strength: float, rng: np.random.Generator, *, ground: np.ndarray) -> None:
    # With little else in view, nothing but the ground itself tells shade from water.
    bare = ground[scene.labels[::8, ::8]].mean() ** 3
    if rng.random() < (strength + bare) * RESURFACED:
        resurface(scene, rng, ground=ground)
    if rng.random() < (strength + 3 * bare) * LEAFY_SHADE:
        add_shade(scene, rng, ground=ground)
    if rng.random() < strength * HARD_SHADOW:
        add_hard_shadow(scene, rng, ground=ground)
    if rng.random() < strength * DUSK:
        _make_dusk(scene.pixels, rng)
    if rng.random() < strength * FLARE:
        _add_flare(scene.pixels, rng)


def resurface(scene: Scene, rng: np.random.Generator, *, ground: np.ndarray) -> None:
    """Make the ground paler and smoother, as dust and sand are, or darker, as it is when wet."""
    view, labels = scene
    on_ground = ground[labels[::4, ::4]]
    if not on_ground.any():
        return
    colour = view[::4, ::4][on_ground].mean(0)
    wanted = colour * np.exp(rng.uniform(-0.5, 0.6) + rng.uniform(-0.03, 0.22) * WARM + rng.normal(0, 0.015, 3))
    wanted *= min(1, 215 / (wanted.max() + 1))
    gains = wanted / (colour + 1) * rng.uniform(0.4, 1.2)
    changed = cv2.transform(view, np.column_stack([np.diag(gains), wanted - gains * colour]))
    blend(view, changed, cv2.resize(cv2.blur(on_ground.astype(np.float32), (3, 3)), labels.shape[::-1]))


def add_shade(scene: Scene, rng: np.random.Generator, *, ground: np.ndarray) -> None:
    """Add trees' shadows on the ground, which are neither puddles nor obstacles."""
    view, labels = scene
    height, width = labels.shape
    closeness = np.exp(rng.uniform(-0.3, 1.3))
    part = int(height / closeness * rng.uniform(0.6, 1.5)), int(width / closeness / 2)
    canopy = swell(*part, rng) + rng.uniform(0.1, 1) * grain(*part, rng)
    canopy = cv2.resize(canopy - canopy.mean(), (width // 2, height // 2))
    canopy += np.linspace(-1, 1, width // 2, dtype=np.float32) * rng.normal(0, 1)  # trees stand to one side
    penumbra = np.exp(rng.uniform(-2.5, 0))
    shaded = np.clip((canopy - rng.uniform(-0.7, 1)) / penumbra + 0.5, 0, 1) * ground[labels[::2, ::2]]
    _darken(view, shaded, rng, level=rng.uniform(0.25, 0.75))


def add_hard_shadow(scene: Scene, rng: np.random.Generator, *, ground: np.ndarray) -> None:
    """Add the shadows of poles, walls or the vehicle itself."""
    view, labels = scene
    on_ground = ground[labels[::2, ::2]]
    size = np.array(on_ground.shape[::-1])
    shaded = np.zeros(on_ground.shape, np.uint8)
    for _ in range(rng.integers(1, 4)):
        points = size * rng.uniform((-0.2, 0.3), (1.2, 1.3), (4, 2))
        if rng.random() < 0.5:
            start, end = points[:2].astype(int).tolist()
            cv2.line(shaded, start, end, color=1, thickness=int(rng.integers(2, 16)))
        else:
            cv2.fillConvexPoly(shaded, cv2.convexHull(points.astype(np.int32)), color=1)
    _darken(view, shaded & on_ground, rng, level=rng.uniform(0.2, 0.65))


def _darken(view: np.ndarray, shaded: np.ndarray, rng: np.random.Generator, *, level: float) -> None:
    """Shade is lit by the sky alone, and so is bluer."""
    dark = cv2.transform(view, np.diag(level * (1 - rng.uniform(0, 0.35) * (1 - level) * WARM)))
    blend(view, dark, cv2.resize(shaded.astype(np.float32), view.shape[1::-1]))


def _make_dusk(view: np.ndarray, rng: np.random.Generator) -> None:
    """The sky stays bright while all else sinks, in an orange or a blue light."""
    levels = np.linspace(0, 1, 256)[:, None]
    curves = levels ** rng.uniform(1.2, 1.9) * rng.uniform(0.5, 1) * np.exp(rng.normal(0, 0.15) * WARM)
    view[:] = cv2.LUT(view, np.clip(255 * curves + 3, 0, 255).astype(np.uint8).reshape(256, 1, 3))


def _add_flare(view: np.ndarray, rng: np.random.Generator) -> None:
    """A veil of light around a sun in the upper half of the view."""
    y, x = np.mgrid[0:1:16j, 0:2:32j]
    distance = np.hypot(x - rng.uniform(0, 2), y - rng.uniform(-0.2, 0.4)) / rng.uniform(0.25, 0.8)
    veil = (rng.uniform(0.3, 0.8) * np.exp(-(distance**2))).astype(np.float32)
    glow = np.full_like(view, (rng.integers(190, 256), 240, 255))
    blend(view, glow, cv2.resize(veil, view.shape[1::-1]))
