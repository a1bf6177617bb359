"""YOLO segmentation: a text file of polygons for each picture, and a list of the classes."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from underfoot import UnderfootError
from underfoot.system.plain_yaml import first_mapping
from underfoot_export.data.class_table import Declared

from .base import SPLITS, Found, LabelledImage, Pictures, missing_picture, read_text
from .shapes import Drawing, Size, as_points, filled

NAME_LISTS = ("classes.txt", "obj.names")
MAX_YAML_BYTES = 1 << 20
MOST_OVERHANG = 0.5  # of the picture's side; a point further out is in pixels


def read_yolo(folder: Path, files: list[Path], pictures: Pictures) -> Found | None:
    texts = [path for path in files if path.suffix.lower() == ".txt" and path.name not in NAME_LISTS]
    stems = {path.stem for path in pictures.all}
    labels = [path for path in texts if path.stem in stems or "labels" in path.relative_to(folder).parts]
    # A split's classes are listed in the folder above it.
    nearby = [*files, *(sorted(folder.parent.iterdir()) if folder.name.lower() in SPLITS else ())]
    settings = _settings(nearby) if labels else None
    if settings is None:
        return None
    names = settings["names"]
    names = {str(id_): str(name) for id_, name in (names.items() if isinstance(names, dict) else enumerate(names))}
    found = Found(declared=[Declared(name) for name in names.values()])
    for path in labels:
        try:
            shapes = _shapes(path, names)
            polygons = [(name, points) for name, points in shapes if len(points) > 2]
            found.boxes += len(shapes) - len(polygons)
            if polygons:
                found.samples.append(_sample(path, polygons, folder, pictures, settings))
        except UnderfootError as error:
            found.problems.append(("", str(error)))
    if found.boxes and not (found.samples or found.problems):
        raise UnderfootError(f"{folder}: expected outlines, found YOLO's boxes; export it for YOLO segmentation")
    return found


def _settings(files: list[Path]) -> dict[str, Any] | None:
    """The first YAML file with `names`, or else a plain list of those."""
    for path in files:
        if path.suffix.lower() in (".yaml", ".yml") and path.stat().st_size < MAX_YAML_BYTES:
            try:
                document = first_mapping(read_text(path))
            except ValueError as error:
                raise UnderfootError(f"{path}: expected YAML ({str(error)[:150]}); correct it") from None
            if isinstance(document.get("names"), list | dict):
                return document
    listed = next((path for path in files if path.name in NAME_LISTS), None)
    return {"names": [line.strip() for line in read_text(listed).splitlines() if line.strip()]} if listed else None


def _shapes(path: Path, names: dict[str, str]) -> list[tuple[str, np.ndarray]]:
    """Each line's class and points, as shares of the picture. A box has two."""
    shapes = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        id_, *values = line.split()
        try:
            name = names[id_.removesuffix(".0")]
            points = as_points(values[: len(values) // 2 * 2])  # a model's guess ends in its confidence
            if len(points) < 2 or np.abs(points - 0.5).max() > 0.5 + MOST_OVERHANG:
                raise ValueError
        except (KeyError, ValueError):
            raise UnderfootError(
                f"{path}, line {number}: expected the number of one of the {len(names)} classes and then points "
                f"from 0 to 1, as YOLO has them, found {line[:60]!r}"
            ) from None
        shapes.append((name, points))
    return shapes


def _sample(
    path: Path, polygons: list[tuple[str, np.ndarray]], folder: Path, pictures: Pictures, settings: dict[str, Any]
) -> LabelledImage:
    place = folder.joinpath(*("images" if part == "labels" else part for part in path.relative_to(folder).parts))
    image = pictures.find(place.with_suffix("").as_posix(), place.parent)
    if image is None:
        raise UnderfootError(missing_picture(path, path.stem))
    # There is no order of layers, so what is small goes over what is large.
    polygons.sort(key=lambda shape: -cv2.contourArea(shape[1].astype(np.float32)))
    drawing = Drawing(path=path, picture=image.name, size=None, shapes=polygons, cover=_cover)
    return LabelledImage(image, drawing, _split_of(image, settings))


def _split_of(image: Path, settings: dict[str, Any]) -> str:
    """The first split whose folder, as the YAML file gives it, is the picture's."""
    for name, split in SPLITS.items():
        folders = settings.get(name) or []
        for text in folders if isinstance(folders, list) else [folders]:
            if isinstance(text, str) and text.strip("./") and str(image.parent).endswith("/" + text.strip("./")):
                return split
    return ""


def _cover(points: np.ndarray, size: Size) -> np.ndarray:
    return filled(points * size[::-1], size)
