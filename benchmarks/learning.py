"""Learning from a few frames: from nothing, from scribbles and by adapting; and how training grows with the data."""

import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from underfoot import Labeler
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.formats.base import LabelledImage
from underfoot_export.data.opening import open_dataset
from underfoot_tools.reports.tables import Table

from . import empty_trails
from .common import Setup, race
from .locations import by_location
from .scribbles import scribbled
from .service import COMMAND

FEW = 19


def run(setup: Setup) -> Iterator[Table]:
    if not (root := setup.folder("ycor")):
        return
    whole = open_dataset(root, ["train"])
    with tempfile.TemporaryDirectory() as name:
        work, rows = Path(name), []
        few, strokes = (_laid_out(work / kind, whole.thinned(FEW), kind == "strokes") for kind in ("few", "strokes"))
        _trained(few, "--from", "offroad", "--steps", 2)  # compiles the kernels
        for title, data, flags in (
            ("cells-mlp", few, ("--method", "cells-mlp")),
            ("cells-mlp, scribbles on 5%", strokes, ("--method", "cells-mlp")),
            ("--from offroad, which has seen these frames", few, ("--from", "offroad")),
            ("--from offroad, scribbles on 5%", strokes, ("--from", "offroad")),
        ):
            model, seconds, _ = _trained(data, *flags)
            rows.append([title, _scores(model, root / "valid")["miou"], seconds])
        yield Table(f"From {FEW} frames, scored on valid", ["", "mIoU", "Seconds to train"], rows)
        times = race([Labeler("offroad"), Labeler(model)], setup.frames(), 10)
        yield Table("A 640x480 frame", ["Model", "ms"], [["offroad", times[0]], ["Adapted", times[1]]], 3)
        if elsewhere := setup.folder("elsewhere"):
            yield _hazards_kept(work, whole, elsewhere)
        yield _growth(work, whole)
        yield _new_places(work, whole, setup.base)


def _hazards_kept(work: Path, whole: Dataset, elsewhere: Path) -> Table:
    people = empty_trails.standing_people(elsewhere / "idd")
    waters = empty_trails.open_waters(elsewhere / "stanford")
    trails = {"simulated": empty_trails.simulated_trail()}
    for name, place in by_location(whole).items():
        trails[name] = empty_trails.empty_trail([sample.image for sample in place.samples], 36)
    rows = []
    for name, scenes in trails.items():
        model = _trained(empty_trails.write_strokes(work / f"{name}-trail", scenes[::3]), "--from", "offroad")[0]
        unseen = scenes[1::3] + scenes[2::3]
        trials = [list(empty_trails.pasted(people, unseen)), waters]
        for wanted in (empty_trails.TRAIL, empty_trails.BUSH):
            trials.append([(frame, np.isin(ids, wanted)) for frame, ids in unseen])
        for title, labeler in (("offroad", Labeler("offroad")), ("adapted", Labeler(model))):
            rows.append([f"{name}, {title}", *(empty_trails.drivable_share(labeler, trial) for trial in trials)])
    header = ["Trail", f"Legs of {len(people)} people", f"Water in {len(waters)} pictures", "Trail", "Bush"]
    return Table("Called drivable (%), after strokes for trail and bush on 12 frames of an empty trail", header, rows)


def _growth(work: Path, whole: Dataset) -> Table:
    sets, rows = [_laid_out(work / str(count), whole.thinned(count)) for count in (73, 730)], []
    for flags in (
        "--from offroad",
        "--method cells-mlp",
        "--method surf-mlp",
        "--method surf-svm",
        "--method texton-svm",
    ):
        (_, short, small), (_, long, large) = (_trained(data, *flags.split()) for data in sets)
        rows.append([flags, short, long, long / short, small, large, large / small])
    return Table("From 73 frames to 730", ["", "Seconds", "to", "Ratio", "MB", "to", "Ratio"], rows, 2)


def _new_places(work: Path, whole: Dataset, base: Path | None) -> Table:
    places, rows = by_location(whole), []
    summer = _laid_out(work / "summer", places.pop("summer"))
    base = base or _trained(summer, "--method", "cells-context", "--views", 12_000, "--steps", 2500)[0]
    for name, place in places.items():
        few = place.thinned(FEW)
        rest = _laid_out(
            work / f"{name}-rest", place.only([i for i, s in enumerate(place.samples) if s not in few.samples])
        )
        data, strokes = (_laid_out(work / f"{name}{sparse}", few, sparse) for sparse in (False, True))
        scores = [_scores(base, rest)]
        for source, flags in ((data, ("--method", "cells-mlp")), (data, ("--from", base)), (strokes, ("--from", base))):
            scores.append(_scores(_trained(source, *flags)[0], rest))
        rows.append([name, *(f"{score['miou']} ({score['pixel_accuracy']}%)" for score in scores)])
    header = ["Place", "The base", "cells-mlp from nothing", "Adapted", "Adapted from scribbles"]
    return Table(f"mIoU (pixels right) at places that the base never saw, after {FEW} of their frames", header, rows)


def _laid_out(root: Path, dataset: Dataset, strokes: bool = False) -> Path:
    """As a train split, with a colour map instead of classes.csv, so that a class that it lacks is left out."""
    samples: Sequence[LabelledImage] = dataset.samples
    rng = np.random.default_rng(0)
    for folder in ("images", "labels"):
        (root / "train" / folder).mkdir(parents=True)
    for sample in samples:
        (root / "train/images" / sample.image.name).symlink_to(sample.image)
        label = root / "train/labels" / sample.label.path.name
        if strokes:
            Image.fromarray(scribbled(dataset.read(sample)[1], 0.05, rng) + np.uint8(1)).save(label)
        else:
            shutil.copy(sample.label.path, label)
    lines = [
        f"{id_} {entry.name} {' '.join(map(str, bytes.fromhex(entry.colour[1:])))}"
        for id_, entry in enumerate(dataset.table.classes, 1)
    ]
    (root / "colormap.txt").write_text("\n".join(["0 void 255 255 255", *lines]))
    return root / "train"


def _trained(data: Path, *flags: object) -> tuple[Path, float, float]:
    """The model, and the whole command's seconds and peak MB."""
    model, start, peak = data.parent / "model.onnx", time.monotonic(), 0
    command = [*COMMAND, "train", data, "-o", model, "--overwrite", *flags]
    with psutil.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        assert not process.returncode, process.stderr.read()
    return model, time.monotonic() - start, peak / 1e6


def _scores(model: Path, data: Path) -> dict[str, float]:
    said = subprocess.run([*COMMAND, "evaluate", model, data, "--json"], capture_output=True, check=True).stdout
    return dict(json.loads(said))
