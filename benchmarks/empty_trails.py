"""Trails with no hazard on them, labelled as in the tutorial, and real people and water to try a model on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from underfoot import Labeler
from underfoot.classes import UNKNOWN, labels_with_role
from underfoot.images.reading import list_images, read_frame
from underfoot.sim import Drive

from .scribbles import scribbled

# In YCOR's ids, with one more for a person.
TRAIL = (1, 3)
BUSH = (6, 7)
WATER = 4
OBSTACLE = 5
PERSON = 9
LEGS = 0.4  # of a person's height
Scene = tuple[np.ndarray, np.ndarray]  # a frame, and its ids or a mask of it


def scene_of(image: Path) -> Scene:
    return read_frame(image), np.array(Image.open(image.parents[1] / "labels" / f"{image.stem}.png"))


def simulated_trail() -> list[Scene]:
    return [Drive(seed).render(seconds) for seed in range(4) for seconds in range(9)]


def empty_trail(images: Sequence[Path], count: int) -> list[Scene]:
    """The first frames that show a trail, and no water or obstacle."""
    scenes = []
    for frame, ids in map(scene_of, images):
        if np.isin(ids, TRAIL).mean() > 0.1 and not np.isin(ids, (WATER, OBSTACLE)).any():
            scenes.append((frame, ids))
        if len(scenes) == count:
            break
    return scenes


def write_strokes(root: Path, scenes: Sequence[Scene]) -> Path:
    """A train split, with strokes for trail and bush on 3% of each frame."""
    rng = np.random.default_rng(0)
    merged = np.full(256, UNKNOWN, np.uint8)
    merged[list(TRAIL)] = 0
    merged[list(BUSH)] = 1
    for folder in ("images", "labels"):
        (root / "train" / folder).mkdir(parents=True)
    for number, (frame, ids) in enumerate(scenes):
        cv2.imwrite(str(root / f"train/images/{number:02}.png"), frame)
        Image.fromarray(scribbled(merged[ids], 0.03, rng)).save(root / f"train/labels/{number:02}.png")
    (root / "classes.csv").write_text("id,name,role\n0,trail,drivable\n1,bush,\n")
    return root / "train"


def open_waters(split: Path) -> list[Scene]:
    """Whole pictures with much water, and its mask."""
    masked = ((frame, ids == WATER) for frame, ids in map(scene_of, list_images(split / "images")))
    return [(frame, mask) for frame, mask in masked if mask.mean() > 0.1]


def standing_people(split: Path) -> list[Scene]:
    """The people who stand whole in a picture, each cut out, with a mask."""
    people = []
    for frame, ids in map(scene_of, list_images(split / "images")):
        _, figures, boxes, _ = cv2.connectedComponentsWithStats((ids == PERSON).view(np.uint8))
        for figure, (x, y, width, height, _) in enumerate(boxes[1:], 1):
            if height >= max(40, 1.8 * width) and y + height < len(ids):
                box = np.s_[y : y + height, x : x + width]
                people.append((frame[box], figures[box] == figure))
    return people


def pasted(people: Sequence[Scene], trail: Sequence[Scene]) -> Iterator[Scene]:
    """Each person on the trail, at a fifth to a half of the frame's height, with a mask of the legs."""
    rng = np.random.default_rng(0)
    for number, (pixels, mask) in enumerate(people):
        frame, ids = trail[number % len(trail)]
        height = int(len(ids) * rng.uniform(0.2, 0.5))
        width = height * mask.shape[1] // len(mask)
        spots = np.argwhere(np.isin(ids, TRAIL)[height:, :-width])
        top, left = spots[rng.integers(len(spots))]
        box = np.s_[top : top + height, left : left + width]
        frame = frame.copy()
        legs = np.zeros(ids.shape, bool)
        legs[box] = cv2.resize(mask.view(np.uint8), (width, height))
        frame[legs] = cv2.resize(pixels, (width, height))[legs[box]]
        legs[: top + round((1 - LEGS) * height)] = False
        yield frame, legs


def drivable_share(labeler: Labeler, masked: Sequence[Scene]) -> float:
    """The mean percentage of each mask that the model calls drivable."""
    drivable = labels_with_role(labeler.spec.classes, "drivable")
    shares = [np.isin(labeler(frame).labels[mask], drivable).mean() for frame, mask in masked if mask.any()]
    return 100 * float(np.mean(shares))
