"""CVAT for images 1.1: one XML file. Its mask, VOC and COCO exports are read as those formats."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

import numpy as np

from underfoot import UnderfootError
from underfoot.classes import TerrainClass
from underfoot.images.labelme import IGNORE, Shape
from underfoot.images.reading import open_image
from underfoot.system.files import whole_file
from underfoot_export.data.class_table import Declared

from .base import SPLITS, Found, LabelledImage, Pictures, missing_picture, split_named
from .shapes import Drawing, Size, as_points, filled, from_runs, placed, stroked

SHAPES = ("polygon", "polyline", "points", "box", "ellipse", "mask")


def add_cvat(found: Found, path: Path, root: ElementTree.Element, *, pictures: Pictures) -> None:
    if root.find("track") is not None:
        raise UnderfootError(f"{path}: expected shapes for each image, found tracks; export it as CVAT for images")
    for label in root.iterfind("meta//labels/label"):
        colour = re.fullmatch(r"#([0-9a-fA-F]{6})", label.findtext("color", ""))
        found.declared.append(Declared(label.findtext("name", ""), colour=int(colour[1], 16) if colour else None))
    for entry in root.iterfind("image"):
        layers = sorted((node for node in entry if node.tag in SHAPES), key=lambda node: int(node.get("z_order", 0)))
        shapes = [(node.attrib["label"], (node.tag, node.attrib)) for node in layers]
        if not shapes:
            continue
        name = entry.attrib["name"]
        split = split_named(entry.get("subset", "")) or SPLITS.get(path.stem.lower(), "")
        found.declared += [Declared(label) for label in dict(shapes)]
        image = pictures.find(name, path.parent, split)
        if image:
            size = int(entry.attrib["height"]), int(entry.attrib["width"])
            drawing = Drawing(path=path, picture=name, size=size, shapes=shapes, cover=_cover)
            found.samples.append(LabelledImage(image, drawing, split))
        else:
            found.problems.append((split, missing_picture(path, name)))


def _cover(shape: tuple[str, dict[str, str]], size: Size) -> np.ndarray:
    tag, values = shape
    if tag == "mask":
        left, top, width, height = (int(values[key]) for key in ("left", "top", "width", "height"))
        if not 0 < width * height <= 4 * size[0] * size[1]:
            raise ValueError("a mask is empty, or larger than the picture")
        runs = [int(run) for run in values["rle"].split(",")]
        return placed(from_runs(runs, width * height).reshape(height, width), (left, top), size)
    if tag in ("box", "ellipse"):
        return filled(_outline(tag, values), size)
    points = as_points(re.split("[,;]", values["points"]))
    return filled(points, size) if tag == "polygon" else stroked(points, size, joined=tag == "polyline")


def _outline(tag: str, values: dict[str, str]) -> np.ndarray:
    """The polygon of a box or an ellipse, turned about its centre."""
    if tag == "box":
        near, far = as_points([values[key] for key in ("xtl", "ytl", "xbr", "ybr")])
        centre = (near + far) / 2
        outline = (far - near) / 2 * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    else:
        centre, radii = as_points([values[key] for key in ("cx", "cy", "rx", "ry")])
        angles = np.radians(np.arange(0, 360, 3))
        outline = radii * np.c_[np.cos(angles), np.sin(angles)]
    turn = np.radians(float(values.get("rotation", 0)))
    return as_points(centre + outline @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])


def write_cvat(path: Path, guesses: Mapping[Path, Sequence[Shape]], classes: Sequence[TerrainClass]) -> None:
    """Write a zip file of the pictures and their polygons, which a CVAT project imports as a dataset."""
    root = ElementTree.Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    labels = SubElement(task, "labels")
    for entry in [*classes, TerrainClass(IGNORE, "#000000")]:
        label = SubElement(labels, "label")
        for key, text in {"name": entry.name, "color": entry.colour, "type": "any", "attributes": ""}.items():
            SubElement(label, key).text = text
    with whole_file(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for number, (picture, shapes) in enumerate(guesses.items()):
            archive.write(picture, f"images/{picture.name}")
            root.append(_image_element(number, picture, shapes))
        archive.writestr("annotations.xml", ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _image_element(number: int, picture: Path, shapes: Sequence[Shape]) -> ElementTree.Element:
    with open_image(picture) as opened:
        width, height = opened.size
    image = ElementTree.Element("image", id=str(number), name=picture.name, width=str(width), height=str(height))
    for layer, shape in enumerate(shapes):
        points = ";".join(f"{x + 0.5},{y + 0.5}" for x, y in shape["points"])
        SubElement(
            image, "polygon", label=shape["label"], source="auto", occluded="0", points=points, z_order=str(layer)
        )
    return image
