"""What the default models lose to a worse picture, a lower quality step or smoothing, and what they miss."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

from underfoot import Labeler, Loop
from underfoot.classes import UNKNOWN
from underfoot.images.reading import list_images, read_frame
from underfoot.loop.budget import QUALITIES
from underfoot.model.intake import Intake
from underfoot.sources.memory import Frames
from underfoot_export.data.dataset import Dataset
from underfoot_export.scoring.tally import evaluate
from underfoot_tools.reports.tables import Table

from .common import Label, Setup, labels_of, race, scores_of

Pair = tuple[np.ndarray, np.ndarray]
OBSTACLE_AREAS = (0, 1000, 10_000, 10**9)  # pixels of a 1024x544 frame


def _scaled(frame: np.ndarray, gain: float | tuple[float, ...], noise: float = 0) -> np.ndarray:
    grain = (
        np.random.default_rng(int(frame[::9, ::9].sum())).standard_normal(frame.shape, np.float32) * noise
        if noise
        else 0
    )
    return np.clip(frame * np.array(gain, np.float32) + grain + 0.5, 0, 255).astype(np.uint8)


def _rolled(frame: np.ndarray, truth: np.ndarray) -> Pair:
    size = truth.shape[::-1]
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 10, 1)
    return cv2.warpAffine(frame, turn, size, borderMode=cv2.BORDER_REFLECT), cv2.warpAffine(
        truth, turn, size, flags=cv2.INTER_NEAREST, borderValue=[UNKNOWN]
    )


def _cropped(frame: np.ndarray, truth: np.ndarray) -> Pair:
    side = (truth.shape[1] - len(truth) * 4 // 3) // 2
    return frame[:, side:-side], truth[:, side:-side]


CHANGES: dict[str, Callable[[np.ndarray, np.ndarray], Pair]] = {
    "resized to 640x480": lambda f, t: (
        cv2.resize(f, (640, 480), interpolation=cv2.INTER_AREA),
        cv2.resize(t, (640, 480), interpolation=cv2.INTER_NEAREST_EXACT),
    ),
    "half exposure": lambda f, t: (_scaled(f, 0.5), t),
    "double exposure": lambda f, t: (_scaled(f, 2), t),
    "15% warm cast": lambda f, t: (_scaled(f, (0.85, 1, 1.15)), t),
    "15% cool cast": lambda f, t: (_scaled(f, (1.15, 1, 0.85)), t),
    "noise of 8 levels": lambda f, t: (_scaled(f, 1, 8), t),
    "9 pixels of motion blur": lambda f, t: (cv2.blur(f, (9, 1)), t),
    "JPEG quality 30": lambda f, t: (
        np.asarray(cv2.imdecode(cv2.imencode(".jpg", f, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], 1)),
        t,
    ),
    "4:3 crop": _cropped,
    "10 degree roll": _rolled,
}


def run(setup: Setup) -> Iterator[Table]:
    if not (dataset := setup.dataset("ycor")):
        return
    frames, models = list(dataset.frames("Reading")), {name: Labeler(name) for name in ("offroad", "offroad-mono")}
    rivals = {"offroad": labels_of(models["offroad"])} | (
        {"lraspp256": peer} if (peer := setup.peer("lraspp256")) else {}
    )
    clean = {name: scores_of(label, dataset, frames)["miou"] for name, label in rivals.items()}
    rows = []
    for what, change in CHANGES.items():
        changed = [change(*pair) for pair in frames]
        rows.append(
            [what, *(scores_of(label, dataset, changed)["miou"] - clean[name] for name, label in rivals.items())]
        )
    yield Table("Change in mIoU", ["Picture", *rivals], rows)
    yield Table("Called drivable, %", ["True class", *models], _missed(models, dataset, frames))
    yield Table(
        "Confidence and familiarity",
        ["Model", "Calibration error", "AUROC", "Unfamiliar, %"],
        [
            [
                name,
                (tally := evaluate(labeler, dataset)).calibration_error(),
                tally.confidence_auroc(),
                100 * tally.unfamiliar_frames / tally.frames,
            ]
            for name, labeler in models.items()
        ],
        3,
    )
    yield Table(
        "Other scenes that offroad-mono calls unfamiliar",
        ["Frames", "Count", "%"],
        list(_strangers(setup, models["offroad-mono"])),
    )
    yield Table(
        "Each step of the budget, at 640x480",
        ["Model, quality", "ms", "mIoU", "Obstacle as drivable, %"],
        list(_steps(setup)),
        2,
    )
    yield Table("Smoothing", ["", "Off", "On"], list(_smoothing(setup)), 2)


def _missed(models: dict[str, Labeler], dataset: Dataset, frames: list[Pair]) -> list[list[object]]:
    names = dataset.table.names
    drivable = np.isin(np.arange(256), [k for k, entry in enumerate(dataset.table.classes) if entry.role == "drivable"])
    groups = [
        "puddle",
        "low_vegetation",
        "high_vegetation",
        "obstacle under 1,000 pixels",
        "obstacle of 1,000 to 10,000",
        "obstacle over 10,000",
    ]
    counts = np.zeros((len(models), len(groups), 2))
    for frame, truth in frames:
        _, pieces, boxes, _ = cv2.connectedComponentsWithStats((truth == names.index("obstacle")).view(np.uint8))
        sizes = np.digitize(boxes[:, cv2.CC_STAT_AREA], OBSTACLE_AREAS)[pieces] * (pieces > 0)
        masks = [truth == names.index(name) for name in groups[:3]] + [sizes == size for size in (1, 2, 3)]
        for tally, labeler in zip(counts, models.values(), strict=True):
            free = drivable[labeler(frame).labels]
            tally += [(np.count_nonzero(free & mask), np.count_nonzero(mask)) for mask in masks]
    return [[group, *(100 * counts[:, index, 0] / counts[:, index, 1])] for index, group in enumerate(groups)]


def _strangers(setup: Setup, mono: Labeler) -> Iterator[list[object]]:
    for name in ("naip-nir/train/images", "naip-nir/valid/images", "thermal-drive"):
        if folder := setup.folder(name):
            frames = [read_frame(path) for path in list_images(folder)]
            greys = [Intake("thermal")(frame) if frame.dtype == np.uint16 else frame for frame in frames]
            yield [name, len(greys), 100 * np.mean([mono(grey).unfamiliar for grey in greys])]


def _at_quality(labeler: Labeler, quality: int, frame: np.ndarray) -> np.ndarray:
    return labeler.paint(labeler.classify(labeler.extract(frame, quality)), frame.shape[:2], quality).labels


def _steps(setup: Setup) -> Iterator[list[object]]:
    for name, classes in (
        ("offroad", "classes.csv"),
        ("surf-mlp", "classes-five.csv"),
        ("surf-svm", "classes-five.csv"),
    ):
        dataset, labeler = setup.dataset("ycor", classes), Labeler(name)
        assert dataset is not None
        frames = [CHANGES["resized to 640x480"](*pair) for pair in dataset.frames("Reading")]
        steps = [partial(_at_quality, labeler, quality) for quality in QUALITIES]
        for quality, step, ms in zip(QUALITIES, steps, race(steps, setup.frames()), strict=True):
            scores = scores_of(_enlarged(step), dataset, frames)
            yield [f"{name}, {quality}", ms, scores["miou"], scores["obstacle_as_drivable"]]


def _enlarged(label: Label) -> Label:
    return lambda frame: cv2.resize(label(frame), frame.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _smoothing(setup: Setup) -> Iterator[list[object]]:
    rng, changes = np.random.default_rng(0), np.zeros(2)
    for frame in setup.frames()[::3]:
        still = [np.clip(frame + rng.normal(0, 4, frame.shape), 0, 255).astype(np.uint8) for _ in range(20)]
        for smooth in (False, True):
            maps = np.array([report.labels for report in Loop(Frames(still), smooth=smooth)])
            changes[int(smooth)] += 10 * (maps[1:] != maps[:-1]).mean()
    yield ["Pixels that change in a still scene with noise of 4 levels, %", *changes]
    if drive := setup.dataset("ycor/drive"):
        frames, truths = zip(*drive.frames("Reading"), strict=True)
        runs = ([report.labels for report in Loop(Frames(frames), smooth=smooth)] for smooth in (False, True))
        yield [
            "Pixel accuracy on ycor/drive, %",
            *(
                scores_of(lambda labels: labels, drive, list(zip(maps, truths, strict=True)))["pixel_accuracy"]
                for maps in runs
            ),
        ]
