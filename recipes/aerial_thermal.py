"""The two datasets of `aerial-thermal`: HIT-UAV's frames with labels for every pixel, and simulated descents.

HIT-UAV has only boxes. A model drew the rectangles of terrain in aerial-terrain.csv, and a teacher spreads them.
"""

import csv
import shutil
from collections import defaultdict
from pathlib import Path

import click
import cv2
import numpy as np
import torch
from tqdm import tqdm, trange

from underfoot.classes import UNKNOWN, TerrainClass, palette
from underfoot.images.reading import list_images, read_frame
from underfoot.images.writing import write_labels
from underfoot.model.intake import Intake
from underfoot.sim import landscape
from underfoot_export.data.class_file import write_class_table
from underfoot_export.training.teacher.backbone import Backbone
from underfoot_export.training.teacher.filling import labels_from
from underfoot_export.training.teacher.head import fitted_head
from underfoot_export.training.teacher.outliner import NO_OUTLINES

TEACHER = "facebook/dinov2-with-registers-base"
CLASSES = landscape.CLASSES | {6: TerrainClass("vehicle", "#ffa014")}
LABELS = {entry.name: label for label, entry in CLASSES.items()}
BOXED = {"person": "person", "car": "vehicle", "bicycle": "vehicle", "othervehicle": "vehicle"}
LEAST_SIDE = 22  # pixels; a smaller person would count for too few of the model's cells
FIRST_SEED = 1001  # benchmarks fly over lower ones
LANDS = 100
FRAMES_OF_A_LAND = 12
Box = tuple[str, int, int, int, int]  # its class, x, y, width and height


@click.command()
@click.argument("hit_uav", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("folder", type=click.Path(path_type=Path))
def main(hit_uav: Path, folder: Path) -> None:
    """Write FOLDER/real from HIT_UAV's images/ and boxes.csv, and FOLDER/simulated."""
    for name in ("real", "simulated"):
        for part in ("images", "labels"):
            (folder / name / "train" / part).mkdir(parents=True)
        write_class_table(folder / name / "classes.csv", CLASSES)
    _write_simulated(folder / "simulated/train")
    _write_real(hit_uav, folder / "real/train")


def _write_real(hit_uav: Path, split: Path) -> None:
    backbone = Backbone(TEACHER)
    head = _terrain_head(backbone, hit_uav / "images")
    boxes = read_boxes(hit_uav / "boxes.csv")
    for path in tqdm(list_images(hit_uav / "images"), "Labelling", unit=" frames", mininterval=1):
        frame = _levels(path)
        with torch.no_grad():
            opinions = head(torch.from_numpy(backbone.tokens(frame, fine=False)).float()).softmax(2)
        labels = labels_from(opinions.permute(2, 0, 1).numpy(), frame, NO_OUTLINES)
        _draw_boxes(labels, boxes[path.name])
        shutil.copyfile(path, split / "images" / path.name)
        write_labels(split / f"labels/{path.stem}.png", labels, palette(list(CLASSES.values())))


def _terrain_head(backbone: Backbone, pictures: Path) -> torch.nn.Module:
    tokens = []
    truths = []
    for name, rectangles in read_boxes(Path(__file__).with_name("aerial-terrain.csv")).items():
        frame = _levels(pictures / name)
        labels = np.full(frame.shape, UNKNOWN, np.uint8)
        for terrain, x, y, width, height in rectangles:
            labels[y : y + height, x : x + width] = LABELS[terrain]
        grid = backbone.tokens(frame, fine=False)
        of_tokens = cv2.resize(labels, grid.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        tokens.append(grid[of_tokens != UNKNOWN])
        truths.append(of_tokens[of_tokens != UNKNOWN])
    torch.manual_seed(0)
    return fitted_head(*(torch.from_numpy(np.concatenate(part)) for part in (tokens, truths)), classes=len(CLASSES))


def _levels(path: Path) -> np.ndarray:
    return Intake("thermal")(read_frame(path))[..., 0]


def read_boxes(path: Path) -> dict[str, list[Box]]:
    """By their pictures' names."""
    boxes = defaultdict(list)
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            x, y, width, height = (int(row[key]) for key in ("x", "y", "width", "height"))
            boxes[row["picture"]].append((row["class"], x, y, width, height))
    return boxes


def _draw_boxes(labels: np.ndarray, boxes: list[Box]) -> None:
    """The ellipse within a box is the thing. Its corners may be either that or the ground."""
    for _, x, y, width, height in boxes:
        labels[y : y + height, x : x + width] = UNKNOWN
    for name, x, y, width, height in sorted(boxes, key=lambda box: box[0] == "person"):
        if name in BOXED:
            ellipse = (x + width / 2, y + height / 2), (max(width, LEAST_SIDE), max(height, LEAST_SIDE)), 0
            cv2.ellipse(labels, ellipse, [LABELS[BOXED[name]]], cv2.FILLED)


def _write_simulated(split: Path) -> None:
    """These show water, and the last metres of a descent. The real frames have neither."""
    for seed in trange(FIRST_SEED, FIRST_SEED + LANDS, desc="Simulating", unit=" lands", mininterval=1):
        land = landscape.Landscape(seed)
        rng = np.random.default_rng(seed)
        for number in range(FRAMES_OF_A_LAND):
            viewpoint = _any_viewpoint(land, rng)
            spots = (viewpoint.x, viewpoint.y) + rng.uniform(-0.4, 0.4, (12, 2)) * (viewpoint.height + 1)
            count = rng.integers(2 + min(int(viewpoint.height / 4), 10))
            # On a warm road or roof a person would not show, and would teach false alarms.
            walkers = [(x, y) for x, y in spots[:count] if land.room_at(x, y) > 1]
            frame, labels = land.render(viewpoint, walkers)
            people = (labels == landscape.PERSON).view(np.uint8)
            labels[cv2.dilate(people, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))) > 0] = landscape.PERSON
            cv2.imwrite(str(split / f"images/{seed}-{number}.png"), frame)
            write_labels(split / f"labels/{seed}-{number}.png", labels, palette(list(CLASSES.values())))


def _any_viewpoint(land: landscape.Landscape, rng: np.random.Generator) -> landscape.Viewpoint:
    height = rng.uniform(15, 75) if rng.random() < 0.55 else np.exp(rng.uniform(np.log(0.2), np.log(15)))
    x, y = rng.uniform(0, 1000, 2)
    is_landing = height < 15 or rng.random() < 0.5
    while is_landing and land.label_at(x, y) != landscape.OPEN_GROUND:
        x, y = rng.uniform(0, 1000, 2)
    pitch, roll = rng.uniform(-18, 18, 2)
    return landscape.Viewpoint(x=x, y=y, height=height, heading_deg=rng.uniform(0, 360), pitch_deg=pitch, roll_deg=roll)


if __name__ == "__main__":
    main()
