from pathlib import Path
from typing import Any

import click

from . import (
    claim_output,
    cluster_option,
    dataset_options,
    extractor_option,
    input_option,
    output_option,
    overwrite_option,
    row_extractor,
)


@click.command()
@dataset_options
@extractor_option
@output_option
@overwrite_option
@input_option
@cluster_option
def features(
    *,
    dataset: Path,
    extractor: str,
    classes: Path | None,
    output: Path,
    overwrite: bool,
    kind: Any,
    band: int | None,
    images: Path | None,
    cluster: str | None,
) -> None:
    """Write labelled rows for training elsewhere, as .npz, .csv or .libsvm."""
    from underfoot_export import parallel
    from underfoot_export.data.opening import open_dataset
    from underfoot_export.training.feature_file import write_features

    data = open_dataset(dataset, ["train"], classes, band=band, images=images)
    data = data.for_model(kind, one_channel=extractor == "surf")
    claim_output(output, overwrite)
    with parallel.cluster(cluster):
        count = write_features(output, data, row_extractor(extractor))
    labels = ", ".join(f"{index} {name}" for index, name in enumerate(data.table.names))
    click.echo(f"Wrote {count} rows to {output}. Labels: {labels}.")
