from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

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
    from underfoot import load_config
    from underfoot.model.shipped import shipped_names
    from underfoot.sources.files.recordings import is_recording
    from underfoot.system.addresses import redacted
    from underfoot_export import parallel
    from underfoot_tools.labelling import folder_name, label_drive

    places = [drive.resolve() for drive in drives]
    for drive, place in zip(drives, places, strict=True):
        if not (place.exists() or is_recording(place)):
            raise UnderfootError(f"{redacted(str(drive))}: no such file or folder; give videos, folders or recordings")
    if twice := [name for name, count in Counter(map(folder_name, places)).items() if count > 1]:
        raise UnderfootError(f"two drives are named {twice[0]}; rename one, or label them into different folders")
    model = str(Path(model).absolute()) if model and model not in shipped_names() else model
    settings = load_config(config and config.absolute(), {"model.name": model, "output.overlay": overlay})
    folder.mkdir(parents=True, exist_ok=True)
    # Hidden, and ours to remove, so that a worker that dies leaves no half of a run.
    with TemporaryDirectory(prefix=".", dir=folder.absolute()) as scratch, parallel.cluster(cluster):
        work = partial(label_drive, settings, Path(scratch))
        if cluster or len(drives) > 1:
            outcomes = list(parallel.each(work, places, "Labelling", processes=True))
        else:
            outcomes = [work(places[0])]
    for drive, (said, _) in zip(drives, outcomes, strict=True):
        click.echo(f"{drive}: {said}")
    if failed := sum(not done for _, done in outcomes):
        raise UnderfootError(f"{failed} of {len(drives)} drives could not be labelled; any others are in {folder}")
