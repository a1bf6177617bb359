"""New scenes from pieces of labelled ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from .scene import Scene

MARGIN = 4  # pixels of its own surroundings that a piece fades out over
Spot = tuple[int, int]  # x and y


@dataclass(frozen=True, kw_only=True)
class Piece:
    """One connected region of a class, cut out of its frame."""

    pixels: np.ndarray
    mask: np.ndarray
    label: int
    foot: float  # the height of its lowest point in the frame, from 0 to 1
    light: float  # the frame's mean brightness


def blend(view: np.ndarray, pixels: np.ndarray, opacity: np.ndarray) -> None:
    view[:] = cv2.blendLinear(pixels, view, weights1=opacity, weights2=1 - opacity)


def place(scene: Scene, pixels: np.ndarray, opacity: np.ndarray, *, label: int, spot: Spot) -> None:
    """Stand a picture with the middle of its base on the spot, cut to the scene."""
    x, foot = spot
    height, width = opacity.shape
    top = foot - height
    left = x - width // 2
    rows = slice(max(top, 0), min(foot, scene.labels.shape[0]))
    columns = slice(max(left, 0), min(left + width, scene.labels.shape[1]))
    if rows.start < rows.stop and columns.start < columns.stop:
        inside = np.s_[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
        blend(scene.pixels[rows, columns], pixels[inside], opacity[inside])
        scene.labels[rows, columns][opacity[inside] > 0.7] = label


def random_spot(allowed: np.ndarray, rng: np.random.Generator) -> Spot | None:
    """The place of one true cell, in a mask that samples every fourth pixel."""
    cells = np.flatnonzero(allowed)
    if not len(cells):
        return None
    y, x = divmod(int(cells[rng.integers(len(cells))]), allowed.shape[1])
    return 4 * x, 4 * y


def cut_pieces(scene: Scene, label: int) -> Iterator[Piece]:
    """The connected pieces of this class that are neither specks nor most of the scene."""
    for region in _regions(scene.labels == label, least=0.0004, most=0.12):
        yield _cut(scene, cv2.dilate(region, np.ones((3, 3))), label=label, softness=1.5)


def cut_figures(scene: Scene, label: int, *, ground: np.ndarray) -> Iterator[Piece]:
    """The pieces of this class that stand on the ground, and clear of the scene's sides."""
    for region in _regions(scene.labels == label, least=0.01, most=0.35):
        left, top, width, height = cv2.boundingRect(region)
        below = scene.labels[top + height : top + height + 2 * MARGIN, left : left + width]
        is_clear = left > 0 and left + width < scene.labels.shape[1]
        if is_clear and below.size and ground[below].mean() > 0.5:
            yield _cut(scene, region, label=label, softness=0.6)  # a halo would give it away


def _regions(members: np.ndarray, *, least: float, most: float) -> Iterator[np.ndarray]:
    """A mask of each connected region whose share of the picture lies between these."""
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(members.view(np.uint8))
    for number, area in enumerate(boxes[1:, cv2.CC_STAT_AREA], 1):
        if least < area / members.size < most:
            yield (numbers == number).view(np.uint8)


def _cut(scene: Scene, region: np.ndarray, *, label: int, softness: float) -> Piece:
    x, y, width, height = cv2.boundingRect(region)
    box = np.s_[max(y - MARGIN, 0) : y + height + MARGIN, max(x - MARGIN, 0) : x + width + MARGIN]
    mask = cv2.GaussianBlur(region[box].astype(np.float32), (7, 7), softness)
    foot = (y + height) / len(region)
    return Piece(pixels=scene.pixels[box].copy(), mask=mask, label=label, foot=foot, light=scene.pixels.mean())


