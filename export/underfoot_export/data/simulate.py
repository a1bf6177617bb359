"""A dataset of simulated frames, in the usual layout."""

from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from underfoot.classes import palette
from underfoot.images.writing import write_labels
from underfoot.sim import SCENES
from underfoot.system.claims import claimed_folder
from underfoot.system.files import check_space, whole_file

from .class_table import write_class_table


def write_simulated(root: Path, scene: str, frames: int) -> None:
    """`frames` for training, and a quarter as many for validation, each from a scene of its own."""
    with claimed_folder(root):
        _write(root, scene, frames)


def _write(root: Path, scene: str, frames: int) -> None:
    classes = SCENES[scene].classes
    colours = np.zeros((256, 3), np.uint8)
    colours[list(classes)] = palette(list(classes.values()))[: len(classes)]
    splits = ["train"] * frames + ["valid"] * max(1, frames // 4)
    for number, split in enumerate(tqdm(splits, "Simulating", unit=" frames", mininterval=1)):
        images, labels = root / split / "images", root / split / "labels"
        for folder in (images, labels):
            folder.mkdir(parents=True, exist_ok=True)
        check_space(root)
        frame, ids = SCENES[scene](seed=number + 1).render(0)
        with whole_file(images / f"{number:04d}.png") as partial:
            partial.write_bytes(cv2.imencode(".png", frame)[1].tobytes())
        write_labels(labels / f"{number:04d}.png", ids, colours)
    write_class_table(root / "classes.csv", classes)
