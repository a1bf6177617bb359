"""New scenes from pieces of labelled ones."""

from collections.abc import Sequence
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


def cut_pieces(scene: Scene, wanted: Sequence[int]) -> list[Piece]:
    """The connected pieces of these classes that are neither specks nor most of the scene."""
    frame, labels = scene
    pieces = []
    for label in wanted:
        members = labels == label
        if not members.any():  # as in most frames, since the class is rare
            continue
        _, numbers, boxes, _ = cv2.connectedComponentsWithStats(members.view(np.uint8))
        for number, (x, y, width, height, area) in enumerate(boxes[1:], 1):
            if 0.0004 < area / labels.size < 0.12:
                box = np.s_[max(y - MARGIN, 0) : y + height + MARGIN, max(x - MARGIN, 0) : x + width + MARGIN]
                mask = cv2.dilate((numbers[box] == number).astype(np.float32), np.ones((3, 3)))
                mask = cv2.GaussianBlur(mask, (7, 7), 1.5)
                foot = (y + height) / len(labels)
                pieces.append(Piece(pixels=frame[box].copy(), mask=mask, label=label, foot=foot, light=frame.mean()))
    return pieces


def paste(scene: Scene, piece: Piece, rng: np.random.Generator, *, ground: np.ndarray) -> None:
    """Put the piece on the ground, larger the lower it lands. `ground` says which labels are ground."""
    view, labels = scene
    spot = random_spot(ground[labels[::4, ::4]], rng)
    if not spot:
        return
    _, foot = spot
    zoom = np.clip((foot / len(view) - 0.3) / max(piece.foot - 0.3, 0.08), 0.4, 2.5) * rng.uniform(0.6, 1.1)
    size = [max(2, min(round(side * zoom), 2 * len(view))) for side in piece.mask.shape[::-1]]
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
    chosen = other.labels == other.labels[rng.integers(height), rng.integers(width)]
    blend(scene.pixels, _lit_like(other.pixels, scene.pixels), cv2.blur(chosen.astype(np.float32), (5, 5)))
    cv2.copyTo(other.labels, chosen.view(np.uint8), scene.labels)


def _lit_like(other: np.ndarray, view: np.ndarray) -> np.ndarray:
    ratio = (view[::8, ::8].mean() + 1) / (other[::8, ::8].mean() + 1)
    return cv2.convertScaleAbs(other, alpha=ratio**0.7)
