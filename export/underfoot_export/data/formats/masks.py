"""A mask for each picture: our own layout, Pascal VOC and CVAT's mask export, RUGD's and YCOR's."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from underfoot import UnderfootError
from underfoot.classes import UNKNOWN
from underfoot.images.reading import is_image, open_image
from underfoot_export.data.class_table import UNLISTED, ClassTable, Declared

from .base import Found, Pictures, Sample, read_text, split_named

IMAGE_FOLDERS = ("images?", "imgs?", "jpegimages", "frames", "rgb", ".*_frames.*")
MASK_FOLDERS = ("labels?", "masks?", "segmentationclasspng", "segmentationclass", "(.*_)?annotations")
BLANKS = (0x000000, 0xFFFFFF)  # a canvas that nobody painted, unless a class has that colour
YCOR = [
    Declared("ignore", 0, 0xFFFFFF),
    Declared("smooth_trail", 1, 0xB2B099, "drivable"),
    Declared("grass", 2, 0x80FF00, "drivable"),
    Declared("rough_trail", 3, 0x9C4C1E, "drivable"),
    Declared("puddle", 4, 0xFF0080),
    Declared("obstacle", 5, 0xFF0000),
    Declared("low_vegetation", 6, 0x00A000),
    Declared("high_vegetation", 7, 0x285000),
    Declared("sky", 8, 0x0158FF, "sky"),
]


@dataclass(frozen=True)
class Mask:
    path: Path

    def draw(self, table: ClassTable, shape: tuple[int, int]) -> np.ndarray:
        with open_image(self.path) as image:
            if image.format == "JPEG":
                raise UnderfootError(
                    f"{self.path}: expected exact ids, found a JPEG, which alters them; export it as PNG"
                )
            try:
                plain = image.mode not in ("RGB", "RGBA", "LA", "PA")
                values = np.asarray(image) if plain else np.asarray(image.convert("RGBA")).view(">u4")[..., 0]
                palette = None
                if image.mode == "P":
                    image.apply_transparency()
                    palette = np.resize(np.array(image.getpalette("RGBA"), np.uint8).view(">u4"), 256)
            except (OSError, SyntaxError):
                raise UnderfootError(f"{self.path}: the label is truncated or damaged; export it again") from None
        if values.dtype.kind == "f":
            raise UnderfootError(f"{self.path}: expected whole ids, found fractions; export it as PNG")
        # Masks are long runs of one value, so each run is looked up once.
        flat = values.ravel()
        starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
        used, runs = np.unique(flat[starts].astype(np.int64), return_inverse=True)
        colours = None if plain and palette is None else used if palette is None else palette[used].astype(np.int64)
        labels = self._classes(used if plain else None, colours, table)
        return np.repeat(labels[runs], np.diff(starts, append=len(flat))).reshape(values.shape)

    def _classes(self, ids: np.ndarray | None, colours: np.ndarray | None, table: ClassTable) -> np.ndarray:
        """By id, unless the table's colours say otherwise, as when an editor has renumbered a palette."""
        index = table.index.copy()
        index[0] = UNKNOWN if index[0] == UNLISTED else index[0]  # a canvas that nobody painted
        if colours is not None:
            rgb, alpha = colours >> 8, colours & 255
            by_colour = np.array([table.colours.get(colour, UNLISTED) for colour in rgb.tolist()], np.uint8)
            named = (by_colour != UNLISTED) & (alpha > 0)
            by_colour[~named & ((alpha < 255) | np.isin(rgb, BLANKS))] = UNKNOWN  # as at a brush's soft edge
            if ids is None and (rgb == (rgb & 255) * 0x010101).all():
                ids = np.where(alpha > 0, rgb & 255, UNKNOWN)
            ids_hold = ids is not None and (index[ids] != UNLISTED).all() and (index[ids] == by_colour)[named].all()
            if not ids_hold and (by_colour != UNLISTED).all() and (named.any() or ids is None):
                return by_colour
            if ids is None:
                unknown = ", ".join(f"#{colour:06x}" for colour in np.unique(rgb[by_colour == UNLISTED])[:6])
                raise UnderfootError(
                    f"{self.path}: expected only the colours in {table.path}, found {unknown}; add a row for each, "
                    "or paint without smoothing"
                )
        assert ids is not None
        by_id = np.where((ids >= 0) & (ids <= 255), index[ids.clip(0, 255)], UNLISTED).astype(np.uint8)
        if (by_id == UNLISTED).any():
            raise UnderfootError(
                f"{self.path}: expected only ids from {table.path}, found {ids[by_id == UNLISTED][:10].tolist()}; "
                "add a row for each, named ignore to leave it out"
            )
        return by_id


