"""A label image, whose pixels are ids or colours."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from underfoot import UnderfootError
from underfoot.classes import UNKNOWN
from underfoot.images.reading import naming, open_image
from underfoot.images.stacks import open_arrays
from underfoot_export.data.class_table import UNLISTED, ClassTable

from .base import runs_of

BLANKS = (0x000000, 0xFFFFFF)  # a canvas that nobody painted, unless a class has that colour
COLOUR_MODES = ("RGB", "RGBA", "LA", "PA")
RGBA = ">u4"  # a colour as one number, 0xrrggbbaa


@dataclass(frozen=True)
class Mask:
    path: Path

    def draw(self, table: ClassTable, shape: tuple[int, int]) -> np.ndarray:
        values, in_colour, palette = self._array() if self.path.suffix.lower() == ".npy" else self._picture()
        if values.dtype.kind not in "biu":
            raise UnderfootError(f"{self.path}: expected whole ids, found {values.dtype} values; export it as PNG")
        # Masks are long runs of a few values, so each value is looked up once.
        run_values, lengths = runs_of(values)
        used, places = np.unique(run_values.astype(np.int64), return_inverse=True)
        if in_colour:
            labels = self._by_colour(used, None, table)
        elif palette is not None:
            labels = self._by_colour(palette[used].astype(np.int64), used, table)
        else:
            labels = self._by_id(used, table)
        return np.repeat(labels[places], lengths).reshape(values.shape)

    def _picture(self) -> tuple[np.ndarray, bool, np.ndarray | None]:
        """Its values, whether they are colours, and any palette."""
        with open_image(self.path) as image:
            if image.format == "JPEG":
                raise UnderfootError(
                    f"{self.path}: expected exact ids, found a JPEG, which alters them; export it as PNG"
                )
            try:
                in_colour = image.mode in COLOUR_MODES
                values = np.asarray(image.convert("RGBA")).view(RGBA)[..., 0] if in_colour else np.asarray(image)
                return values, in_colour, _palette(image)
            except (OSError, SyntaxError, ValueError):
                raise UnderfootError(f"{self.path}: the label is truncated or damaged; export it again") from None

    def _array(self) -> tuple[np.ndarray, bool, None]:
        with naming(self.path):
            ids = open_arrays(self.path).squeeze()
        if ids.ndim != 2:
            raise UnderfootError(f"{self.path}: expected one plane of ids, found more; export it as PNG")
        return np.array(ids), False, None

    def _by_colour(self, colours: np.ndarray, ids: np.ndarray | None, table: ClassTable) -> np.ndarray:
        """The labels of these colours. Their ids count unless the colours say otherwise, as in a renumbered palette."""
        rgb = colours >> 8
        alpha = colours & 255
        labels = np.array([table.colours.get(colour, UNLISTED) for colour in rgb.tolist()], np.uint8)
        named = (labels != UNLISTED) & (alpha > 0)
        labels[~named & ((alpha < 255) | np.isin(rgb, BLANKS))] = UNKNOWN  # as at a brush's soft edge
        all_known = (labels != UNLISTED).all()
        level = rgb & 255
        if ids is None and (rgb == level * 0x010101).all():  # all are greys, which may be ids
            ids = level
            is_clear = alpha == 0
        else:  # a palette's ids count whatever their colours, but for this one
            is_clear = (alpha == 0) & (ids == UNKNOWN)
        if ids is not None:
            of_ids = np.where(is_clear, UNKNOWN, _index(table)[ids])
            ids_agree = (of_ids != UNLISTED).all() and (of_ids == labels)[named].all()
            if ids_agree or not (all_known and named.any()):
                labels[is_clear] = UNKNOWN
                labels[~is_clear] = self._by_id(ids[~is_clear], table)
                return labels
        if not all_known:
            unknown = ", ".join(f"#{colour:06x}" for colour in np.unique(rgb[labels == UNLISTED])[:6])
            raise UnderfootError(
                f"{self.path}: expected only the colours in {table.path}, found {unknown}; add a row for each, "
                "or paint without smoothing"
            )
        return labels

    def _by_id(self, ids: np.ndarray, table: ClassTable) -> np.ndarray:
        labels = np.where((ids >= 0) & (ids <= 255), _index(table)[ids.clip(0, 255)], UNLISTED).astype(np.uint8)
        if (labels == UNLISTED).any():
            raise UnderfootError(
                f"{self.path}: expected only ids from {table.path}, found {ids[labels == UNLISTED][:10].tolist()}; "
                "add a row for each, named ignore to leave it out"
            )
        return labels


def _palette(image: Image.Image) -> np.ndarray | None:
    """The colour of each of the 256 ids, if the image has a palette."""
    if image.mode != "P":
        return None
    image.apply_transparency()
    return np.resize(np.array(image.getpalette("RGBA"), np.uint8).view(RGBA), 256)


def _index(table: ClassTable) -> np.ndarray:
    """The table's index, in which an id 0 that it does not list is a canvas that nobody painted."""
    index = table.index.copy()
    if index[0] == UNLISTED:
        index[0] = UNKNOWN
    return index
