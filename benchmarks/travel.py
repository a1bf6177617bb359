"""The default models on ground that they never saw: the hazards that they miss, and their needless stops."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from underfoot import Labeler
from underfoot.classes import labels_with_role
from underfoot.images.reading import list_images, read_frame
from underfoot.model.intake import Intake
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.opening import open_dataset
from underfoot_export.scoring.stops import would_stop
from underfoot_export.scoring.tally import Tally
from underfoot_tools.reports.tables import Table

from .barriers import left_free
from .common import Label, Setup, labels_of

MODELS = ("offroad", "offroad-mono")
PEERS = ("lraspp256-world",)
PERSON_ID = 9  # in the masks of elsewhere/, whose other ids are the default models' labels plus one
SCORES = {
    "miou": "mIoU",
    "water_as_drivable": "Water called drivable",
    "obstacle_as_drivable": "Obstacles called drivable",
    "feet_as_drivable": "People's feet called drivable",
    "ground_as_blocked": "Ground called blocked",
    "bare_road": "Needless stops on a bare road",
}
PICTURES = (
    *("ycor/valid/images", "elsewhere/idd/images", "elsewhere/stanford/images", "elsewhere/bare-road"),
    *("hit-uav/valid/images", "thermal-drive", "naip-nir/valid/images"),
)


def run(setup: Setup) -> Iterator[Table]:
    folder = setup.folder("elsewhere")
    assert folder is not None
    models = {name: Labeler(name) for name in MODELS}
    classes = models["offroad"].spec.classes
    drivable = labels_with_role(classes, "drivable")
    runners = {name: labels_of(labeler) for name, labeler in models.items()}
    runners |= setup.rivals(PEERS, classes=[entry.name for entry in classes])
    datasets = [open_dataset(folder / name, ["valid"]) for name in ("stanford", "idd")]
    road = [read_frame(path) for path in list_images(folder / "bare-road")]
    columns = []
    for name, label in runners.items():
        stops = [
            would_stop(label(frame), drivable, unfamiliar=name in models and models[name](frame).unfamiliar)
            for frame in road
        ]
        columns.append(_scores(label, datasets) | {"bare_road": 100 * float(np.mean(stops))})
    rows = [[title, *(column[key] for column in columns)] for key, title in SCORES.items()]
    yield Table("On Stanford Background and IDD Lite, %", ["", *runners], rows)

    found = [dict(left_free(labeler, setup.frames())) for labeler in models.values()]
    rows = [[title, *(column[title] for column in found)] for title in found[0]]
    yield Table("Frames left free past a plain grey barrier 2 to 4 m ahead, %", ["", *models], rows)
    yield Table("Frames called unfamiliar, %", ["", "Frames", *models], list(_unfamiliar(setup, models)))


def _scores(label: Label, datasets: list[Dataset]) -> dict[str, float]:
    table = datasets[0].table
    merged = np.append(table.index[1:], np.uint8(255))  # from a label to its id's class
    merged[PERSON_ID - 1 :] = 255
    tally = Tally(table.classes)
    feet = []
    for dataset in datasets:
        for sample in dataset.samples:
            frame, truth = dataset.read(sample)
            labels = merged[label(frame)]
            tally.add(truth, labels)
            feet += _feet_called_drivable(sample.label.path, np.isin(labels, tally.drivable))
    return tally.scores() | {"feet_as_drivable": 100 * float(np.mean(feet))}


def _feet_called_drivable(mask: Path, drivable: np.ndarray) -> list[bool]:
    """For each person a tenth of the frame tall or more, whether most of their lowest quarter is drivable."""
    people = np.array(Image.open(mask)) == PERSON_ID
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(people.view(np.uint8))
    answers = []
    for number, (_, top, _, height, _) in enumerate(boxes[1:], 1):
        if 10 * height >= len(people):
            feet = numbers == number
            feet[: top + height * 3 // 4] = False
            answers.append(bool(drivable[feet].mean() > 0.5))
    return answers


def _unfamiliar(setup: Setup, models: dict[str, Labeler]) -> Iterator[list[object]]:
    for name in PICTURES:
        if folder := setup.folder(name):
            frames = [_as_colour(read_frame(path)) for path in list_images(folder)]
            shares = [np.mean([labeler(frame).unfamiliar for frame in frames]) for labeler in models.values()]
            yield [name.removesuffix("/images"), len(frames), *(100 * share for share in shares)]


def _as_colour(frame: np.ndarray) -> np.ndarray:
    """As a video stream would carry it, so that no model can refuse it by its form."""
    if frame.dtype == np.uint16:
        frame = Intake("thermal")(frame)
    return frame if frame.shape[2:] == (3,) else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)
