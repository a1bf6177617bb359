"""Pascal VOC's XML, a file for each picture, to which some tools add polygons."""

from pathlib import Path
from xml.etree.ElementTree import Element

from underfoot import UnderfootError
from underfoot_export.data.class_table import Declared

from .base import Found, LabelledImage, Pictures, missing_picture
from .labelme import cover
from .shapes import Drawing, as_points


def add_voc(found: Found, path: Path, root: Element, *, pictures: Pictures) -> None:
    shapes = []
    for thing in root.iterfind("object"):
        if (polygon := thing.find("polygon")) is None:
            found.boxes += 1
        elif polygon.find("pt") is None:  # x1, y1, x2 and so on, counting from 1
            shapes.append((thing.findtext("name", "").strip(), {"points": as_points([n.text for n in polygon]) - 1}))
        else:  # as the first LabelMe wrote it
            points = [(point.findtext("x"), point.findtext("y")) for point in polygon.iterfind("pt")]
            shapes.append((thing.findtext("name", "").strip(), {"points": points}))
    if not shapes:
        return
    name = root.findtext("filename") or path.stem
    image = pictures.find(f"{path.parent.name}/{path.stem}", path.parent) or pictures.find(name, path.parent)
    if image is None:
        raise UnderfootError(missing_picture(path, name))
    found.declared += [Declared(label) for label, _ in shapes]
    drawing = Drawing(path=path, picture=image.name, size=None, shapes=shapes, cover=cover)
    found.samples.append(LabelledImage(image, drawing))
