"""A model's scores on a dataset, as text and as a page."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from underfoot import Labeler
from underfoot.classes import TerrainClass
from underfoot_export.data.dataset import Dataset
from underfoot_export.scoring.dangers import worst_apart
from underfoot_export.scoring.matching import shared_classes
from underfoot_export.scoring.tally import Tally

from .page import Gallery, Part, tinted, write_page
from .tables import Table

WORST_FRAMES = 6


@dataclass(frozen=True)
class Scored:
    """A model, with its tally on a dataset."""

    name: str
    labeler: Labeler
    tally: Tally


def as_text(models: list[Scored], dataset: Dataset) -> str:
    tables = [_overview(models)]
    for model in models:
        tables += [_per_class(model), _confusion(model)]
    heading = f"{' and '.join(model.name for model in models)} on {dataset.split}\n"
    return "\n".join([heading, *map(str, tables)]).rstrip()


def write_report(path: Path, models: list[Scored], dataset: Dataset) -> None:
    side_by_side = [
        _side_by_side("IoU (%)", models, prefix="iou_"),
        _side_by_side("Not drivable, but called so (% of its pixels)", models, suffix="_as_drivable"),
    ]
    parts: list[Part] = [_overview(models), *(table for table in side_by_side if table.rows)]
    for model in models:
        parts += [_per_class(model), _confusion_picture(model)]
    parts.append(_worst_frames(models, dataset))
    headline = " ".join(_finding(model) for model in models)
    write_page(path, f"underfoot on {dataset.split.name}", headline, parts=parts)


def _finding(model: Scored) -> str:
    tally = model.tally
    scores = tally.scores()
    finding = (
        f"{model.name} labels {scores['pixel_accuracy']:.0f}% of the pixels in these {tally.frames} frames rightly, "
        f"for {scores['miou']} mIoU."
    )
    missed = {entry.name: share for entry in tally.classes if (share := scores.get(f"{entry.name}_as_drivable"))}
    if missed and "ground_as_blocked" in scores:
        worst = " and ".join(f"{missed[name]}% of {name}" for name in sorted(missed, key=missed.__getitem__)[:-3:-1])
        finding += f" It calls {worst} drivable, and {scores['ground_as_blocked']}% of the drivable ground blocked."
    return finding


def _worst_frames(models: list[Scored], dataset: Dataset) -> Gallery:
    name = models[0].name
    tally = models[0].tally
    if dangerous := worst_apart(tally.dangers.by_frame(tally.confusion.sum(1)), WORST_FRAMES):
        return examples(f"The most dangerous mistakes of {name}", models, dataset, frames=dangerous)
    worst = worst_apart(np.array(tally.errors), WORST_FRAMES)
    return examples(f"The worst frames for {name}", models, dataset, frames=worst)


def examples(title: str, models: list[Scored], dataset: Dataset, *, frames: list[int]) -> Gallery:
    """A gallery of each of these frames, its true labels, and every model's."""
    rows = []
    legend: dict[str, TerrainClass] = {}
    for index in frames:
        sample = dataset.samples[index]
        frame, truth = dataset.read(sample)
        row = [(sample.image.name, tinted(frame)), ("Its labels", tinted(frame, truth, models[0].tally.classes))]
        for model in models:
            _, translation = shared_classes(model.labeler, dataset)
            labels = translation[model.labeler(frame).labels]
            # One colour for a name, whichever model gives it.
            classes = [legend.setdefault(entry.name.casefold(), entry) for entry in model.tally.classes]
            row.append((f"{model.name}: {model.tally.errors[index]:.0f}% wrong", tinted(frame, labels, classes)))
        rows.append(row)
    return Gallery(title, rows, list(legend.values()))


def _side_by_side(title: str, models: list[Scored], *, prefix: str = "", suffix: str = "") -> Table:
    """Every model's scores whose keys are a class's name between this prefix and suffix."""
    scores = [model.tally.scores() for model in models]
    keys = dict.fromkeys(key for found in scores for key in found if key.startswith(prefix) and key.endswith(suffix))
    rows = [[key.removeprefix(prefix).removesuffix(suffix), *(found.get(key) for found in scores)] for key in keys]
    return Table(title, ["Class", *(model.name for model in models)], rows)


def _overview(models: list[Scored]) -> Table:
    facts = [_facts(model.tally) for model in models]
    names = dict.fromkeys(name for found in facts for name in found)
    rows = [[name, *(found.get(name, "") for found in facts)] for name in names]
    return Table("Overall", ["", *(model.name for model in models)], rows, decimals=None)


def _facts(tally: Tally) -> dict[str, str]:
    scores = tally.scores()
    regions = tally.regions
    facts = {
        "Frames": f"{tally.frames}, {tally.unfamiliar_frames} unfamiliar",
        "mIoU": f"{scores['miou']}",
        "Pixel accuracy": f"{scores['pixel_accuracy']}%",
        "Unknown": f"{scores['unknown']}%",
        "Confidence": f"calibration error {tally.calibration_error():.3f}, AUROC {tally.confidence_auroc():.3f}",
    }
    stops = tally.stops
    if "ground_as_blocked" in scores:
        facts["Ground called blocked"] = f"{scores['ground_as_blocked']}%"
    if stops.clear:
        facts["Needless stops"] = f"{stops.needless} of {stops.clear} frames with a clear way ahead"
    if stops.blocked:
        facts["Missed stops"] = f"{stops.missed} of {stops.blocked} frames with a blocked way ahead"
    if regions.automatic:
        facts["Marked regions"] = (
            f"{regions.marked_right / max(regions.marked, 1):.1%} of {regions.marked} right, "
            f"{regions.marked_area_right / max(regions.marked_area, 1):.1%} by area"
        )
        facts["Automatic regions"] = (
            f"{regions.first_right / regions.automatic:.1%} of {regions.automatic} right with one candidate, "
            f"{regions.either_right / regions.automatic:.1%} with two"
        )
    return facts


def _per_class(model: Scored) -> Table:
    confusion = model.tally.confusion
    scores = model.tally.scores()
    true = confusion.sum(1)
    given = confusion.sum(0)
    rows = []
    for label in np.flatnonzero(true):
        name = model.tally.classes[label].name
        share = 100 * true[label] / true.sum()
        recall = 100 * confusion[label, label] / true[label]
        precision = 100 * confusion[label, label] / given[label] if given[label] else None
        rows.append([name, share, scores[f"iou_{name}"], recall, precision, scores.get(f"{name}_as_drivable")])
    header = ["Class", "Share", "IoU", "Recall", "Precision", "Called drivable"]
    return Table(f"{model.name}, by class (%)", header, rows)


def _confusion(model: Scored) -> Table:
    classes = model.tally.classes
    rows = [
        [f"{label} {classes[label].name}", *(100 * row / row.sum())]
        for label, row in enumerate(model.tally.confusion)
        if row.any()
    ]
    title = f"Confusion of {model.name}: the percentage of each true class that got each label"
    return Table(title, ["", *map(str, range(len(classes))), "unknown"], rows)


def _confusion_picture(model: Scored) -> Part:
    from .plots import heat_map  # only a report needs matplotlib

    table = _confusion(model)
    names = [entry.name for entry in model.tally.classes]
    return heat_map(
        table.title,
        np.array([row[1:] for row in table.rows]),
        rows=[names[label] for label in np.flatnonzero(model.tally.confusion.any(1))],
        columns=[*names, "unknown"],
        axes_names=("true class", "label"),
    )
