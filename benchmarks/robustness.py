"""What the default models lose to a worse picture, a lower quality step or smoothing, and what they miss."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from underfoot import Labeler, Loop
from underfoot.classes import UNKNOWN, labels_with_role
from underfoot.loop.budget import QUALITIES
from underfoot.sources.memory import Frames
from underfoot_export.data.dataset import Dataset
from underfoot_export.scoring.tally import evaluate
from underfoot_tools.reports.tables import Table

from .common import Label, Pair, Setup, labels_of, race, scores_of

MISSED_CLASSES = ("low_vegetation", "high_vegetation")
OBSTACLE_AREAS = {  # in pixels of a 1024x544 frame
    "obstacle under 1,000 pixels": (0, 1000),
    "obstacle of 1,000 to 10,000": (1000, 10_000),
    "obstacle over 10,000": (10_000, np.inf),
}
STEPPED_MODELS = {"offroad": "classes.csv", "surf-mlp": "classes-five.csv", "surf-svm": "classes-five.csv"}
Change = Callable[[np.ndarray, np.ndarray], Pair]


def _in_place(change: Callable[[np.ndarray], np.ndarray]) -> Change:
    """A change that moves nothing, and so leaves the true labels as they are."""
    return lambda frame, truth: (change(frame), truth)


def _scaled(frame: np.ndarray, gain: float | tuple[float, ...], noise: float = 0) -> np.ndarray:
    levels = frame * np.array(gain, np.float32)
    if noise:
        rng = np.random.default_rng(int(frame[::9, ::9].sum()))
        levels += rng.standard_normal(frame.shape, np.float32) * noise
    return np.clip(levels + 0.5, 0, 255).astype(np.uint8)


def _compressed(frame: np.ndarray) -> np.ndarray:
    _, jpeg = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 30])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def _resized(frame: np.ndarray, truth: np.ndarray) -> Pair:
    return (
        cv2.resize(frame, (640, 480), interpolation=cv2.INTER_AREA),
        cv2.resize(truth, (640, 480), interpolation=cv2.INTER_NEAREST_EXACT),
    )


def _rolled(frame: np.ndarray, truth: np.ndarray) -> Pair:
    height, width = truth.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), angle=10, scale=1)
    return (
        cv2.warpAffine(frame, turn, (width, height), borderMode=cv2.BORDER_REFLECT),
        cv2.warpAffine(truth, turn, (width, height), flags=cv2.INTER_NEAREST, borderValue=[UNKNOWN]),
    )


def _cropped(frame: np.ndarray, truth: np.ndarray) -> Pair:
    height, width = truth.shape
    side = (width - height * 4 // 3) // 2
    return frame[:, side:-side], truth[:, side:-side]


CHANGES: dict[str, Change] = {
    "resized to 640x480": _resized,
    "half exposure": _in_place(partial(_scaled, gain=0.5)),
    "double exposure": _in_place(partial(_scaled, gain=2)),
    "15% warm cast": _in_place(partial(_scaled, gain=(0.85, 1, 1.15))),
    "15% cool cast": _in_place(partial(_scaled, gain=(1.15, 1, 0.85))),
    "noise of 8 levels": _in_place(partial(_scaled, gain=1, noise=8)),
    "9 pixels of motion blur": _in_place(partial(cv2.blur, ksize=(9, 1))),
    "JPEG quality 30": _in_place(_compressed),
    "4:3 crop": _cropped,
    "10 degree roll": _rolled,
}


def run(setup: Setup) -> Iterator[Table]:
    dataset = setup.dataset("ycor")
    assert dataset is not None
    frames = list(dataset.frames("Reading"))
    models = {name: Labeler(name) for name in ("offroad", "offroad-mono")}
    runners = {"offroad": labels_of(models["offroad"])} | setup.rivals(["lraspp256"], classes=dataset.table.names)
    yield Table("Change in mIoU", ["Picture", *runners], list(_losses(runners, dataset, frames)))
    yield Table("Called drivable, %", ["True class", *models], _missed(models, dataset, frames))
    header = ["Model", "Calibration error", "AUROC"]
    yield Table("Confidence", header, list(_confidence(models, dataset)), decimals=3)
    header = ["Model, quality", "ms", "mIoU", "Obstacle as drivable, %"]
    yield Table("Each step of the budget, at 640x480", header, list(_steps(setup)), decimals=2)
    yield Table("Smoothing", ["", "Off", "On"], list(_smoothing(setup)), decimals=2)


def _losses(runners: dict[str, Label], dataset: Dataset, frames: list[Pair]) -> Iterator[list[object]]:
    def mious(pairs: list[Pair]) -> np.ndarray:
        return np.array([scores_of(label, dataset, pairs)["miou"] for label in runners.values()])

    clean = mious(frames)
    for title, change in CHANGES.items():
        changed = [change(frame, truth) for frame, truth in frames]
        yield [title, *(mious(changed) - clean)]


def _confidence(models: dict[str, Labeler], dataset: Dataset) -> Iterator[list[object]]:
    for name, labeler in models.items():
        tally = evaluate(labeler, dataset)
        yield [name, tally.calibration_error(), tally.confidence_auroc()]


def _missed(models: dict[str, Labeler], dataset: Dataset, frames: list[Pair]) -> list[list[object]]:
    drivable = labels_with_role(dataset.table.classes, "drivable")
    pixels: Counter[str] = Counter()
    missed: Counter[tuple[str, str]] = Counter()
    for frame, truth in frames:
        free = {name: np.isin(labeler(frame).labels, drivable) for name, labeler in models.items()}
        for hazard, mask in _hazards(truth, dataset.table.names).items():
            pixels[hazard] += int(mask.sum())
            for name in models:
                missed[hazard, name] += int(free[name][mask].sum())
    return [[hazard, *(100 * missed[hazard, name] / pixels[hazard] for name in models)] for hazard in pixels]


def _hazards(truth: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
    """A mask of each kind of hazard."""
    masks = {name: truth == names.index(name) for name in MISSED_CLASSES}
    obstacle = truth == names.index("obstacle")
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(obstacle.view(np.uint8))
    areas = boxes[:, cv2.CC_STAT_AREA][pieces]
    for name, (least, most) in OBSTACLE_AREAS.items():
        masks[name] = obstacle & (least <= areas) & (areas < most)
    return masks


def _at_quality(labeler: Labeler, quality: int, frame: np.ndarray) -> np.ndarray:
    return labeler.paint(labeler.classify(labeler.extract(frame, quality)), frame.shape[:2], quality).labels


def _steps(setup: Setup) -> Iterator[list[object]]:
    for name, classes in STEPPED_MODELS.items():
        dataset = setup.dataset("ycor", classes)
        assert dataset is not None
        labeler = Labeler(name)
        frames = [_resized(frame, truth) for frame, truth in dataset.frames("Reading")]
        steps = [partial(_at_quality, labeler, quality) for quality in QUALITIES]
        for quality, step, ms in zip(QUALITIES, steps, race(steps, setup.frames()), strict=True):
            scores = scores_of(_enlarged(step), dataset, frames)
            yield [f"{name}, {quality}", ms, scores["miou"], scores["obstacle_as_drivable"]]


def _enlarged(label: Label) -> Label:
    return lambda frame: cv2.resize(label(frame), frame.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _smoothing(setup: Setup) -> Iterator[list[object]]:
    rng = np.random.default_rng(0)
    flicker: dict[bool, list[float]] = {False: [], True: []}
    for frame in setup.frames()[::3]:
        still = [np.clip(frame + rng.normal(0, 4, frame.shape), 0, 255).astype(np.uint8) for _ in range(20)]
        for smooth, shares in flicker.items():
            maps = np.array(_looped(still, smooth))
            shares.append((maps[1:] != maps[:-1]).mean())
    title = "Pixels that change in a still scene with noise of 4 levels, %"
    yield [title, *(100 * np.mean(shares) for shares in flicker.values())]

    if drive := setup.dataset("ycor/drive"):
        frames, truths = zip(*drive.frames("Reading"), strict=True)
        accuracies = []
        for smooth in (False, True):
            labelled = list(zip(_looped(frames, smooth), truths, strict=True))
            accuracies.append(scores_of(lambda labels: labels, drive, labelled)["pixel_accuracy"])
        yield ["Pixel accuracy on ycor/drive, %", *accuracies]


def _looped(frames: Sequence[np.ndarray], smooth: bool) -> list[np.ndarray]:
    return [report.labels for report in Loop(Frames(frames), smooth=smooth)]
