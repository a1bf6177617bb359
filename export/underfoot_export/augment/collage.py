"""New scenes from pieces of labelled ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

MARGIN = 4  # pixels of its own surroundings that a piece fades out over


@dataclass(frozen=True)
class Piece:
    pixels: np.ndarray
    mask: np.ndarray
    label: int
    foot: float  # the height of its lowest point in the frame, from 0 to 1
    light: float  # the frame's mean brightness


def blend(view: np.ndarray, pixels: np.ndarray, opacity: np.ndarray) -> None:
    view[:] = cv2.blendLinear(pixels, view, opacity, 1 - opacity)


def place(
    view: np.ndarray, labels: np.ndarray, pixels: np.ndarray, opacity: np.ndarray, label: int, x: int, foot: int
) -> None:
    """Stand a picture with the middle of its base at (x, foot), cut to the view."""
    top, left = foot - opacity.shape[0], x - opacity.shape[1] // 2
    y0, y1, x0, x1 = max(top, 0), min(foot, len(view)), max(left, 0), min(left + opacity.shape[1], view.shape[1])
    if y0 < y1 and x0 < x1:
        inside = np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
        blend(view[y0:y1, x0:x1], pixels[inside], opacity[inside])
        labels[y0:y1, x0:x1][opacity[inside] > 0.7] = label


def random_spot(allowed: np.ndarray, rng: np.random.Generator) -> tuple[int, int] | None:
    """x and y of one true cell, in a mask that samples every fourth pixel."""
    cells = np.flatnonzero(allowed)
    if not len(cells):
        return None
    y, x = divmod(int(cells[rng.integers(len(cells))]), allowed.shape[1])
    return 4 * x, 4 * y


def cut_pieces(frame: np.ndarray, labels: np.ndarray, wanted: Sequence[int]) -> list[Piece]:
    """The connected pieces of these classes that are neither specks nor most of the scene."""
    pieces = []
    for label in wanted:
        _, numbers, boxes, _ = cv2.connectedComponentsWithStats((labels == label).view(np.uint8))
        for number, (x, y, width, height, area) in enumerate(boxes[1:], 1):
            if 0.0004 < area / labels.size < 0.12:
                box = np.s_[max(y - MARGIN, 0) : y + height + MARGIN, max(x - MARGIN, 0) : x + width + MARGIN]
                mask = cv2.dilate((numbers[box] == number).astype(np.float32), np.ones((3, 3)))
                pieces.append(
                    Piece(
                        frame[box].copy(),
                        cv2.GaussianBlur(mask, (7, 7), 1.5),
                        label,
                        (y + height) / len(labels),
                        frame.mean(),
                    )
                )
    return pieces


def paste(view: np.ndarray, labels: np.ndarray, piece: Piece, ground: np.ndarray, rng: np.random.Generator) -> None:
    """Put the piece on the ground, larger the lower it lands."""
    if spot := random_spot(ground[labels[::4, ::4]], rng):
        x, foot = spot
        zoom = np.clip((foot / len(view) - 0.3) / max(piece.foot - 0.3, 0.08), 0.4, 2.5) * rng.uniform(0.6, 1.1)
        size = [max(2, min(round(side * zoom), 2 * len(view))) for side in piece.mask.shape[::-1]]
        pixels, mask = cv2.resize(piece.pixels, size), cv2.resize(piece.mask, size)
        if rng.random() < 0.5:
            pixels, mask = cv2.flip(pixels, 1), cv2.flip(mask, 1)
        gain = np.clip(view[::8, ::8].mean() / (piece.light + 1), 0.3, 3)
        place(view, labels, cv2.convertScaleAbs(pixels, alpha=gain), mask, piece.label, x, foot)


def splice(
    view: np.ndarray, labels: np.ndarray, other: np.ndarray, other_labels: np.ndarray, rng: np.random.Generator
) -> None:
    """Replace one side with another scene's, so that no class can be guessed from its usual company."""
    height, width = labels.shape
    seam = width * rng.uniform(0.25, 0.75) + rng.normal(0, 0.5) * (np.arange(height, dtype=np.float32) - height / 2)
    beyond = (np.arange(width, dtype=np.float32) - seam[:, None].astype(np.float32)) * np.float32(
        rng.choice((-1, 1)) / rng.uniform(6, 40)
    )
    blend(view, _lit_like(other, view), np.clip(beyond + 0.5, 0, 1))
    cv2.copyTo(other_labels, (beyond > 0).view(np.uint8), labels)


def transplant(
    view: np.ndarray, labels: np.ndarray, other: np.ndarray, other_labels: np.ndarray, rng: np.random.Generator
) -> None:
    """Lay one class of another scene over this one, so that a frame cannot be recognised and its labels recited."""
    chosen = other_labels == other_labels[rng.integers(len(labels)), rng.integers(labels.shape[1])]
    blend(view, _lit_like(other, view), cv2.blur(chosen.astype(np.float32), (5, 5)))
    cv2.copyTo(other_labels, chosen.view(np.uint8), labels)


def _lit_like(other: np.ndarray, view: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(other, alpha=((view[::8, ::8].mean() + 1) / (other[::8, ::8].mean() + 1)) ** 0.7)
