"""One module for each command. They import heavy libraries inside the command, so that help stays quick."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from underfoot.extract import CellRows, Surf

PATH = click.Path(path_type=Path)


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
    type=click.Choice(["colour", "grey"]),
    help="The kind of camera.  [default: as the frames are; SURF is always grey]",
)
extractor_option = click.option(
    "--extractor", type=click.Choice(["surf", "cells"]), required=True, help="Where the rows come from."
)


def row_extractor(name: str) -> "Surf | CellRows":
    from underfoot.extract import CellRows, Surf

    return Surf() if name == "surf" else CellRows()
