"""Datasets as the real Datumaro and supervision export them."""

import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from underfoot import UnderfootError
from underfoot_export.data.opening import open_dataset

ROOT = Path(__file__).parents[2]
PYTHON = ROOT / ".venv/exporters/bin/python"
LABELS = np.full((2, 96, 128), 255, np.uint8)
LABELS[:, :20] = 2
cv2.fillConvexPoly(LABELS[0], np.int32([(0, 95), (30, 40), (80, 95)]), 0)
LABELS[0, 30:60, 90:120] = LABELS[1, 40:50, 5:30] = 1
LABELS[1, 70:, 20:] = 0

pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="needs tests/install-clients")


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    np.save(folder / "labels.npy", LABELS)
    for number, labels in enumerate(LABELS):
        cv2.imwrite(str(folder / f"{number}.png"), cv2.applyColorMap(40 * labels, cv2.COLORMAP_JET))
    subprocess.run([PYTHON, ROOT / "tests/support/export_with_tools.py", folder], check=True)
    return folder


def labels_in(path, split):
    dataset = open_dataset(path, [split])
    assert dataset.table.names == ["grass", "obstacle", "sky"]
    ((_, labels),) = map(dataset.read, dataset.samples)
    return labels


@pytest.mark.parametrize("form", ["camvid", "coco", "cvat", "voc", "voc_segmentation"])
def test_datumaros_exports_give_their_labels_and_splits(exports, form):
    loaded = [labels_in(exports / f"datumaro-{form}", split) for split in ("train", "valid")]
    np.testing.assert_array_equal(loaded, LABELS)


@pytest.mark.parametrize("form", ["coco", "labelme", "pascal_voc", "yolo"])
def test_supervisions_exports_give_their_labels(exports, form):
    # Its polygons run through the middle of the outermost pixels, which COCO's and YOLO's rule then half leaves out.
    around = np.ones((3, 3) if form in ("coco", "yolo") else (1, 1))
    inside = cv2.erode(LABELS[0], around, borderValue=0) == cv2.dilate(LABELS[0], around, borderValue=255)
    assert (labels_in(exports / f"supervision-{form}", "train") == LABELS[0])[inside].mean() > 0.998


@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("datumaro-cityscapes", "Cityscapes"),
        ("datumaro-coco_panoptic", "panoptic"),
        ("datumaro-datumaro", "Datumaro's own"),
        ("datumaro-kitti_segmentation", "KITTI"),
        ("datumaro-label_me", "LabelMe's XML"),
        ("supervision-createml", "CreateML"),
    ],
)
def test_their_other_formats_are_named(exports, form, name):
    with pytest.raises(UnderfootError, match=f"found [^;]*{name}.*export outlines as COCO"):
        open_dataset(exports / form, ["train"])
