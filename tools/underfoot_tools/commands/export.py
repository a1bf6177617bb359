from pathlib import Path
from typing import Any

import click

from . import (
    PATH,
    claim_output,
    credit_option,
    extractor_option,
    input_option,
    output_option,
    overwrite_option,
    row_extractor,
)
from .flags import refuse_typed


@click.command()
@click.argument("classifier", type=PATH)
@extractor_option
@click.option("--classes", type=PATH, required=True, help="The class table that it was trained with.")
@output_option
@overwrite_option
@input_option
@credit_option
@click.option("--trust", multiple=True, metavar="TYPE", help=".skops: a further type to allow.")
@click.option(
    "--activation", type=click.Choice(["tanh", "relu", "sigmoid"]), default="tanh", help=".npz: of the hidden layers."
)
@click.option("--softmax", is_flag=True, help=".npz: the outputs are logits, not fitted to +1 and -1.")
def export(
    *,
    classifier: Path,
    extractor: str,
    classes: Path,
    output: Path,
    overwrite: bool,
    kind: Any,
    credit: str,
    trust: tuple[str, ...],
    activation: str,
    softmax: bool,
) -> None:
    """Make a model file of a classifier trained elsewhere: .skops, libsvm or .npz."""
    from underfoot.system.extras import require
    from underfoot_export.data.class_file import read_class_table

    require("train")
    from underfoot_export.foreign.classifier import compile_foreign
    from underfoot_export.foreign.reading import format_of, read_foreign
    from underfoot_export.graphs.writer import write_model

    table = read_class_table(classes)
    settings = row_extractor(extractor)
    claim_output(output, overwrite)
    if kind in (None, "colour"):
        kind = "grey" if extractor == "surf" else "colour"
    found = format_of(classifier)
    if found != "skops":
        refuse_typed(["trust"], f"is for a .skops file, and {classifier} is none; leave it out")
    if found != "npz":
        refuse_typed(["activation", "softmax"], f"is for a .npz of weights, and {classifier} is none; leave it out")
    foreign = read_foreign(
        classifier, settings.columns, trusted=trust, activation=activation, output="softmax" if softmax else "clip"
    )
    gap = write_model(output, compile_foreign(foreign, table, settings, kind=kind, credit=credit))
    click.echo(f"Wrote {output} ({output.stat().st_size / 1000:.0f} kB); it matches {classifier} within {gap:.1g}.")
