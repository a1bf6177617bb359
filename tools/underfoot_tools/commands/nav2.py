from pathlib import Path

import click

from . import PATH


@click.command()
@click.option("--config", type=PATH, help="The vehicle's TOML file.  [default: the service's]")
@click.option("--model", help="A shipped model's name, or a file.  [default: the config's]")
def nav2(config: Path | None, model: str | None) -> None:
    """Print the parameters with which stock Nav2 avoids what this vehicle sees, and stops when it cannot see."""
    from underfoot import load_config
    from underfoot.ros.environment import enter_environment
    from underfoot_tools.nav2 import parameters_for

    from .deploy_options import store

    release = store().linked("current")
    settings = load_config(config or (release and release / "settings/vehicle.toml"), {"model.name": model})
    if settings.mounting.camera_info:
        enter_environment(settings.ros)
    click.echo(parameters_for(settings))
