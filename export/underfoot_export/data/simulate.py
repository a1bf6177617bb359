"""A dataset of simulated frames, in the usual layout."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from underfoot.classes import palette
from underfoot.images.writing import write_labels
from underfoot.sim import SCENES
from underfoot.system.claims import claimed_folder
from underfoot.system.files import check_space, whole_file
from underfoot.system.prefetch import prefetched

from .class_file import write_class_table


def write_simulated(root: Path, scene: str, frames: int) -> None:
    """Write `frames` for training, and a quarter as many for validation, each from a scene of its own."""
    classes = SCENES[scene].classes
    colours = np.zeros((256, 3), np.uint8)
    colours[list(classes)] = palette(list(classes.values()))[: len(classes)]
    total = frames + max(1, frames // 4)
    with claimed_folder(root):
        rendered = prefetched(partial(_render, scene), range(total))
        for number, (png, ids) in enumerate(tqdm(rendered, "Simulating", total, unit=" frames", mininterval=1)):
            split = root / ("train" if number < frames else "valid")
            for folder in ("images", "labels"):
                (split / folder).mkdir(parents=True, exist_ok=True)
            check_space(root)
            with whole_file(split / f"images/{number:04d}.png") as unfinished:
                unfinished.write_bytes(png)
            write_labels(split / f"labels/{number:04d}.png", ids, colours)
        write_class_table(root / "classes.csv", classes)


def _render(scene: str, number: int) -> tuple[bytes, np.ndarray]:
    """A frame as a PNG file, and its ids."""
    frame, ids = SCENES[scene](seed=number + 1).render(0)
    _, png = cv2.imencode(".png", frame)
    return png.tobytes(), ids
