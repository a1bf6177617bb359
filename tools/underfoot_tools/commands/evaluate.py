import json
from pathlib import Path
from typing import Any

import click

from . import PATH, claim_output, dataset_options, input_option, overwrite_option, prior_option


@click.command()
@click.argument("model")
@dataset_options
@input_option
@prior_option
@click.option("--compare", metavar="MODEL", help="A second model, to set beside the first.")
@click.option("--report", type=PATH, metavar="HTML", help="Write one page with the figures and the worst frames.")
@overwrite_option
@click.option("--json", "as_json", is_flag=True, help="Print the first model's figures as JSON.")
def evaluate(
    *,
    model: str,
    dataset: Path,
    classes: Path | None,
    images: Path | None,
    band: int | None,
    kind: Any,
    priors: dict[str, float],
    compare: str | None,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Score a model on labelled frames: a dataset's valid split, the split named, or what its training kept out."""
    from underfoot import Labeler
    from underfoot_export.data.opening import open_dataset
    from underfoot_export.data.provenance import fair_part
    from underfoot_export.scoring import tally as scoring
    from underfoot_tools.reports.scores import Scored, as_text, write_report

    if report:
        claim_output(report, overwrite)
    data = open_dataset(dataset, ["valid", "test"], classes, band=band, images=images)
    labelers = [Labeler(model, input=kind, priors=priors)]
    if compare:
        labelers.append(Labeler(compare, input=kind))
    for labeler in labelers:
        data = fair_part(data, labeler)
    names = [Path(labeler.model.name).name for labeler in labelers]
    if len(set(names)) < len(names):  # only their folders tell them apart
        names = [labeler.model.name for labeler in labelers]
    models = [
        Scored(name, labeler, scoring.evaluate(labeler, data)) for name, labeler in zip(names, labelers, strict=True)
    ]
    click.echo(json.dumps(models[0].tally.scores(), indent=2) if as_json else as_text(models, data))
    if report:
        write_report(report, models, data)
        click.echo(f"Wrote {report}.", err=True)
