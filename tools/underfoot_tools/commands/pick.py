from pathlib import Path
from typing import Any

import click

from . import PATH, band_option, input_option


@click.command()
@click.argument("source")
@click.option("-o", "--out", "--output", "folder", type=PATH, required=True, help="The folder for the frames.")
@click.option("-n", "--frames", "--count", "count", type=click.IntRange(1, 5000), default=20, help="How many to pick.")
@click.option("--config", type=PATH, help="The vehicle's TOML file, for its mounting and model.")
@click.option("--model", help="The model that guesses.  [default: a shipped one that takes the frames]")
@click.option("--no-guesses", is_flag=True, help="Leave the frames bare, for drawing a few strokes.")
@click.option("--driven", is_flag=True, help="Mark the ground that the wheels later crossed, by the odometry.")
@click.option("--odometry", metavar="TOPIC", help="With --driven, a bag's odometry.")
@click.option("--depth", metavar="TOPIC", help="With --driven, a bag's depth images, to mark what stood in the way.")
@click.option("--points", metavar="TOPIC", help="Likewise, a bag's point cloud.")
@click.option("--topic", help="The image topic to read from a ROS 2 bag.")
@input_option
@band_option
def pick(
    *,
    source: str,
    folder: Path,
    count: int,
    config: Path | None,
    model: str | None,
    no_guesses: bool,
    driven: bool,
    topic: str | None,
    kind: Any,
    band: int | None,
    **sensors: str | None,
) -> None:
    """Choose the frames most worth labelling from a video, images or a recording, with the model's guesses."""
    from underfoot import Labeler, load_config
    from underfoot.build import as_recorded, mounting_of, source_of
    from underfoot.system.claims import claimed_folder
    from underfoot_export.data.driven import DrivenPicker
    from underfoot_export.data.picking import CVAT, Picker

    if not driven and any(sensors.values()):
        raise click.UsageError("--odometry, --depth and --points need --driven.")
    if driven and (model or no_guesses):
        raise click.UsageError("--driven makes no guesses; leave out --model and --no-guesses.")
    click.get_current_context().with_resource(claimed_folder(folder))
    flags = {
        "source.address": source,
        "source.topic": topic,
        "source.input": kind,
        "source.band": band,
        "model.name": model,
    }
    settings = load_config(config, flags | {f"source.{name}": topic for name, topic in sensors.items()})
    frames = source_of(settings)
    frames.kind = settings.source.input or frames.kind
    mounting = mounting_of(settings, frames)
    if driven:
        written = DrivenPicker(frames, mounting, as_recorded(settings, frames, mounting).ground).pick(count, folder)
        click.echo(
            f"Wrote {len(written)} frames to {folder}. Look them over, and run: underfoot train {folder} -o mine.onnx"
        )
        return
    labeler = Labeler(settings.model.name, input=frames.kind) if settings.model.name else None
    written = Picker(frames, mounting, labeler).pick(count, folder, with_guesses=not no_guesses)
    click.echo(
        f"Wrote {len(written)} frames to {folder}. Open that folder in LabelMe, or import {folder / CVAT} into CVAT."
    )
