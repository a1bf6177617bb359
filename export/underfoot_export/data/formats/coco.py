"""COCO: one JSON file for a split, with polygons and run lengths."""

from collections import defaultdict
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from underfoot_export.data.class_table import Declared

from .base import Found, LabelledImage, Pictures, missing_picture, split_named
from .shapes import Drawing, Size, as_points, filled, from_runs


def add_coco(found: Found, path: Path, document: dict[str, Any], *, pictures: Pictures) -> None:
    split = split_named(path.stem)
    names = {entry["id"]: entry["name"].strip() for entry in document["categories"]}
    found.declared += [Declared(name) for name in names.values()]
    annotations = [entry for entry in document["annotations"] if entry.keys() & {"segmentation", "bbox"}]
    outlined = [entry for entry in annotations if entry.get("segmentation")]
    if outlined:
        found.boxes += len(annotations) - len(outlined)
    elif annotations:
        found.notes.append(f"{path}: it has no outlines, so its boxes are filled")
    by_image = defaultdict(list)
    for entry in outlined or annotations:
        entry["area"] = float(entry.get("area") or 0)
        by_image[entry["image_id"]].append((names[entry["category_id"]], entry))
    for entry in document["images"]:
        shapes = by_image.get(entry["id"])
        if not shapes:
            continue
        name = str(entry["file_name"])
        size = int(entry["height"]), int(entry["width"])
        image = pictures.find(name, path.parent, split)
        if image:
            drawing = Drawing(path=path, picture=name, size=size, shapes=shapes, cover=_cover)
            found.samples.append(LabelledImage(image, drawing, split))
        else:
            found.problems.append((split, missing_picture(path, name)))


def finish_coco(found: Found) -> None:
    """Join each picture's shapes, since things and stuff have a file each."""
    joined: dict[tuple[Path, str, str], LabelledImage] = {}
    shapes: dict[tuple[Path, str, str], list[tuple[str, Any]]] = defaultdict(list)
    for sample in found.samples:
        assert isinstance(sample.label, Drawing)
        key = sample.image, sample.split, sample.label.picture
        joined.setdefault(key, sample)
        shapes[key] += sample.label.shapes
    found.samples = []
    for key, sample in joined.items():
        assert isinstance(sample.label, Drawing)
        # COCO has no order of layers, so what is small goes over what is large.
        layers = sorted(shapes[key], key=lambda shape: -shape[1]["area"])
        found.samples.append(replace(sample, label=replace(sample.label, shapes=layers)))


def _cover(annotation: dict[str, Any], size: Size) -> np.ndarray:
    shape = annotation.get("segmentation")
    if not shape:
        left, top, width, height = annotation["bbox"]
        shape = [[left, top, left + width, top, left + width, top + height, left, top + height]]
    if isinstance(shape, list):
        polygons = shape if isinstance(shape[0], list) else [shape]
        return reduce(np.logical_or, (filled(as_points(polygon), size) for polygon in polygons))
    if tuple(shape["size"]) != size:
        raise ValueError(f"a mask has the size {shape['size']}, and its picture {list(size)}")
    runs = _unpacked(shape["counts"]) if isinstance(shape["counts"], str) else shape["counts"]
    return from_runs(runs, size[0] * size[1]).reshape(size, order="F")


def _unpacked(text: str) -> list[int]:
    """The run lengths in COCO's string. pycocotools would hide their sum.

    A letter holds five bits, and a sixth that says whether more follow. From the fourth run on, each is given as its
    difference from the last but one.
    """
    runs: list[int] = []
    value = 0
    shift = 0
    for letter in text.encode("ascii"):
        bits = letter - ord("0")
        value |= (bits & 0b11111) << shift
        shift += 5
        if shift > 40:
            raise ValueError("a run is longer than any picture")
        if bits & 0b100000:
            continue
        if bits & 0b10000:  # the sign
            value -= 1 << shift
        runs.append(value + runs[-2] if len(runs) > 2 else value)
        value = 0
        shift = 0
    return runs
