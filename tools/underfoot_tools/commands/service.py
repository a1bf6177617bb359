import os
import signal
from pathlib import Path
from typing import Any

import click

from . import PATH
from .loop_options import follow


@click.command()
@click.option("--config", type=PATH, required=True, help="The vehicle's TOML file.")
def service(config: Path) -> None:
    """Label for ever, as the systemd unit does: wait for the camera, publish, and keep the last frames."""
    from underfoot import load_config
    from underfoot.build import whole_loop
    from underfoot_tools.board.service import Supervised

    state = Path(os.environ.get("STATE_DIRECTORY", "underfoot-runs"))
    loop = whole_loop(load_config(config, {"source.wait": True}), state=state)
    loop.outlives_sinks = True
    boxes: list[Any] = [sink for sink in loop.sinks if hasattr(sink, "request")]
    signal.signal(signal.SIGUSR1, lambda *_: [box.request() for box in boxes])
    try:
        Supervised(loop).follow(follow(loop, None))
    except Exception:
        for box in boxes:
            box.save()
        raise