def mask_folders(folder: Path) -> tuple[Path | None, Path | None]:
    """Those for the pictures and for the masks."""
    inner = sorted(entry for entry in folder.iterdir() if entry.is_dir())
    images, masks = (
        next((entry for name in names for entry in inner if re.fullmatch(name, entry.name.lower())), None)
        for names in (IMAGE_FOLDERS, MASK_FOLDERS)
    )
    return images, masks


def read_masks(folder: Path, files: list[Path], elsewhere: Pictures | None) -> Found | None:
    image_folder, mask_folder = mask_folders(folder)
    images, masks = (
        [path for path in files if inner and path.is_relative_to(inner) and is_image(path)]
        for inner in (image_folder, mask_folder)
    )
    if not (mask_folder and masks):
        return None
    found, lists = Found(declared=read_legend(files)), _voc_splits(files)
    # Where two masks share a stem, the PNG comes last and wins.
    by_name = {_key(path, mask_folder): path for path in sorted(masks, key=lambda path: path.suffix.lower() == ".png")}
    if elsewhere or not image_folder:
        pairs = [(elsewhere.find(name, folder) if elsewhere else None, name) for name in by_name]
    else:
        pairs = [(path, _key(path, image_folder)) for path in images]
    endings = {re.sub(r"[_-](mask|labels?|l|gt|seg)$", "", name): name for name in by_name}
    unused = set(by_name)
    for image, name in pairs:
        split = lists.get(name) or (split_named(name.partition("/")[0]) if "/" in name else "")
        unused.discard(name := name if name in by_name else endings.get(name, name))
        if image is None:
            found.problems.append(
                (split, f"{by_name[name]}: it has no picture; export the pictures too, or pass --images")
            )
        elif name in by_name:
            found.samples.append(Sample(image, Mask(by_name[name]), split))
        elif not mask_folder.name.lower().startswith("segmentationclass"):  # VOC keeps its other tasks' pictures too
            found.problems.append((split, f"{image}: it has no label in {mask_folder}; add one, or remove the picture"))
    if unused and images:
        shown = ", ".join(by_name[name].name for name in sorted(unused)[:5])
        found.notes.append(f"{mask_folder}: {len(unused)} labels have no picture, and are left out ({shown})")
    return found


def read_ycor(folder: Path, files: list[Path], elsewhere: Pictures | None) -> Found | None:
    """A folder for each frame, with rgb.jpg and labels.png."""
    present, found = set(files), Found(declared=YCOR)
    for frame in dict.fromkeys(path.parent for path in files if path.name in ("rgb.jpg", "labels.png")):
        image, mask = frame / "rgb.jpg", frame / "labels.png"
        if {image, mask} <= present:
            found.samples.append(Sample(image, Mask(mask)))
        else:
            found.problems.append(("", f"{frame}: expected rgb.jpg and labels.png, found one; add the other"))
    return found if found.samples else None


def read_legend(files: list[Path]) -> list[Declared]:
    """CVAT's `name:r,g,b::`, RUGD's `id name r g b`, or LabelMe's plain names."""
    names = r"labelmap\.txt|.*colou?r-?_?map\.txt|class_names\.txt"
    path = next((path for path in files if re.fullmatch(names, path.name.lower())), None)
    declared: list[Declared] = []
    for number, line in enumerate(read_text(path).splitlines() if path else (), 1):
        if not (line := line.strip()) or line.startswith("#"):
            continue
        colour = r"(\d{1,3})[\s,;]+(\d{1,3})[\s,;]+(\d{1,3})"
        if parts := re.fullmatch(rf"(?:(\d{{1,3}})[\s,;]+(.+?)[\s,;]+|(.+?):\s*){colour}(?::.*)?", line):
            red, green, blue = (min(int(level), 255) for level in parts.groups()[3:])
            declared.append(
                Declared(parts[2] or parts[3], int(parts[1] or len(declared)), red << 16 | green << 8 | blue)
            )
        elif path and path.name.lower() == "class_names.txt":
            declared.append(Declared(line, len(declared)))
        elif declared or re.search(r"\d", line):  # a title or a header has no digits
            raise UnderfootError(
                f"{path}, line {number}: expected `id name r g b` or `name:r,g,b::`, found {line[:60]!r}"
            )
    return declared


def _key(path: Path, folder: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix().casefold()


def _voc_splits(files: list[Path]) -> dict[str, str]:
    lists = [path for path in files if path.parts[-3:-1] == ("ImageSets", "Segmentation") and split_named(path.stem)]
    return {name.strip().casefold(): split_named(path.stem) for path in lists for name in read_text(path).splitlines()}
