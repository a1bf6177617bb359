from pathlib import Path

import click

from underfoot import UnderfootError

from . import PATH, cluster_option


@click.command()
@click.argument("drives", nargs=-1, required=True, type=PATH)
@click.option(
    "-o", "--out", "folder", type=PATH, required=True, help="Gets a folder for each drive, as `run` writes it."
)
@click.option("--config", type=PATH, help="The vehicle's TOML file; its source and outputs are not used.")
@click.option("--model", help="A shipped model's name, or a file.")
@click.option(
    "--overlay/--no-overlay", default=None, help="Write a video of the labels over the frames.  [default: on]"
)
@cluster_option
def label(
    drives: tuple[Path, ...],
    folder: Path,
    config: Path | None,
    model: str | None,
    overlay: bool | None,
    cluster: str | None,
) -> None:
    """Label many recorded drives at once, each on a core or a Dask worker. Those done already are skipped."""
    from underfoot_tools.labelling import label_drives, portable_config

    settings = portable_config(config, model=model, overlay=overlay)
    outcomes = label_drives(drives, folder, config=settings, cluster=cluster)
    for drive, outcome in zip(drives, outcomes, strict=True):
        click.echo(f"{drive}: {outcome.text}")
    failed = [outcome for outcome in outcomes if not outcome.done]
    if failed:
        raise UnderfootError(f"{len(failed)} of {len(drives)} drives could not be labelled; any others are in {folder}")
