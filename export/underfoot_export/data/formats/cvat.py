"""CVAT for images 1.1: one XML file. Its mask, VOC and COCO exports are read as those formats."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

import defusedxml.ElementTree
import numpy as np

from underfoot import UnderfootError
from underfoot.classes import TerrainClass
from underfoot.images.labelme import IGNORE, Shape
from underfoot.images.reading import open_image
from underfoot.system.files import whole_file
from underfoot_export.data.class_table import Declared

from .base import Found, Pictures, Sample, missing_picture, read_text, split_named
from .shapes import Drawing, Size, as_points, filled, from_runs, placed, stroked

SHAPES = ("polygon", "polyline", "points", "box", "ellipse", "mask")


def add_cvat(found: Found, path: Path, pictures: Pictures) -> None:
    root = defusedxml.ElementTree.fromstring(read_text(path))
    if root.find("track") is not None:
        raise UnderfootError(f"{path}: expected shapes for each image, found tracks; export it as CVAT for images")
    for label in root.iterfind("meta//labels/label"):
        colour = re.fullmatch(r"#([0-9a-fA-F]{6})", label.findtext("color", ""))
        found.declared.append(Declared(label.findtext("name", ""), colour=int(colour[1], 16) if colour else None))
    for entry in root.iterfind("image"):
        layers = sorted((node for node in entry if node.tag in SHAPES), key=lambda node: int(node.get("z_order", 0)))
        if shapes := [(node.attrib["label"], (node.tag, node.attrib)) for node in layers]:
            name, split = entry.attrib["name"], split_named(entry.get("subset", ""))
            found.declared += [Declared(label) for label in dict(shapes)]
            if image := pictures.find(name, path.parent, split):
                size = int(entry.attrib["height"]), int(entry.attrib["width"])
                found.samples.append(Sample(image, Drawing(path, name, size, shapes, _cover), split))
            else:
                found.problems.append((split, missing_picture(path, name)))


def _cover(shape: tuple[str, dict[str, str]], size: Size) -> np.ndarray:
    kind, values = shape
    if kind == "mask":
        left, top, width, height = (int(values[key]) for key in ("left", "top", "width", "height"))
        if not 0 < width * height <= 4 * size[0] * size[1]:
            raise ValueError("a mask is empty, or larger than the picture")
        return placed(
            from_runs(list(map(int, values["rle"].split(","))), width * height).reshape(height, width),
            (left, top),
            size,
        )
    if kind in ("polygon", "polyline", "points"):
        points = as_points(re.split("[,;]", values["points"]))
        return filled(points, size) if kind == "polygon" else stroked(points, size, joined=kind == "polyline")
    if kind == "box":
        near, far = as_points([values[key] for key in ("xtl", "ytl", "xbr", "ybr")])
        centre, outline = (near + far) / 2, (far - near) / 2 * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    else:
        centre, radii = as_points([values[key] for key in ("cx", "cy", "rx", "ry")])
        angles = np.radians(np.arange(0, 360, 3))
        outline = radii * np.c_[np.cos(angles), np.sin(angles)]
    turn = np.radians(float(values.get("rotation", 0)))
    return filled(as_points(centre + outline @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]), size)


def write_cvat(path: Path, guesses: Mapping[Path, Sequence[Shape]], classes: Sequence[TerrainClass]) -> None:
    """A zip file of the pictures and their polygons, which a CVAT project imports as a dataset."""
    add, root = ElementTree.SubElement, ElementTree.Element("annotations")
    add(root, "version").text = "1.1"
    labels = add(add(add(root, "meta"), "task"), "labels")
    for name, colour in [*((entry.name, entry.colour) for entry in classes), (IGNORE, "#000000")]:
        label = add(labels, "label")
        for key, text in (("name", name), ("color", colour), ("type", "any"), ("attributes", "")):
            add(label, key).text = text
    with whole_file(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for number, (picture, shapes) in enumerate(guesses.items()):
            archive.write(picture, f"images/{picture.name}")
            with open_image(picture) as opened:
                image = add(
                    root, "image", id=str(number), name=picture.name, width=str(opened.width), height=str(opened.height)
                )
            for layer, shape in enumerate(shapes):
                points = ";".join(f"{x + 0.5},{y + 0.5}" for x, y in shape["points"])
                add(
                    image,
                    "polygon",
                    label=shape["label"],
                    source="auto",
                    occluded="0",
                    points=points,
                    z_order=str(layer),
                )
        archive.writestr("annotations.xml", ElementTree.tostring(root, "utf-8", xml_declaration=True))
