from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from underfoot_export.training import METHODS, Options

from . import (
    PATH,
    POSITIVE,
    Number,
    band_option,
    classes_option,
    credit_option,
    input_option,
    output_option,
    overwrite_option,
)


@click.command()
@click.argument("dataset", type=PATH)
@click.option("--method", type=click.Choice(list(METHODS)), default="cells-mlp", help="What to train.")
@classes_option
@output_option
@overwrite_option
@input_option
@band_option
@click.option(
    "--range-celsius",
    type=(Number(-273, 3000), Number(-273, 3000)),
    metavar="LOW HIGH",
    help="Make a radiometric model.",
)
@click.option("--kelvin-per-count", type=Number(1e-4, 10), default=0.01, help="Of a radiometric camera.")
@click.option(
    "--view",
    type=click.Choice(["ahead", "above"]),
    help="Where the camera looks from.  [default: above, if a class is landable and none is sky]",
)
@credit_option
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=Options.seed, help="The same seed gives the same model."
)
@click.option("--steps", type=click.IntRange(1), help="Training steps of a network.  [default: by the amount of data]")
@click.option("--outliers", type=Number(0, 0.5), default=Options.outliers, help="surf: the share of points to drop.")
@click.option("--svm-c", type=POSITIVE, default=Options.svm_c, help="svm: the penalty.")
@click.option("--svm-gamma", type=POSITIVE, help="svm: the kernel's gamma.  [default: 8 for surf, 2 for texton]")
@click.option("--textons", type=click.IntRange(2, 8192), default=Options.textons, help="texton: the vocabulary's size.")
@click.option(
    "--segmentation",
    type=click.Choice(["superpixels", "bands"]),
    default=Options.segmentation,
    help="texton: bands of intensity are the paper's.",
)
@click.option(
    "--regions",
    type=click.IntRange(1, 256),
    help="texton: regions in a frame.  [default: 4 bands, or about 80 superpixels]",
)
@click.option("--views", type=click.IntRange(1), help="cells: augmented views to make.  [default: by the method]")
@click.option("--batch", type=click.IntRange(2, 4096), default=Options.batch, help="cells-context: views in a step.")
@click.option(
    "--holdout", type=Number(0, 0.5), default=Options.holdout, help="cells-context: the share kept for calibration."
)
@click.option(
    "--caution",
    type=Number(0, 5),
    default=Options.caution,
    help="cells-context: how much a rare class with no role counts against driving.",
)
@click.option(
    "--simulated", type=Number(0, 0.5), default=Options.simulated, help="cells-context: the share of views from sim:."
)
@click.option("--teacher", metavar="NAME", help="cells-context: a DINOv2 to learn from, such as facebook/dinov2-small.")
def train(
    dataset: Path,
    classes: Path | None,
    output: Path,
    overwrite: bool,
    kind: Any,
    band: int | None,
    range_celsius: tuple[float, float] | None,
    kelvin_per_count: float,
    view: str | None,
    **choices: Any,
) -> None:
    """Train a model on labelled frames: a dataset's train split, or the split named."""
    from underfoot.files import check_writable
    from underfoot.intake import Radiometric
    from underfoot_export import training
    from underfoot_export.dataset import open_dataset

    try:
        mapping = Radiometric(*range_celsius, kelvin_per_count) if range_celsius else None
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--range-celsius") from None
    data = open_dataset(dataset, ["train"], classes, band).for_model(
        kind, mapping, not choices["method"].startswith("cells")
    )
    roles = {entry.role for entry in data.table.classes}
    view = view or ("above" if "landable" in roles and "sky" not in roles else "ahead")
    check_writable(output, overwrite)
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    compiled = training.train(data, Options(upright=view == "ahead", checkpoint=checkpoint, **choices))

    from underfoot_export.model_writer import write_model

    write_model(output, compiled)
    for saved in ("teacher.pt", "student.pt"):
        (checkpoint / saved).unlink(missing_ok=True)
    with suppress(OSError):
        checkpoint.rmdir()
    click.echo(
        f"Wrote {output} ({output.stat().st_size / 1000:.0f} kB): {compiled.spec.method} for {compiled.spec.input} "
        f"frames, view {view}, "
        f"{len(compiled.spec.classes)} classes, from {len(data.samples)} frames."
    )
