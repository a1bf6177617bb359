"""LabelMe: a JSON file for each picture."""

import base64
import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from underfoot import UnderfootError
from underfoot.images.labelme import GUESS_KEY, RAW, shapes_digest
from underfoot.images.reading import SUFFIXES
from underfoot_export.data.class_table import Declared
from underfoot_export.data.scratch import scratch_folder

from .base import Found, LabelledImage, Pictures, missing_picture
from .shapes import Drawing, Size, as_points, drawn, placed, stroked


def add_labelme(found: Found, path: Path, document: dict[str, Any], *, pictures: Pictures) -> None:
    shapes = document["shapes"]
    image = _picture_of(path, document, pictures)
    size = (int(document["imageHeight"]), int(document["imageWidth"])) if document.get("imageHeight") else None
    named = [(shape["label"].strip(), shape) for shape in shapes]
    if named:
        drawing = Drawing(path=path, picture=image.name, size=size, shapes=named, cover=cover)
        found.samples.append(LabelledImage(image, drawing))
        found.declared += [Declared(label) for label in dict(named)]
        if document.get(GUESS_KEY) == shapes_digest(shapes):
            found.uncorrected.append(path.name)


def _picture_of(path: Path, document: dict[str, Any], pictures: Pictures) -> Path:
    """The picture where the file says or beside it, or else the one in it, or else one of that name anywhere."""
    name = str(document.get("imagePath") or path.stem)
    place = Path(os.path.normpath(path.parent / name.replace("\\", "/")))
    twin = path.with_suffix(place.suffix if place.suffix.lower() in SUFFIXES else ".png")
    there = pictures.at(place)
    beside = pictures.at(twin)
    if there and beside and there.stem != beside.stem:  # as after renaming
        raise UnderfootError(f"{path}: its picture may be {there} or {beside}; correct its imagePath")
    if document.get("imageData") and not (there or beside):
        embedded = scratch_folder() / f"{path.stem}.png"  # read by its content, whatever that is
        embedded.write_bytes(base64.b64decode(document["imageData"]))
        return embedded
    image = there or beside or pictures.find(name, path.parent) or pictures.find(twin.name, path.parent)
    if image is None:
        raise UnderfootError(missing_picture(path, name))
    return image


def finish_labelme(found: Found, pictures: Pictures) -> None:
    """Put the classes in order, and note what the user has not labelled yet."""
    found.declared.sort(key=lambda entry: entry.name.casefold())
    if found.uncorrected:
        shown = ", ".join(found.uncorrected[:5])
        found.notes.append(f"{len(found.uncorrected)} files still hold only the model's own guesses ({shown})")
    used = {sample.image for sample in found.samples}
    bare = [path.name for path in pictures.all if path not in used and path.parent.name != RAW]
    if bare:
        found.notes.append(f"{len(bare)} pictures have no labels, and are left out ({', '.join(bare[:5])})")


def cover(shape: dict[str, Any], size: Size) -> np.ndarray:
    """The pixels that a shape covers, as LabelMe's own export draws them."""
    kind = shape.get("shape_type") or "polygon"
    points = as_points(shape["points"])
    if kind in ("polygon", "oriented_rectangle"):
        if len(points) < 3:
            return np.zeros(size, bool)
        return drawn(size, lambda pen: pen.polygon(points.ravel().tolist(), fill=1, outline=1))
    if kind == "rectangle":
        return drawn(size, lambda pen: pen.rectangle([*points.min(0), *points.max(0)], fill=1, outline=1))
    if kind == "circle":
        centre = points[0]
        radius = np.linalg.norm(points[1] - centre)
        return drawn(size, lambda pen: pen.ellipse([*(centre - radius), *(centre + radius)], fill=1, outline=1))
    if kind in ("line", "linestrip", "point", "points"):
        return stroked(points, size, joined=kind.startswith("line"))
    if kind == "mask":
        with Image.open(io.BytesIO(base64.b64decode(shape["mask"]))) as patch:
            if patch.width * patch.height > 4 * size[0] * size[1]:
                raise ValueError("a mask is larger than the picture")
            return placed(np.asarray(patch.convert("L")) > 0, points.min(0).astype(int).tolist(), size)
    raise ValueError(f"it is a {str(kind)[:40]}, which is not known")
