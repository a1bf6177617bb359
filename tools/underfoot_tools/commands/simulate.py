from pathlib import Path

import click

from . import PATH


@click.command()
@click.argument("folder", type=PATH)
@click.option("--scene", type=click.Choice(["drive", "flight", "course"]), default="drive", help="What to simulate.")
@click.option(
    "--frames", type=click.IntRange(1, 10_000), default=24, help="For training; validation gets a quarter as many."
)
def simulate(folder: Path, scene: str, frames: int) -> None:
    """Write a simulated dataset, to try training without any download."""
    from underfoot_export.data.simulate import write_simulated

    write_simulated(folder, scene, frames)
    click.echo(f"Wrote a simulated dataset to {folder}.")
