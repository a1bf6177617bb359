import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from underfoot_export.training import METHODS, Options

from . import (
    POSITIVE,
    Number,
    claim_output,
    cluster_option,
    credit_option,
    dataset_options,
    input_option,
    output_option,
    overwrite_option,
)
from .flags import is_typed, refuse_typed
from .train_flags import named_method, refuse_unused

if TYPE_CHECKING:
    from underfoot.classes import Role, TerrainClass
    from underfoot.model.file import ModelSpec
    from underfoot_export.data.dataset import Dataset

log = logging.getLogger(__name__)

LEAST_TO_CUT = 5  # frames


def _hidden(ctx: click.Context, param: click.Parameter, text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[1-9]\d{0,2}([,x -]+[1-9]\d{0,2}){0,7}", text.strip()):
        raise click.BadParameter("expected up to eight layers of under 1000 units, such as 40,40.")
    return tuple(map(int, re.findall(r"\d+", text)))


@click.command()
@dataset_options
@click.option("--method", type=click.Choice(list(METHODS)), help="What to train.  [default: what suits the data]")
@click.option("--from", "base", metavar="MODEL", help="Teach this model your classes; it keeps its others.")
@click.option("--drivable", multiple=True, metavar="CLASS", help="Give a class this role, with no classes.csv.")
@click.option("--landable", multiple=True, metavar="CLASS", help="Likewise.")
@click.option(
    "--valid-share",
    type=Number(0, 0.5),
    default=0.15,
    help="Of a dataset with no splits, the share to keep for scoring.",
)
@cluster_option
@output_option
@overwrite_option
@input_option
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
@click.option(
    "--descriptor",
    type=click.Choice(["surf-64", "u-surf-64", "u-surf-36", "u-surf-32", "u-surf-32abs"], case_sensitive=False),
    default=Options.descriptor,
    help="surf: u- is upright.",
)
@click.option(
    "--subset",
    type=click.Choice(["all", "dense", "non-dense"]),
    default="all",
    help="surf: dense points have five neighbours of their class.",
)
@click.option("-k", "--neighbours", type=click.IntRange(1, 5), default=Options.neighbours, help="surf-knn: k.")
@click.option(
    "--trainer", type=click.Choice(["adam", "lm", "rprop"]), default="adam", help="surf-mlp: lm is Levenberg-Marquardt."
)
@click.option("--hidden", default="60,60", callback=_hidden, help="mlp: the units in each hidden layer.")
@click.option("--svm-search", is_flag=True, help="svm: find C and gamma by cross-validation.")
@click.option("--svm-c", type=POSITIVE, default=Options.svm_c, help="svm: the penalty.")
@click.option("--svm-gamma", type=POSITIVE, help="svm: the kernel's gamma.  [default: 8 for surf, 2 for texton]")
@click.option(
    "--words",
    type=click.Choice(["both", "texton", "intensity", "sift", "grif"]),
    default="both",
    help="texton: what a region's histogram counts; both is textons and intensities.",
)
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
@click.option(
    "--batch", type=click.IntRange(2, 4096), help="cells-context: views in a step.  [default: 32, or 8 with --from]"
)
@click.option(
    "--holdout",
    type=Number(0, 0.5),
    help="cells-context: the share kept for calibration.  [default: 0.1 of 40 frames or more; none with --from]",
)
@click.option(
    "--caution",
    type=Number(0, 5),
    help="cells-context: how much a rare class with no role counts against driving.  [default: 0, or the base's]",
)
@click.option(
    "--simulated", type=Number(0, 0.5), default=Options.simulated, help="cells-context: the share of views from sim:."
)
@click.option("--teacher", metavar="NAME", help="cells-context: a DINOv2 to learn from, such as facebook/dinov2-small.")
def train(
    dataset: Path,
    classes: Path | None,
    images: Path | None,
    band: int | None,
    output: Path,
    overwrite: bool,
    kind: Any,
    range_celsius: tuple[float, float] | None,
    kelvin_per_count: float,
    view: str | None,
    drivable: tuple[str, ...],
    landable: tuple[str, ...],
    valid_share: float,
    cluster: str | None,
    **choices: Any,
) -> None:
    """Train a model on labelled frames: a dataset's train split, the split named, or most of one with no splits."""
    from underfoot import Labeler
    from underfoot.model.file import load_model
    from underfoot.model.intake import Radiometric
    from underfoot.system.extras import require
    from underfoot_export import parallel, training
    from underfoot_export.data.checks import checked_dataset
    from underfoot_export.data.dataset import open_dataset
    from underfoot_export.data.provenance import notes_on
    from underfoot_export.scoring.tally import evaluate
    from underfoot_export.training.choice import choose_method, kept_roles, with_roles

    try:
        mapping = Radiometric(*range_celsius, kelvin_per_count) if range_celsius else None
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--range-celsius") from None
    if not range_celsius:
        refuse_typed(["kelvin_per_count"], "needs --range-celsius")
    choices["method"] = method = named_method(choices)
    if method:
        refuse_unused(choices)
    require("train")
    claim_output(output, overwrite)
    base = load_model(choices["base"]).spec if choices["base"] else None
    if base and base.input in ("nir", "thermal") and kind in (None, base.input):
        kind = base.input
        mapping = mapping or (base.mapping if isinstance(base.mapping, Radiometric) else None)
    roles: dict[Role, tuple[str, ...]] = {"drivable": drivable, "landable": landable}
    opened = open_dataset(dataset, ["train"], classes, band, images, for_checking=True)
    data = with_roles(opened, choices["base"] or "offroad", roles)
    view = view or _usual_view(data, base)
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    with parallel.cluster(cluster):
        data = checked_dataset(data, [entry.name for entry in base.classes] if base else ())
        data = data.for_model(kind, mapping, base.planes == 1 if base else not (method or "cells").startswith("cells"))
        data, held = _cut_for_scoring(data, valid_share)
        if not method:
            choices["method"], choices["base"], reason = choose_method(data, view == "ahead")
            picked = f"--from {choices['base']}" if choices["base"] else f"--method {choices['method']}"
            click.echo(f"Picked {picked}: {reason}.")
            refuse_unused(choices)
        options = Options(upright=view == "ahead", checkpoint=checkpoint, **choices)
        options = replace(options, roles=kept_roles(roles, opened, data, options))
        compiled = training.train(data, options)

    from underfoot_export.graphs.writer import write_model

    write_model(output, compiled, notes_on(data, held))
    for saved in ("teacher.pt", "student.pt"):
        (checkpoint / saved).unlink(missing_ok=True)
    with suppress(OSError):
        checkpoint.rmdir()
    spec = compiled.spec
    click.echo(
        f"Wrote {output} ({output.stat().st_size / 1000:.0f} kB): {spec.method} for {spec.input} frames, view {view}, "
        f"from {len(data.samples)} frames."
    )
    _show_classes(spec.classes, len(data.table.classes))
    if held.samples and held.counts is not None and held.counts.any():
        scores = evaluate(Labeler(output, input=kind), replace(held, intake=None)).scores()
        click.echo(
            f"On the {len(held.samples)} frames kept out: mIoU {scores['miou']}, "
            f"{scores['pixel_accuracy']}% of pixels right."
        )


def _usual_view(data: "Dataset", base: "ModelSpec | None") -> str:
    roles = {entry.role for entry in data.table.classes}
    base_is_from_above = base is not None and not getattr(base.extractor, "upright", True)
    return "above" if base_is_from_above or ("landable" in roles and "sky" not in roles) else "ahead"


def _cut_for_scoring(data: "Dataset", share: float) -> tuple["Dataset", "Dataset"]:
    """The frames to learn from, and those to score."""
    if data.is_split and share:
        refuse_typed(["valid_share"], f"is for a dataset with no splits, and {data.split} is a split; leave it out")
    too_few = len(data.samples) < LEAST_TO_CUT and not is_typed("valid_share")
    rest, held = data.cut(0 if data.is_split or too_few else share)
    if held.samples:
        log.info("No split is given, so %d frames in blocks are kept out for scoring.", len(held.samples))
    elif share:
        refuse_typed(
            ["valid_share"], f"can spare none of these {len(data.samples)} frames; label more, or leave it out"
        )
    return rest, held


def _show_classes(classes: Sequence["TerrainClass"], own: int) -> None:
    """The first `own` are the user's."""
    names = [f"{entry.name} ({entry.role})" if entry.role else entry.name for entry in classes]
    click.echo("Classes: " + ", ".join(names[:own]))
    if names[own:]:
        click.echo("Then, kept from the base: " + ", ".join(names[own:]))
    if not {"drivable", "landable"} & {entry.role for entry in classes[:own]}:
        click.echo("No class of yours is free to drive or land on; name those that are with --drivable or --landable.")
