"""The commands that users wait for, timed from start to exit, on few frames and on many."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2

from underfoot.sim import Drive
from underfoot_export.data.class_file import write_class_table
from underfoot_tools.reports.tables import Table

from .common import Setup
from .stopwatch import cost_of

COMMAND = [sys.executable, "-m", "underfoot_tools"]
FEW = 20
MANY = 400
SCENES = 10
STEPS = 100  # of adapting, which takes 520 or more unless it is told otherwise


def run(setup: Setup) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for words in _commands(_dataset(work / "warm-up", 5), steps=2).values():  # compiles the kernels
            cost_of([*COMMAND, *words])
        rows = [[" ".join(words), None, *cost_of([*COMMAND, *words])] for words in (["--help"], ["train", "--help"])]
        for frames in (FEW, MANY):
            for title, words in _commands(_dataset(work / str(frames), frames), steps=STEPS).items():
                rows.append([title, frames, *cost_of([*COMMAND, *words])])
    header = ["Command", "Frames", "Seconds", "CPU seconds", "Peak MB"]
    yield Table("Commands on simulated 640x480 JPEG frames, with the kernels compiled", header, rows, decimals=2)


def _commands(split: Path, steps: int) -> dict[str, list[str]]:
    images = str(split / "images")
    out = split.parent
    adapting = ["--from", "offroad", "--steps", str(steps)]
    return {
        "pick -n 10": ["pick", images, "-n", "10", "-o", str(out / "picked")],
        "evaluate offroad": ["evaluate", "offroad", str(split)],
        "label": ["label", images, "--out", str(out / "labelled")],
        "train " + " ".join(adapting): ["train", str(split), *adapting, "-o", str(out / "model.onnx")],
    }


def _dataset(root: Path, frames: int) -> Path:
    """A train split of a few simulated drives."""
    split = root / "train"
    for folder in ("images", "labels"):
        (split / folder).mkdir(parents=True)
    write_class_table(root / "classes.csv", Drive.classes)
    drives = [Drive(seed) for seed in range(min(SCENES, frames))]
    for number in range(frames):
        frame, ids = drives[number * len(drives) // frames].render(number / 10)
        cv2.imwrite(str(split / f"images/{number:04d}.jpg"), frame)
        cv2.imwrite(str(split / f"labels/{number:04d}.png"), ids)
    return split
