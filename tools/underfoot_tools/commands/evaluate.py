import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..tables import text_table
from . import PATH, band_option, classes_option, input_option, prior_option

if TYPE_CHECKING:
    from underfoot_export.scoring import Tally


@click.command()
@click.argument("model")
@click.argument("dataset", type=PATH)
@classes_option
@input_option
@band_option
@prior_option
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def evaluate(
    model: str,
    dataset: Path,
    classes: Path | None,
    kind: Any,
    band: int | None,
    priors: dict[str, float],
    as_json: bool,
) -> None:
    """Score a model on labelled frames: a dataset's valid split, or the split named."""
    from underfoot import Labeler
    from underfoot_export import scoring
    from underfoot_export.dataset import open_dataset

    data = open_dataset(dataset, ["valid", "val", "test"], classes, band)
    tally = scoring.evaluate(Labeler(model, input=kind, priors=priors), data)
    click.echo(json.dumps(tally.scores(), indent=2) if as_json else f"{model} on {data.split}\n{_figures(tally)}")


def _figures(tally: "Tally") -> str:
    scores, names = tally.scores(), [entry.name for entry in tally.classes]
    true, given = tally.confusion.sum(1), tally.confusion.sum(0)
    per_class = [
        [
            name,
            100 * true[i] / true.sum(),
            scores[f"iou_{name}"],
            100 * row[i] / true[i],
            100 * row[i] / given[i] if given[i] else "",
            scores.get(f"{name}_as_drivable", ""),
        ]
        for i, (name, row) in enumerate(zip(names, tally.confusion, strict=True))
        if true[i]
    ]
    confusion = [[f"{i} {names[i]}", *(100 * row / row.sum())] for i, row in enumerate(tally.confusion) if row.any()]
    return "\n".join(
        [
            f"{tally.frames} frames, {tally.unfamiliar_frames} unfamiliar",
            f"mIoU {scores['miou']}, pixel accuracy {scores['pixel_accuracy']}%, unknown {scores['unknown']}%",
            f"Confidence: calibration error {tally.calibration_error():.3f}, AUROC {tally.confidence_auroc():.3f}\n",
            *_region_figures(tally),
            text_table(["Class (%)", "Share", "IoU", "Recall", "Precision", "Called drivable"], per_class),
            "\nConfusion: the percentage of each true class (row) that got each label (column)",
            text_table(["", *map(str, range(len(names))), "unknown"], confusion),
        ]
    )


def _region_figures(tally: "Tally") -> list[str]:
    regions = tally.regions
    if not regions.automatic:
        return []
    return [
        f"Marked regions: {regions.marked_right / max(regions.marked, 1):.1%} of {regions.marked} right, "
        f"{regions.marked_area_right / max(regions.marked_area, 1):.1%} by area",
        f"Automatic regions: {regions.first_right / regions.automatic:.1%} of {regions.automatic} right with one "
        "candidate, "
        f"{regions.either_right / regions.automatic:.1%} with two\n",
    ]
