"""Learning from a few frames: from nothing, from scribbles and by adapting; and how training grows with the data."""

import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from PIL import Image

from underfoot import Labeler
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.opening import open_dataset
from underfoot_tools.reports.tables import Table

from . import empty_trails
from .common import Setup, race
from .locations import by_location
from .scribbles import scribbled
from .service import COMMAND

FEW = 19
GROWING_FLAGS = (
    "--from offroad",
    "--method cells-mlp",
    "--method surf-mlp",
    "--method surf-svm",
    "--method texton-svm",
)


class Training(NamedTuple):
    """What came of one `underfoot train`, measured over the whole command."""

    model: Path
    seconds: float
    peak_mb: float


def run(setup: Setup) -> Iterator[Table]:
    root = setup.folder("ycor")
    assert root
    whole = open_dataset(root, ["train"])
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        few = _laid_out(work / "few", whole.thinned(FEW))
        strokes = _laid_out(work / "strokes", whole.thinned(FEW), strokes=True)
        _trained(few, "--from", "offroad", "--steps", 2)  # compiles the kernels
        rows = []
        for title, data, flags in (
            ("cells-mlp", few, ("--method", "cells-mlp")),
            ("cells-mlp, scribbles on 5%", strokes, ("--method", "cells-mlp")),
            ("--from offroad, which has seen these frames", few, ("--from", "offroad")),
            ("--from offroad, scribbles on 5%", strokes, ("--from", "offroad")),
        ):
            training = _trained(data, *flags)
            rows.append([title, _scores(training.model, root / "valid")["miou"], training.seconds])
        yield Table(f"From {FEW} frames, scored on valid", ["", "mIoU", "Seconds to train"], rows)
        base_ms, adapted_ms = race([Labeler("offroad"), Labeler(training.model)], setup.frames(), rounds=10)
        yield Table("A 640x480 frame", ["Model", "ms"], [["offroad", base_ms], ["Adapted", adapted_ms]], decimals=3)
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
        strokes = empty_trails.write_strokes(work / f"{name}-trail", scenes[::3])
        model = _trained(strokes, "--from", "offroad").model
        unseen = scenes[1::3] + scenes[2::3]
        trials = [list(empty_trails.pasted(people, unseen)), waters]
        for wanted in (empty_trails.TRAIL, empty_trails.BUSH):
            trials.append([(frame, np.isin(ids, wanted)) for frame, ids in unseen])
        for title, labeler in (("offroad", Labeler("offroad")), ("adapted", Labeler(model))):
            rows.append([f"{name}, {title}", *(empty_trails.drivable_share(labeler, trial) for trial in trials)])
    header = ["Trail", f"Legs of {len(people)} people", f"Water in {len(waters)} pictures", "Trail", "Bush"]
    return Table("Called drivable (%), after strokes for trail and bush on 12 frames of an empty trail", header, rows)


def _growth(work: Path, whole: Dataset) -> Table:
    small_set = _laid_out(work / "small", whole.thinned(73))
    large_set = _laid_out(work / "large", whole.thinned(730))
    rows = []
    for flags in GROWING_FLAGS:
        small = _trained(small_set, *flags.split())
        large = _trained(large_set, *flags.split())
        seconds = [small.seconds, large.seconds, large.seconds / small.seconds]
        memory = [small.peak_mb, large.peak_mb, large.peak_mb / small.peak_mb]
        rows.append([flags, *seconds, *memory])
    return Table("From 73 frames to 730", ["", "Seconds", "to", "Ratio", "MB", "to", "Ratio"], rows, decimals=2)


def _new_places(work: Path, whole: Dataset, base: Path | None) -> Table:
    places = by_location(whole)
    summer = _laid_out(work / "summer", places.pop("summer"))
    base = base or _trained(summer, "--method", "cells-context", "--views", 12_000, "--steps", 2500).model
    rows = []
    for name, place in places.items():
        few = place.thinned(FEW)
        others = [index for index, sample in enumerate(place.samples) if sample not in few.samples]
        rest = _laid_out(work / f"{name}-rest", place.only(others))
        masks = _laid_out(work / f"{name}-masks", few)
        strokes = _laid_out(work / f"{name}-strokes", few, strokes=True)
        scores = [
            _scores(base, rest),
            _scores(_trained(masks, "--method", "cells-mlp").model, rest),
            _scores(_trained(masks, "--from", base).model, rest),
            _scores(_trained(strokes, "--from", base).model, rest),
        ]
        rows.append([name, *(f"{score['miou']} ({score['pixel_accuracy']}%)" for score in scores)])
    header = ["Place", "The base", "cells-mlp from nothing", "Adapted", "Adapted from scribbles"]
    return Table(f"mIoU (pixels right) at places that the base never saw, after {FEW} of their frames", header, rows)


def _laid_out(root: Path, dataset: Dataset, *, strokes: bool = False) -> Path:
    """The dataset as a train split. It has a colour map for its classes, so that one that it lacks is left out."""
    rng = np.random.default_rng(0)
    for folder in ("images", "labels"):
        (root / "train" / folder).mkdir(parents=True)
    for sample in dataset.samples:
        (root / "train/images" / sample.image.name).symlink_to(sample.image.absolute())
        label = root / "train/labels" / sample.label.path.name
        if strokes:
            _, truth = dataset.read(sample)
            ids = scribbled(truth, 0.05, rng) + np.uint8(1)  # UNKNOWN wraps round to 0, which is void
            Image.fromarray(ids).save(label)
        else:
            shutil.copy(sample.label.path, label)
    lines = ["0 void 255 255 255"]
    for class_id, entry in enumerate(dataset.table.classes, 1):
        red, green, blue = bytes.fromhex(entry.colour[1:])
        lines.append(f"{class_id} {entry.name} {red} {green} {blue}")
    (root / "colormap.txt").write_text("\n".join(lines))
    return root / "train"


def _trained(data: Path, *flags: object) -> Training:
    model = data.parent / "model.onnx"
    command = [str(word) for word in (*COMMAND, "train", data, "-o", model, "--overwrite", *flags)]
    start = time.monotonic()
    peak_bytes = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.02)
        assert not process.returncode, process.stderr.read()
    return Training(model, seconds=time.monotonic() - start, peak_mb=peak_bytes / 1e6)


def _scores(model: Path, data: Path) -> dict[str, float]:
    said = subprocess.run([*COMMAND, "evaluate", model, data, "--json"], capture_output=True, check=True).stdout
    return dict(json.loads(said))
