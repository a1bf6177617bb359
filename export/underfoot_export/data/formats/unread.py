"""Known formats that are not read, so that a message can name them."""

import re
from pathlib import Path

from underfoot import UnderfootError

from .base import start_of

# By a file's path, and by what its first bytes hold.
_MARKS = (
    ("Cityscapes' layout", r"gtFine|gtCoarse", ""),
    ("KITTI's layout", r"semantic_rgb/|(^|/)image_2/", ""),
    ("COCO's panoptic format", r"panoptic.*\.json$", ""),
    ("Datumaro's own format", r"\.json$", r'"dm_format_version"'),
    ("Label Studio's JSON", r"\.json$", r'"(polygon|brush|rectangle)labels"'),
    ("Supervisely's format", r"\.json$", r'"(geometryType|classTitle)"'),
    ("VIA's JSON", r"\.json$", r'"shape_attributes"'),
    ("V7 Darwin's JSON", r"\.json$", r'"schema_ref"'),
    ("CreateML's boxes", r"\.json$", r'(?s)"annotations".*"coordinates"'),
    ("Labelbox's export", r"\.ndjson$", ""),
    ("TensorFlow's records", r"\.tfrecords?$", ""),
    ("LabelMe's XML with masks", r"\.xml$", r"<segm>"),
    ("Pascal VOC's boxes", r"\.xml$", r"<bndbox>"),
    ("YOLO's labels without the data.yaml that names their classes", r"(^|/)labels/.*\.txt$", r"\A\d+( [\d.]+){4}"),
)


def refuse_unread(folder: Path, files: list[Path]) -> None:
    """Raise if the files are of such a format."""
    for name, in_path, in_content in _MARKS:
        for path in files:
            if re.search(in_path, path.relative_to(folder).as_posix()) and re.search(in_content, start_of(path)):
                raise UnderfootError(
                    f"{path}: expected a format that underfoot reads, found {name}; "
                    "export outlines as COCO JSON or YOLO segmentation, or masks as Pascal VOC"
                )
