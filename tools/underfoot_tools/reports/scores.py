"""A model's scores on a dataset, as text and as a page."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from underfoot import Labeler
from underfoot.classes import TerrainClass
from underfoot_export.data.dataset import Dataset
from underfoot_export.scoring.tally import Tally, shared_classes

from .page import Gallery, Part, tinted, write_page
from .tables import Table

WORST_FRAMES = 6


@dataclass(frozen=True)
class Scored:
    name: str
    labeler: Labeler
    tally: Tally


def as_text(models: list[Scored], dataset: Dataset) -> str:
    tables = [_overview(models), *(table for model in models for table in (_per_class(model), _confusion(model)))]
    return "\n".join(
        [f"{' and '.join(model.name for model in models)} on {dataset.split}\n", *map(str, tables)]
    ).rstrip()


def write_report(path: Path, models: list[Scored], dataset: Dataset) -> None:
    from .plots import heat_map

    parts: list[Part] = [_overview(models)]
    keys = list(dict.fromkeys(key for model in models for key in model.tally.scores()))
    for title, prefix, suffix in (
        ("IoU (%)", "iou_", ""),
        ("Not drivable, but called so (% of its pixels)", "", "_as_drivable"),
    ):
        chosen = [key for key in keys if key.startswith(prefix) and key.endswith(suffix)]
        rows = [
            [key.removeprefix(prefix).removesuffix(suffix), *(m.tally.scores().get(key) for m in models)]
            for key in chosen
        ]
        parts += [Table(title, ["Class", *(model.name for model in models)], rows)] if rows else []
    for model in models:
        table = _confusion(model)
        values, names = np.array([row[1:] for row in table.rows]), [row[0].partition(" ")[2] for row in table.rows]
        columns = [*(entry.name for entry in model.tally.classes), "unknown"]
        parts += [_per_class(model), heat_map(table.title, values, names, columns, ("true class", "label"))]
    worst = np.argsort(models[0].tally.errors)[::-1][:WORST_FRAMES]
    parts.append(examples(f"The worst frames for {models[0].name}", models, dataset, worst.tolist()))
    headline = "; ".join(f"{model.name}: {model.tally.scores()['miou']} mIoU" for model in models)
    write_page(path, f"underfoot on {dataset.split.name}", headline, parts)


def examples(title: str, models: list[Scored], dataset: Dataset, frames: list[int]) -> Gallery:
    """Each frame, its true labels, and every model's."""
    rows, legend = [], dict[str, TerrainClass]()
    for index in frames:
        frame, truth = dataset.read(dataset.samples[index])
        row = [
            (dataset.samples[index].image.name, tinted(frame)),
            ("Its labels", tinted(frame, truth, models[0].tally.classes)),
        ]
        for model in models:
            labels = shared_classes(model.labeler, dataset)[1][model.labeler(frame).labels]
            # One colour for a name, whichever model gives it.
            classes = [legend.setdefault(entry.name.casefold(), entry) for entry in model.tally.classes]
            row.append((f"{model.name}: {model.tally.errors[index]:.0f}% wrong", tinted(frame, labels, classes)))
        rows.append(row)
    return Gallery(title, rows, list(legend.values()))


def _overview(models: list[Scored]) -> Table:
    facts = [_facts(model.tally) for model in models]
    names = dict.fromkeys(name for found in facts for name in found)
    return Table(
        "Overall", ["", *(model.name for model in models)], [[n, *(f.get(n, "") for f in facts)] for n in names], None
    )


def _facts(tally: Tally) -> dict[str, str]:
    scores, regions = tally.scores(), tally.regions
    facts = {
        "Frames": f"{tally.frames}, {tally.unfamiliar_frames} unfamiliar",
        "mIoU": f"{scores['miou']}",
        "Pixel accuracy": f"{scores['pixel_accuracy']}%",
        "Unknown": f"{scores['unknown']}%",
        "Confidence": f"calibration error {tally.calibration_error():.3f}, AUROC {tally.confidence_auroc():.3f}",
    }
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
    tally, scores = model.tally, model.tally.scores()
    true, given = tally.confusion.sum(1), tally.confusion.sum(0)
    rows = [
        [
            entry.name,
            100 * true[i] / true.sum(),
            scores[f"iou_{entry.name}"],
            100 * row[i] / true[i],
            100 * row[i] / given[i] if given[i] else None,
            scores.get(f"{entry.name}_as_drivable"),
        ]
        for i, (entry, row) in enumerate(zip(tally.classes, tally.confusion, strict=True))
        if true[i]
    ]
    return Table(
        f"{model.name}, by class (%)", ["Class", "Share", "IoU", "Recall", "Precision", "Called drivable"], rows
    )


def _confusion(model: Scored) -> Table:
    classes = model.tally.classes
    rows = [
        [f"{i} {classes[i].name}", *(100 * row / row.sum())] for i, row in enumerate(model.tally.confusion) if row.any()
    ]
    title = f"Confusion of {model.name}: the percentage of each true class that got each label"
    return Table(title, ["", *map(str, range(len(classes))), "unknown"], rows)
