"""Every shipped model's accuracy and time, beside the peers."""

from collections.abc import Iterator
from typing import Any

from matplotlib.figure import Figure

from underfoot import Labeler
from underfoot.model.shipped import shipped_names
from underfoot_export.scoring.tally import evaluate
from underfoot_tools.reports.tables import Table

from .common import Setup, labels_of, race, scores_of

SIZES = ((320, 240), (640, 480), (1920, 1080))
PEERS = ("lraspp256", "lraspp512")


def run(setup: Setup) -> Iterator[Table]:
    ours = {name: Labeler(name) for name in shipped_names()}
    peers = {name: peer for name in PEERS if (peer := setup.peer(name))}
    runners = {name: labels_of(labeler) for name, labeler in ours.items()} | peers
    times = dict(
        zip(
            runners,
            zip(*(race(list(runners.values()), setup.frames(size)) for size in SIZES), strict=True),
            strict=True,
        )
    )
    ratios = {name: times[PEERS[0]][1] / times[name][1] if PEERS[0] in times else "" for name in runners}
    header = ["Model", *(f"{width}x{height}" for width, height in SIZES)]
    yield Table(
        "Milliseconds a frame on one thread",
        [*header, f"Speed over {PEERS[0]}"],
        [[name, *times[name], ratios[name]] for name in runners],
        2,
    )

    pairs = {
        name: [race([Labeler(name), Labeler(name, threads=2)], setup.frames(size), 2) for size in SIZES]
        for name in ours
    }
    yield Table(
        "Speed on two threads over one", header, [[name, *(one / two for one, two in pairs[name])] for name in ours], 2
    )

    if (eight := setup.dataset("ycor")) and (five := setup.dataset("ycor", "classes-five.csv")):
        frames = list(eight.frames("Reading"))
        fine = {
            name: scores_of(label, eight, frames)
            for name, label in runners.items()
            if name in peers or ours[name].classes == eight.table.names
        }
        coarse = {name: evaluate(labeler, five).scores() for name, labeler in ours.items()}
        keys = ("miou", "pixel_accuracy", "obstacle_as_drivable", "puddle_as_drivable")
        rows = [
            [name, *(fine.get(name, {}).get(key) for key in keys), coarse.get(name, {}).get("pixel_accuracy")]
            for name in runners
        ]
        yield Table(
            "Accuracy on ycor/valid, %",
            ["Model", "mIoU", "Pixels", "Obstacle as drivable", "Puddle as drivable", "Pixels, five classes"],
            rows,
        )
        _plot(setup, {name: (times[name][1], scores["miou"], name in ours) for name, scores in fine.items()})


def _plot(setup: Setup, points: dict[str, tuple[float, float, bool]]) -> None:
    figure = Figure((6.4, 3.2), layout="constrained")
    axes: Any = figure.subplots()
    for name, (ms, miou, ours) in points.items():
        axes.plot(ms, miou, "o", color="tab:green" if ours else "grey", markersize=9)
        axes.annotate(name, (ms, miou), (8, 4), textcoords="offset points")
    axes.set(xlabel="ms a frame at 640x480, one thread (less is better)", ylabel="mIoU on YCOR, eight classes")
    axes.margins(0.2)
    axes.set_xlim(0)
    axes.spines[["top", "right"]].set_visible(False)
    setup.plot.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(setup.plot, dpi=120)
