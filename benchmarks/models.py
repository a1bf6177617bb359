"""Every shipped model's accuracy and time, beside its rivals'."""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

from underfoot import Labeler
from underfoot.model.shipped import AERIAL_MODEL, shipped_names
from underfoot_export.data.dataset import Dataset
from underfoot_export.scoring.tally import evaluate
from underfoot_tools.reports.tables import Table

from .common import Label, Setup, labels_of, race, scores_of

SIZES = ((320, 240), (640, 480), (1920, 1080))
USUAL_SIZE = (640, 480)
CAMERA_FPS = 30
PEERS = ("lraspp256-world", "lraspp256", "lraspp512")
SCORES = {
    "miou": "mIoU",
    "pixel_accuracy": "Pixels",
    "obstacle_as_drivable": "Obstacle as drivable",
    "ground_as_blocked": "Ground as blocked",
}
_SIZES_HEADER = ["Model", *(f"{width}x{height}" for width, height in SIZES)]
Times = dict[tuple[int, int], dict[str, float]]  # milliseconds, by the frame's size and the model's name
Scores = dict[str, dict[str, float]]  # by the model's name and the score's


def run(setup: Setup) -> Iterator[Table]:
    ours = {name: Labeler(name) for name in _ground_models()}
    rivals = setup.rivals(PEERS)
    runners = {name: labels_of(labeler) for name, labeler in ours.items()} | rivals
    rivals |= setup.rivals_on_openvino(PEERS)
    times = {size: _race_by_name(runners | rivals, setup, size) for size in SIZES}
    fastest = min(rivals, key=times[USUAL_SIZE].__getitem__, default=None)
    yield _times_table(times, reference=fastest)
    yield _paced_table({name: (runners | rivals)[name] for name in ("offroad", fastest) if name}, setup)
    yield _threads_table(setup)

    eight = setup.dataset("ycor")
    five = setup.dataset("ycor", "classes-five.csv")
    if eight and five:
        fine = _fine_scores(setup, ours, eight)
        coarse = {name: evaluate(labeler, five).scores() for name, labeler in ours.items()}
        yield _accuracy_table(list(runners), fine=fine, coarse=coarse)
        _plot(setup.plot, times[USUAL_SIZE], fine)


def _race_by_name(runners: dict[str, Label], setup: Setup, size: tuple[int, int]) -> dict[str, float]:
    return dict(zip(runners, race(list(runners.values()), setup.frames(size)), strict=True))


def _times_table(times: Times, *, reference: str | None) -> Table:
    usual = times[USUAL_SIZE]
    rows = []
    for name in usual:
        row = [name, *(times[size][name] for size in SIZES)]
        if reference:
            row.append(usual[reference] / usual[name])
        rows.append(row)
    header = [*_SIZES_HEADER, f"Speed over {reference}"] if reference else _SIZES_HEADER
    return Table("Milliseconds a frame on one thread", header, rows, decimals=2)


def _paced_table(runners: dict[str, Label], setup: Setup) -> Table:
    """At a camera's pace, the caches go cold between frames, and the core idles."""
    seconds: dict[str, list[float]] = {name: [] for name in runners}
    for frame in 4 * setup.frames():
        for name, label in runners.items():
            time.sleep(1 / CAMERA_FPS)
            start = time.perf_counter()
            label(frame)
            seconds[name].append(time.perf_counter() - start)
    rows = [[name, 1000 * median(spent)] for name, spent in seconds.items()]
    return Table(f"At {CAMERA_FPS} frames a second, 640x480", ["Model", "ms"], rows, decimals=2)


def _ground_models() -> list[str]:
    return [name for name in shipped_names() if name != AERIAL_MODEL]


def _threads_table(setup: Setup) -> Table:
    rows = []
    for name in _ground_models():
        labelers = [Labeler(name), Labeler(name, threads=2)]
        pairs = [race(labelers, setup.frames(size), rounds=2) for size in SIZES]
        rows.append([name, *(one / two for one, two in pairs)])
    return Table("Speed on two threads over one", _SIZES_HEADER, rows, decimals=2)


def _fine_scores(setup: Setup, ours: dict[str, Labeler], dataset: Dataset) -> Scores:
    """The scores of the rivals, and of those of our models that have the dataset's own classes."""
    names = dataset.table.names
    runners = {name: labels_of(labeler) for name, labeler in ours.items() if labeler.classes == names}
    runners |= setup.rivals(PEERS, classes=names)
    frames = list(dataset.frames("Reading"))
    return {name: scores_of(label, dataset, frames) for name, label in runners.items()}


def _accuracy_table(names: list[str], *, fine: Scores, coarse: Scores) -> Table:
    rows = []
    for name in names:
        scores = [fine.get(name, {}).get(key) for key in SCORES]
        rows.append([name, *scores, coarse.get(name, {}).get("pixel_accuracy")])
    return Table("Accuracy on ycor/valid, %", ["Model", *SCORES.values(), "Pixels, five classes"], rows)


def _plot(path: Path, times: dict[str, float], scores: Scores) -> None:
    figure = Figure((6.4, 3.2), layout="constrained")
    axes = figure.subplots()
    for name in scores:
        point = (times[name], scores[name]["miou"])
        axes.plot(*point, "o", color="tab:green" if name in shipped_names() else "grey", markersize=9)
        axes.annotate(name, point, xytext=(8, 4), textcoords="offset points")
    axes.set(xlabel="ms a frame at 640x480, one thread (less is better)", ylabel="mIoU on YCOR, eight classes")
    axes.margins(0.2)
    axes.set_xlim(0)
    axes.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)
