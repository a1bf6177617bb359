"""The folder of strokes. It is a LabelMe dataset with a classes.csv, and each change is in it at once."""

import json
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from underfoot import UnderfootError
from underfoot.classes import MAX_CLASSES, TerrainClass, find_label
from underfoot.frames import checked
from underfoot.images.labelme import RAW, Shape, write_for_labelling
from underfoot.images.reading import is_image, read_frame
from underfoot.system.files import check_space, whole_file
from underfoot_export.data.class_file import read_class_table, write_class_table
from underfoot_export.data.class_table import ClassTable, is_class_name, means_unlabelled, no_ids
from underfoot_export.data.colours import unused_colour
from underfoot_export.data.formats.labelme import cover
from underfoot_export.data.formats.shapes import Drawing

MOST_SHAPES = 1000  # on one frame


class Workbook:
    def __init__(self, folder: Path, first_classes: Sequence[TerrainClass]) -> None:
        """`first_classes` are for a folder that has no table yet."""
        self.folder = folder
        self._table_path = folder / "classes.csv"
        self._documents = {
            path.relative_to(folder).as_posix().removesuffix(".json"): _read_document(path)
            for path in sorted(folder.rglob("*.json"))
        }
        self._refuse_other_pictures()
        has_table = self._table_path.exists()
        self.classes = read_class_table(self._table_path).classes if has_table else self._with_drawn(first_classes)

    @property
    def names(self) -> list[str]:
        """Of the frames that are in the folder."""
        return list(self._documents)

    def shapes(self, name: str) -> list[Shape]:
        shapes: list[Shape] = self._documents.get(name, {}).get("shapes", [])
        return shapes

    def pixels(self, name: str) -> np.ndarray:
        picture = self._picture(name)
        counts = picture.parent / RAW / picture.name
        return checked(read_frame(counts if counts.exists() else picture))

    def labels(self, name: str, shapes: Sequence[Shape], size: tuple[int, int]) -> np.ndarray:
        """The shapes, drawn as training draws them. It refuses any that training would."""
        if len(shapes) > MOST_SHAPES:
            raise UnderfootError(f"{name}: a frame takes at most {MOST_SHAPES:,} strokes; erase some")
        named = [(str(shape.get("label", "")).strip(), shape) for shape in shapes]
        drawing = Drawing(path=self._path(name), picture=name, size=size, shapes=named, cover=cover)
        return drawing.draw(ClassTable(self._table_path, self.classes, no_ids()), size)

    def put_shapes(self, name: str, shapes: list[Shape], pixels: np.ndarray) -> None:
        if not self._table_path.exists():
            self._write_table(self.classes)
        if name not in self._documents:
            write_for_labelling(self._path(name).with_suffix(".png"), pixels, span=None, shapes=[])
            self._documents[name] = _read_document(self._path(name))
        self._write_shapes(name, shapes)

    def put_class(self, old_name: str | None, entry: TerrainClass) -> None:
        """Add a class, or change the one of that name."""
        old = None if old_name is None else find_label(old_name, self.classes)
        twin = find_label(entry.name, self.classes)
        if not is_class_name(entry.name) or entry.name != entry.name.strip() or means_unlabelled(entry.name):
            raise UnderfootError(f"A class cannot be called {entry.name[:40]!r}.")
        if twin not in (None, old):
            raise UnderfootError(f"There is already a class called {entry.name}.")
        if twin is None and len(self.classes) >= MAX_CLASSES:
            raise UnderfootError(f"A model has at most {MAX_CLASSES} classes.")
        if old is None:
            self._write_table((*self.classes, entry))
            return
        changed = (*self.classes[:old], entry, *self.classes[old + 1 :])
        if twin is None:
            self._write_table((*self.classes, entry))  # both names, so that a rename that is cut short loses nothing
            self._rename(old, entry.name)
        self._write_table(changed)

    def _refuse_other_pictures(self) -> None:
        """They would be overwritten, or be masks whose ids a new table would change."""
        own = {self._picture(name) for name in self.names}
        for path in self.folder.rglob("*"):
            if path.is_file() and path not in own and path.parent.name != RAW and is_image(path):
                raise UnderfootError(f"{path} has no LabelMe file; move it away, or keep the strokes in another folder")

    def _with_drawn(self, classes: Sequence[TerrainClass]) -> tuple[TerrainClass, ...]:
        """These classes, and then any others that were drawn in LabelMe."""
        found = list(classes)
        for name in sorted({shape["label"].strip() for frame in self.names for shape in self.shapes(frame)}):
            if find_label(name, found) is None and is_class_name(name) and not means_unlabelled(name):
                found.append(TerrainClass(name, unused_colour(found)))
        return tuple(found)

    def _picture(self, name: str) -> Path:
        return self._path(name).with_name(PureWindowsPath(self._documents[name]["imagePath"]).name)

    def _rename(self, label: int, new_name: str) -> None:
        def renamed(shape: Shape) -> Shape:
            return shape | {"label": new_name} if find_label(shape["label"].strip(), self.classes) == label else shape

        for name in self.names:
            shapes = [renamed(shape) for shape in self.shapes(name)]
            if shapes != self.shapes(name):
                self._write_shapes(name, shapes)

    def _write_table(self, classes: tuple[TerrainClass, ...]) -> None:
        with whole_file(self._table_path) as partial:
            write_class_table(partial, dict(enumerate(classes, 1)))
        self.classes = classes

    def _write_shapes(self, name: str, shapes: list[Shape]) -> None:
        document = self._documents[name] | {"shapes": shapes}
        check_space(self.folder)
        with whole_file(self._path(name)) as partial:
            partial.write_text(json.dumps(document), encoding="utf-8")
        self._documents[name] = document

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.json"


def _read_document(path: Path) -> dict[str, Any]:
    try:
        document: dict[str, Any] = json.loads(path.read_bytes())
        texts = [document["imagePath"], *(shape["label"] for shape in document["shapes"])]
        if all(isinstance(text, str) and text for text in texts):
            return document
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    raise UnderfootError(f"{path}: expected a LabelMe file; move it away, or keep the strokes in another folder")
