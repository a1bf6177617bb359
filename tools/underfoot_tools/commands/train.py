from typing import TYPE_CHECKING, Any

import click

from underfoot_export.training.methods import METHODS, SHARE, USUAL_VALID_SHARE, every_option
from underfoot_export.training.options import OptionError

from . import Number, cluster_option, dataset_options, input_option, output_option, overwrite_option
from .flags import is_typed, refuse_typed
from .train_flags import TrainCommand, method_options, number_in

if TYPE_CHECKING:
    from underfoot.model.intake import Radiometric
    from underfoot_export.training.job import Trained

CELSIUS = Number(-273, 3000)


@click.command(cls=TrainCommand)
@dataset_options
@click.option("--method", type=click.Choice(list(METHODS)), help="What to train.  [default: what suits the data]")
@click.option("--from", "base", metavar="MODEL", help="Teach this model your classes; it keeps its others.")
@click.option("--drivable", multiple=True, metavar="CLASS", help="Give a class this role, with no classes.csv.")
@click.option("--landable", multiple=True, metavar="CLASS", help="Likewise.")
@click.option(
    "--valid-share",
    type=number_in(SHARE),
    default=USUAL_VALID_SHARE,
    help="Of a dataset with no splits, the share to keep for scoring.",
)
@cluster_option
@output_option
@overwrite_option
@input_option
@click.option("--range-celsius", type=(CELSIUS, CELSIUS), metavar="LOW HIGH", help="Make a radiometric model.")
@click.option("--kelvin-per-count", type=Number(1e-4, 10), default=0.01, help="Of a radiometric camera.")
@method_options
def train(*, kind: Any, range_celsius: tuple[float, float] | None, kelvin_per_count: float, **flags: Any) -> None:
    """Train a model on labelled frames: a dataset's train split, the split named, or most of one with no splits."""
    from underfoot_export.training.job import Job, run

    typed = {name: value for name, value in flags.items() if is_typed(name)}
    options = {name: typed.pop(name) for name in every_option() if name in typed}
    job = Job(input=kind, radiometric=_radiometric(range_celsius, kelvin_per_count), options=options, **typed)
    try:
        trained = run(job, announce=click.echo)
    except OptionError as error:
        raise click.UsageError(str(error)) from None
    _show(trained)


def _radiometric(range_celsius: tuple[float, float] | None, kelvin_per_count: float) -> "Radiometric | None":
    from underfoot.model.intake import Radiometric

    if not range_celsius:
        refuse_typed(["kelvin_per_count"], "needs --range-celsius")
        return None
    try:
        return Radiometric(*range_celsius, kelvin_per_count)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--range-celsius") from None


def _show(trained: "Trained") -> None:
    model = trained.model
    click.echo(
        f"Wrote {model.name} ({len(model.data) / 1000:.0f} kB): {model.spec.method} for {model.spec.input} frames, "
        f"view {trained.view}, from {len(trained.learned.samples)} frames."
    )
    own = len(trained.learned.table.classes)  # the user's classes come first
    names = [f"{entry.name} ({entry.role})" if entry.role else entry.name for entry in model.spec.classes]
    click.echo("Classes: " + ", ".join(names[:own]))
    if names[own:]:
        click.echo("Then, kept from the base: " + ", ".join(names[own:]))
    if not any(entry.role in ("drivable", "landable") for entry in model.spec.classes[:own]):
        click.echo("No class of yours is free to drive or land on; name those that are with --drivable or --landable.")
    if trained.scores:
        click.echo(
            f"On the {len(trained.held.samples)} frames kept out: mIoU {trained.scores['miou']}, "
            f"{trained.scores['pixel_accuracy']}% of pixels right."
        )
