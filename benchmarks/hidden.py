"""How much real ground the loop calls hidden, and how often it says go when the ground really is."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from underfoot import Labeler, Loop, Mounting, Report
from underfoot.camera.lens import Lens
from underfoot.classes import UNKNOWN, labels_with_role
from underfoot.config.sections import GroundConfig
from underfoot.images.reading import list_images, read_frame
from underfoot.products.base import Observation
from underfoot.products.ground import Ground
from underfoot.sim.noise import fractal
from underfoot.sources.memory import Frames
from underfoot_export.data.opening import open_dataset
from underfoot_tools.reports.tables import Table

from .common import Setup

SIZE = (640, 480)
FAR_M = 6  # well within all that is drawn
_Y, _X = np.mgrid[: SIZE[1], : SIZE[0]]
_LOWER_HALF = np.clip((_Y / SIZE[1] - 0.45) * 12, 0, 1)
Spoil = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _veiled(frame: np.ndarray, *, opacity: np.ndarray, colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    mixed = frame * (1 - opacity[..., None]) + opacity[..., None] * colour
    return np.clip(mixed + rng.normal(0, 1.5, frame.shape), 0, 255).astype(np.uint8)


def _dust(opacity: float) -> Spoil:
    def spoil(frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        billows = 1 + 0.05 * cv2.resize(fractal(rng, 256, 256, 2.5, 100), SIZE)[..., None]
        colour = billows * (170, 190, 205) * rng.uniform(0.85, 1.1)
        return _veiled(frame, opacity=opacity * _LOWER_HALF, colour=colour, rng=rng)

    return spoil


def _flare(frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    distance = np.hypot(_X - SIZE[0] * rng.uniform(0.4, 0.6), _Y - SIZE[1] * rng.uniform(0.45, 0.7)) / 170
    return _veiled(frame, opacity=0.95 * np.exp(-(distance**2)), colour=np.array([235, 248, 255]), rng=rng)


SPOILS: dict[str, Spoil] = {
    "Nothing": lambda frame, _: frame,
    "Lower half flat grey": lambda frame, _: np.where(_Y[..., None] < SIZE[1] // 2, frame, np.uint8(128)),
    "Lower half smeared downwards": lambda frame, _: frame[np.minimum(_Y[:, 0], SIZE[1] // 2)],
    "Pale dust, 95% opaque": _dust(0.95),
    "Pale dust, 90% opaque": _dust(0.9),
    "Pale dust, 80% opaque": _dust(0.8),
    "Flare over the way ahead": _flare,
}


def run(setup: Setup) -> Iterator[Table]:
    rows = []
    for name in ("ycor/valid", "elsewhere/idd", "elsewhere/bare-road"):
        if folder := setup.folder(name):
            rows.append([name, *_needlessly_hidden(folder)])
    if rows:
        header = ["Frames", "% of the ground", "Blind frames"]
        yield Table("Real ground that is called hidden", header, rows, decimals=2)
    frames = setup.frames(SIZE)
    rows = [[name, *_goes(frames, spoil)] for name, spoil in SPOILS.items()]
    header = ["Drawn over them", f"Free past {FAR_M} m by the model alone", "In the loop", "Go at all", "Blind"]
    yield Table(f"Of {len(frames)} frames, from 1.4 m up", header, rows)


def _needlessly_hidden(folder: Path) -> tuple[float, int]:
    """The percentage of the ground that is called hidden, and the number of blind frames."""
    if (folder / "labels").is_dir():
        dataset = open_dataset(folder, ["valid"])
        drivable = labels_with_role(dataset.table.classes, "drivable")
        pairs = [(frame, np.isin(truth, drivable)) for frame, truth in map(dataset.read, dataset.samples)]
    else:  # with no labels, all of it counts as ground
        pairs = [(frame, np.ones(frame.shape[:2], bool)) for frame in map(read_frame, list_images(folder))]
    loop = Loop(Frames(frame for frame, _ in pairs), smooth=False)
    hidden = sum((report.labels[ground] == UNKNOWN).sum() for report, (_, ground) in zip(loop, pairs, strict=True))
    return 100 * hidden / sum(ground.sum() for _, ground in pairs), loop.summary.statuses["blind"]


def _goes(frames: list[np.ndarray], spoil: Spoil) -> list[int]:
    rng = np.random.default_rng(0)
    labeler = Labeler()
    spoilt = [spoil(frame, rng) for frame in frames]
    lens = Lens(SIZE, np.array([[512.0, 0, 320], [0, 512, 240], [0, 0, 1]]), np.zeros(5))
    loop = Loop(
        Frames(spoilt),
        labeler,
        smooth=False,
        budget_ms=1e4,
        mounting=Mounting(calibration=lens),
        ground=GroundConfig(height_m=1.4, pitch_deg=4),
    )
    reports = list(loop)
    ground = Ground(loop.settings.ground, loop.mounting, labeler.spec.classes)
    return [
        sum(_free_m_by_labels(report, labeler, ground) > FAR_M for report in reports),
        sum(report.ground is not None and report.ground.free_m > FAR_M for report in reports),
        sum(report.drive.go for report in reports),
        loop.summary.statuses["blind"],
    ]


def _free_m_by_labels(report: Report, labeler: Labeler, ground: Ground) -> float:
    assert report.pixels is not None
    result = labeler(report.pixels)
    seen = Observation(
        result=result, pixels=None, usable=not result.unfamiliar, captured=0, pose=report.pose, earlier={}
    )
    return ground(seen).free_m
