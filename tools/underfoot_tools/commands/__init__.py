"""One module for each command. They import heavy libraries inside the command, so that help stays quick."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from underfoot.model.extract import CellRows, Surf

PATH = click.Path(path_type=Path)


def claim_output(path: Path, overwrite: bool) -> None:
    """Until the running command ends, no other can write to it."""
    from underfoot.system.claims import claimed_file

    click.get_current_context().with_resource(claimed_file(path, overwrite))


class Number(click.FloatRange):
    """A range that, unlike click's own, refuses nan and inf."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


POSITIVE = Number(0, min_open=True)

classes_option = click.option("--classes", type=PATH, help="A class table to use instead of the dataset's classes.csv.")
credit_option = click.option("--credit", default="", help="Credit for the training data, kept in the model file.")
output_option = click.option("-o", "--output", type=PATH, required=True, help="The file to write.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace the output if it exists.")
input_option = click.option(
    "--input",
    "kind",
    type=click.Choice(["colour", "grey", "nir", "thermal"]),
    help="What the frames are; nir is near infrared.  [default: as they look; 16 bits are thermal]",
)
band_option = click.option("--band", type=click.IntRange(1), help="Read this band of each file, counting from 1.")
cluster_option = click.option(
    "--cluster", metavar="ADDRESS", help="A Dask scheduler to work on, instead of these cores."
)


def dataset_options(command: Callable[..., None]) -> Callable[..., None]:
    images = click.option("--images", type=PATH, help="The pictures' folder, if the labels were exported without them.")
    return click.argument("dataset", type=PATH)(classes_option(images(band_option(command))))


def shares_by_class(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, float]:
    try:
        return {name.strip(): float(share) for name, share in (pair.rsplit("=", 1) for pair in pairs)}
    except ValueError:
        raise click.BadParameter("expected a class and its share, such as water=0.05.") from None


prior_option = click.option(
    "--prior",
    "priors",
    multiple=True,
    metavar="CLASS=SHARE",
    callback=shares_by_class,
    help="How common a class is here, from 0 to 1.",
)
extractor_option = click.option(
    "--extractor", type=click.Choice(["surf", "cells"]), required=True, help="Where the rows come from."
)


def row_extractor(name: str) -> "Surf | CellRows":
    from underfoot.model.extract import CellRows, Surf

    return Surf() if name == "surf" else CellRows()
