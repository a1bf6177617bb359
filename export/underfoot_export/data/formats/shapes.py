"""Labels that are drawn, each shape over those before it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from underfoot import UnderfootError
from underfoot.classes import UNKNOWN
from underfoot.frames import check_size
from underfoot.limits import MAX_SIDE
from underfoot_export.data.class_table import ClassTable

STROKE = 10  # pixels across a line or a point, as LabelMe draws them
Size = tuple[int, int]  # height and width


@dataclass(frozen=True, kw_only=True)
class Drawing:
    """One picture's shapes."""

    path: Path
    picture: str
    size: Size | None
    shapes: Sequence[tuple[str, Any]]  # a class's name, and what `cover` takes
    cover: Callable[[Any, Size], np.ndarray]

    def draw(self, table: ClassTable, shape: Size) -> np.ndarray:
        size = self.size or shape
        part = "its size"
        try:
            check_size(size[1], size[0])
            unknown = sorted({name for name, _ in self.shapes if table.label_of(name) is None})
            if unknown:
                raise UnderfootError(
                    f"{self.path}, {self.picture}: expected the classes in {table.path}, "
                    f"found {', '.join(unknown)[:200]}; add a row for each"
                )
            labels = np.full(size, UNKNOWN, np.uint8)
            for name, geometry in self.shapes:
                part = f"a shape of {name[:40]}"
                labels[self.cover(geometry, size)] = table.label_of(name) or 0
        except (ValueError, TypeError, KeyError, IndexError, OverflowError, OSError) as error:
            raise UnderfootError(f"{self.path}, {self.picture}: {part} is damaged ({error}); export it again") from None
        return labels


def as_points(values: Any) -> np.ndarray:
    if np.size(values) % 2:
        raise ValueError("a point lacks its y")
    points = np.array(values, float).reshape(-1, 2)
    if not (np.abs(points) < 4 * MAX_SIDE).all():
        raise ValueError("a point lies far outside the picture")
    return points


def drawn(size: Size, draw: Callable[[ImageDraw.ImageDraw], object]) -> np.ndarray:
    canvas = Image.new("1", size[::-1])
    draw(ImageDraw.Draw(canvas))
    return np.asarray(canvas)


def stroked(points: np.ndarray, size: Size, joined: bool) -> np.ndarray:
    """The pixels under a line through the points, or under a dot at each."""

    def draw(pen: ImageDraw.ImageDraw) -> None:
        if joined and len(points) > 1:
            pen.line(points.ravel().tolist(), fill=1, width=STROKE)
        else:
            for point in points:
                pen.ellipse([*(point - STROKE / 2), *(point + STROKE / 2)], fill=1)

    return drawn(size, draw)


def filled(points: np.ndarray, size: Size) -> np.ndarray:
    """The pixels in a polygon as COCO and CVAT fill it, where whole coordinates are the pixels' corners."""
    from pycocotools import mask

    if len(points) < 3:
        return np.zeros(size, bool)
    (runs,) = mask.frPyObjects([points.ravel().tolist()], *size)
    return np.asarray(mask.decode(runs), bool)


def from_runs(runs: Any, pixels: int) -> np.ndarray:
    """The flat mask of run lengths that are outside and inside by turns."""
    lengths = np.array(runs, np.int64)
    if (lengths < 0).any() or (lengths > pixels).any() or lengths.sum() != pixels:
        raise ValueError(f"its runs add up to {lengths.sum()} pixels, not {pixels}")
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def placed(patch: np.ndarray, corner: Sequence[int], size: Size) -> np.ndarray:
    canvas = Image.new("1", size[::-1])
    canvas.paste(Image.fromarray(patch), (corner[0], corner[1]))
    return np.asarray(canvas)
