"""`aerial-thermal` on real frames: the people that it misses, its sites, what it calls unfamiliar, and its time."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from recipes.aerial_thermal import BOXED, Box, read_boxes
from underfoot import Labeler
from underfoot.camera.mounting import Mounting
from underfoot.config.settings import Settings
from underfoot.images.reading import list_images, read_frame
from underfoot.model.shipped import AERIAL_MODEL
from underfoot.products.aerial import aerial_for
from underfoot.products.base import Observation, Rig
from underfoot.products.survey import Site, Survey
from underfoot.vehicle.state import Pose
from underfoot_tools.reports.tables import Table

from .common import TIMED_FRAMES, Setup, race, to_grey

WIDE_SITE = 40  # pixels of radius
PEER = "lraspp256-nir"


def run(setup: Setup) -> Iterator[Table]:
    root = setup.folder("hit-uav")
    assert root
    labeler = Labeler(AERIAL_MODEL)
    paths = list_images(root / "valid/images")
    yield safety_table(labeler, paths, read_boxes(root / "valid/boxes.csv"))
    frames = [read_frame(path) for path in paths]
    yield _unfamiliar_table(labeler, frames, setup)
    yield _time_table(labeler, frames[:: 1 + len(frames) // TIMED_FRAMES], setup)


def safety_table(labeler: Labeler, paths: Sequence[Path], boxes: dict[str, list[Box]]) -> Table:
    moving = [labeler.classes.index(name) for name in ("person", "vehicle")]
    survey = _surveyor(labeler)
    missed: list[bool] = []
    false_pixels = pixels_outside = touching = wide = 0
    for path in paths:
        frame = read_frame(path)
        called = np.isin(labeler(frame).labels, moving)
        outside = np.ones_like(called)
        for name, x, y, width, height in boxes[path.name]:
            outside[y : y + height, x : x + width] = False
            if name == "person":
                missed.append(not called[y + height // 2, x + width // 2])
        false_pixels += int(called[outside].sum())
        pixels_outside += int(outside.sum())
        if sites := survey(frame).sites:
            touching += any(_touches(sites[0], box) for box in boxes[path.name] if box[0] in BOXED)
            wide += sites[0].radius >= WIDE_SITE
    rows = [
        [f"People missed, of {len(missed)}, %", 100 * np.mean(missed)],
        ["Pixels outside all boxes called person or vehicle, %", 100 * false_pixels / pixels_outside],
        [f"Frames whose best site touches a box, of {len(paths)}", touching],
        [f"Frames with a site of {WIDE_SITE} pixels' radius, %", 100 * wide / len(paths)],
    ]
    return Table("People, vehicles and sites", ["", labeler.model.name], rows)


def _surveyor(labeler: Labeler) -> Callable[[np.ndarray], Survey]:
    """From a still to its sites, with every default. An unfamiliar one has none."""
    aerial = aerial_for(Rig(settings=Settings(), mounting=Mounting(), classes=labeler.spec.classes, stills=True))
    assert aerial

    def survey(frame: np.ndarray) -> Survey:
        result = labeler(frame)
        usable = not result.unfamiliar
        return aerial(Observation(result=result, pixels=frame, usable=usable, captured=0, pose=Pose(), earlier={}))

    return survey


def _touches(site: Site, box: Box) -> bool:
    _, x, y, width, height = box
    nearest = np.clip((site.x, site.y), (x, y), (x + width, y + height))
    return bool(np.hypot(*(nearest - (site.x, site.y))) <= site.radius)


def _unfamiliar_table(labeler: Labeler, own: list[np.ndarray], setup: Setup) -> Table:
    sets = {"hit-uav/valid": own, "The same, black-hot": [255 - frame for frame in own]}
    if folder := setup.folder("thermal-drive"):
        sets["thermal-drive"] = [read_frame(path) for path in list_images(folder)]
    if folder := setup.folder("ycor"):
        sets["ycor/valid, in grey"] = [to_grey(read_frame(path)) for path in list_images(folder / "valid/images")]
    if folder := setup.folder("naip-nir"):
        sets["naip-nir/valid"] = [read_frame(path) for path in list_images(folder / "valid/images")]
    rows = [[name, 100 * np.mean([labeler(frame).unfamiliar for frame in frames])] for name, frames in sets.items()]
    return Table("Unfamiliar frames", ["Frames", "%"], rows)


def _time_table(labeler: Labeler, frames: list[np.ndarray], setup: Setup) -> Table:
    survey = _surveyor(labeler)
    runners: dict[str, Callable[[int], object]] = {
        "640x512, labels": lambda number: labeler(frames[number]),
        "640x512, labels and sites": lambda number: survey(frames[number]),
    }
    tiles = [cv2.resize(frame, (256, 256), interpolation=cv2.INTER_AREA) for frame in frames]
    for name, rival in (setup.rivals([PEER]) | setup.rivals_on_openvino([PEER])).items():
        runners[f"256x256, {name}"] = lambda number, rival=rival: rival(tiles[number])  # type: ignore[misc]
    times = race(list(runners.values()), range(len(frames)))
    return Table("Time on one thread", ["", "ms"], [list(row) for row in zip(runners, times, strict=True)], decimals=2)
