import os
import signal
from pathlib import Path

import click

from . import PATH


@click.command()
@click.option("--config", type=PATH, required=True, help="The vehicle's TOML file.")
def service(config: Path) -> None:
    """Label for ever, as the systemd unit does: wait for the camera, publish, and keep the last frames."""
    from underfoot import Loop, load_config
    from underfoot.ros.environment import enter_environment
    from underfoot_tools.board.service import Supervised
    from underfoot_tools.following import follow

    folder = Path(os.environ.get("STATE_DIRECTORY", "underfoot-runs"))
    settings = load_config(config)
    enter_environment(settings.ros)
    loop = Loop(config=settings, wait_for_sensor=True, service_folder=folder)
    signal.signal(signal.SIGUSR1, lambda *_: loop.request_save())
    Supervised(loop).follow(follow(loop, None))