def paste(scene: Scene, piece: Piece, rng: np.random.Generator, *, ground: np.ndarray) -> None:
    """Put the piece on the ground, larger the lower it lands. `ground` says which labels are ground."""
    spot = random_spot(ground[scene.labels[::4, ::4]], rng)
    if spot:
        _, foot = spot
        zoom = np.clip((foot / len(scene.labels) - 0.3) / max(piece.foot - 0.3, 0.08), 0.4, 2.5)
        zoom *= rng.uniform(0.6, 1.1)
        _paste_at(scene, piece, rng, spot=spot, zoom=(zoom, zoom))


def scatter(scene: Scene, piece: Piece, rng: np.random.Generator) -> None:
    """Put the piece anywhere in a view from above."""
    height, width = scene.labels.shape
    zoom = rng.uniform(0.7, 1.3)
    _paste_at(scene, piece, rng, spot=(int(rng.integers(width)), int(rng.integers(height))), zoom=(zoom, zoom))


def stand(scene: Scene, figure: Piece, rng: np.random.Generator, *, ground: np.ndarray) -> None:
    """Put the figure on the ground, at the size of something from 1 to 10 m away."""
    spot = random_spot(ground[scene.labels[::4, ::4]], rng)
    if spot:
        _, foot = spot
        rows = len(scene.labels)
        nearness = max(foot / rows - 0.35, 0.05)
        side = rows * (0.12 + 0.45 * nearness) * np.exp(rng.normal(0, 0.4))
        zoom = side / figure.mask.size**0.5
        stretch = rng.uniform(0.9, 1.5)  # views are stretched sideways
        _paste_at(scene, figure, rng, spot=spot, zoom=(zoom * stretch, zoom))


def _paste_at(scene: Scene, piece: Piece, rng: np.random.Generator, *, spot: Spot, zoom: tuple[float, float]) -> None:
    view = scene.pixels
    size = np.clip(np.rint(np.multiply(piece.mask.shape[::-1], zoom)), 2, 2 * len(view)).astype(int).tolist()
    pixels = cv2.resize(piece.pixels, size)
    mask = cv2.resize(piece.mask, size)
    if rng.random() < 0.5:
        pixels = cv2.flip(pixels, 1)
        mask = cv2.flip(mask, 1)
    gain = np.clip(view[::8, ::8].mean() / (piece.light + 1), 0.3, 3)
    place(scene, cv2.convertScaleAbs(pixels, alpha=gain), mask, label=piece.label, spot=spot)


def splice(scene: Scene, other: Scene, rng: np.random.Generator) -> None:
    """Replace one side with another scene's, so that no class can be guessed from its usual company."""
    height, width = scene.labels.shape
    seam = width * rng.uniform(0.25, 0.75) + rng.normal(0, 0.5) * (np.arange(height, dtype=np.float32) - height / 2)
    fade = np.float32(rng.choice((-1, 1)) / rng.uniform(6, 40))  # for each pixel, to the left or the right
    beyond = (np.arange(width, dtype=np.float32) - seam[:, None].astype(np.float32)) * fade
    blend(scene.pixels, _lit_like(other.pixels, scene.pixels), np.clip(beyond + 0.5, 0, 1))
    cv2.copyTo(other.labels, (beyond > 0).view(np.uint8), scene.labels)


def transplant(scene: Scene, other: Scene, rng: np.random.Generator) -> None:
    """Lay one class of another scene over this one, so that a frame cannot be recognised and its labels recited."""
    height, width = scene.labels.shape
    lay_over(scene, other, other.labels == other.labels[rng.integers(height), rng.integers(width)])


def _lit_like(other: np.ndarray, view: np.ndarray) -> np.ndarray:
    ratio = (view[::8, ::8].mean() + 1) / (other[::8, ::8].mean() + 1)
    return cv2.convertScaleAbs(other, alpha=ratio**0.7)


def lay_over(scene: Scene, other: Scene, where: np.ndarray) -> None:
    """Show the other scene there, in this one's light."""
    blend(scene.pixels, _lit_like(other.pixels, scene.pixels), cv2.blur(where.astype(np.float32), (5, 5)))
    cv2.copyTo(other.labels, where.view(np.uint8), scene.labels)
