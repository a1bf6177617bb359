"""Views from an aircraft: any heading and height, another day's warmth or light, and what such a view is not."""

import cv2
import numpy as np

from underfoot.model.intake import Intake

from .camera import through_few_pixels
from .collage import Piece
from .scene import Scene
from .textures import grain, swell

SQUARE = 0.5  # the chance of a view whose pixels are its frame's own, and so as sharp
MUCH_LOWER = 0.15  # the chance of a flight far below the frame's, where there are people to find at any size
RAINBOWS = (cv2.COLORMAP_JET, cv2.COLORMAP_TURBO)  # other palettes rise evenly, and are white-hot again in grey
PLAIN = 0.85  # a scene with more of one class looks the same in either polarity
COLDER = 0.2  # the chance of a person who is darker than the ground, as on hot paving
LARGEST_PERSON = 64  # pixels; a nearer one is hard to miss
LEAST_CONTRAST = 14  # levels, and three times the ground's own deviation; a fainter person would teach false alarms


def framing(scene: Scene, size: tuple[int, int], rng: np.random.Generator, *, descending: bool) -> np.ndarray:
    """The matrix from a view's pixels to its scene's."""
    whole = np.array(scene.labels.shape[::-1])
    is_square = rng.random() < SQUARE
    zoom = 1 if is_square else np.exp(rng.uniform(-0.35, 0.3))
    if descending and rng.random() < MUCH_LOWER:
        zoom = rng.uniform(0.25, 0.7)
    angle = rng.integers(4) * np.pi / 2 if is_square else rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * (whole * zoom / size * (rng.choice((-1, 1)), 1))
    centre = whole * (0.5 + max(1 - zoom, 0.3) * rng.uniform(-0.5, 0.5, 2))
    shift = np.round(centre - 0.5 - linear @ (np.array(size) - 1) / 2)
    return np.vstack([np.column_stack([linear, shift]), (0, 0, 1)])


def add_person(scene: Scene, person: Piece, rng: np.random.Generator) -> None:
    """Add what set a person apart from their own ground, at another size and strength."""
    if max(person.mask.shape) > LARGEST_PERSON:
        return
    levels = person.pixels.astype(np.float32)
    ground = np.median(levels[person.mask <= np.median(person.mask)], axis=0)
    zoom = rng.uniform(0.6, 1.2)
    turns = int(rng.integers(4))
    warmth, mask = (
        np.rot90(cv2.resize(plane, None, fx=zoom, fy=zoom), turns)
        for plane in ((levels - ground) * person.mask[..., None], person.mask)
    )
    warmth = warmth * rng.uniform(0.3, 1.1) * (-1 if rng.random() < COLDER else 1)
    room = np.subtract(scene.labels.shape, mask.shape)
    if room.min() <= 0:
        return
    top, left = rng.integers(room)
    box = np.s_[top : top + mask.shape[0], left : left + mask.shape[1]]
    before = scene.pixels[box]
    after = (before + warmth).clip(0, 255)
    if np.abs(after - before).max() > max(LEAST_CONTRAST, 3 * before.std()):
        scene.pixels[box] = after
        scene.labels[box][mask > 0.7] = person.label


def rewarmed(view: np.ndarray, strength: float, rng: np.random.Generator, *, intake: Intake) -> np.ndarray:
    """A thermal view with another curve of warmth, and stretched again, as every frame is."""
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(strength * rng.normal(0, 0.25))
    warmth = cv2.LUT(view[..., 0], curve.round().astype(np.uint8))
    return cv2.cvtColor(intake(warmth), cv2.COLOR_GRAY2BGR)


def stranger(scene: Scene, rng: np.random.Generator) -> np.ndarray:
    """The scene in the other polarity, in false colour, or under a horizon."""
    view, labels = scene
    draw = rng.random()
    if draw < 0.65 and np.bincount(labels[::8, ::8].ravel()).max() < PLAIN * labels[::8, ::8].size:
        return 255 - view
    if draw > 0.87:
        return cv2.applyColorMap(cv2.cvtColor(view, cv2.COLOR_BGR2GRAY), int(rng.choice(RAINBOWS)))
    return _under_a_horizon(view, rng)


def through_any_sensor(view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A photograph is strange for what it shows. So is one with a black sky and soft edges, as heat would give."""
    if rng.random() < 0.5:
        view = 255 - view
    if rng.random() < 0.4:  # warmth need not rise with brightness
        curve = np.interp(np.arange(256), np.linspace(0, 255, 4), rng.uniform(0, 255, 4))
        view = cv2.LUT(view, curve.astype(np.uint8))
    if rng.random() < 0.6:
        view = cv2.medianBlur(through_few_pixels(view, rng), 5)
    return view


def _under_a_horizon(view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = view.shape[:2]
    horizon = height * rng.uniform(0.15, 0.6)
    depth = rng.uniform(0.5, 2) * height
    to_ground = np.array([[depth, 0, -depth * width / 2], [0, 0, depth * height], [0, 1, 0.03 * height - horizon]])
    to_ground = to_ground @ np.vstack([cv2.getRotationMatrix2D((width / 2, horizon), rng.normal(0, 8), 1), (0, 0, 1)])
    y, x = np.indices((height, width), np.float32)
    across, along, below = (row[0] * x + row[1] * y + row[2] for row in to_ground.astype(np.float32))
    is_sky = below < 0.03 * height
    below[is_sky] = height
    view = cv2.remap(view, across / below, along / below, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    level = rng.uniform(0, 50) if rng.random() < 0.6 else rng.uniform(190, 255)
    sky = level + rng.uniform(0, 15) * swell(height, width, rng) + rng.uniform(0, 2) * grain(height, width, rng)
    view[is_sky] = sky[is_sky].clip(0, 255)[:, None]
    return view
