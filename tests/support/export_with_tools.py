"""Writes the label maps in one .npy file with Datumaro and supervision. It runs in their own environment."""

import sys
from pathlib import Path

import cv2
import datumaro
import numpy as np
import supervision

NAMES = ["grass", "obstacle", "sky"]
DATUMARO = "camvid cityscapes coco coco_panoptic cvat datumaro kitti_segmentation label_me voc voc_segmentation"

folder = Path(sys.argv[1])
masks = [np.array([labels == label for label in range(len(NAMES))]) for labels in np.load(folder / "labels.npy")]
pictures = [str(folder / f"{number}.png") for number in range(len(masks))]

items = [
    datumaro.DatasetItem(
        str(number),
        subset="val" if number else "train",
        media=datumaro.Image.from_numpy(cv2.imread(pictures[number]), ext=".png"),
        annotations=[datumaro.Mask(mask, label=label, id=label + 1) for label, mask in enumerate(masks[number])],
    )
    for number in range(len(masks))
]
for form in DATUMARO.split():
    options = {"label_map": "source"} if form.startswith(("camvid", "city", "kitti", "voc")) else {}
    dataset = datumaro.Dataset.from_iterable(items, categories=NAMES)
    dataset.export(str(folder / f"datumaro-{form}"), form, save_media=True, **options)

found = supervision.Detections(supervision.mask_to_xyxy(masks[0]), masks[0], class_id=np.arange(len(NAMES)))
source = supervision.DetectionDataset(NAMES, pictures[:1], {pictures[0]: found})
for form, names in {
    "coco": ["annotations.json"],
    "createml": ["annotations.json"],
    "labelme": ["annotations"],
    "pascal_voc": ["annotations"],
    "yolo": ["labels", "data.yaml"],
}.items():
    getattr(source, f"as_{form}")(*(str(folder / f"supervision-{form}" / name) for name in ("images", *names)))
