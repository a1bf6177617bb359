import os
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

import click

os.environ.setdefault("TQDM_DISABLE", "1")

SUITES = ("models", "robustness", "hidden", "papers", "service", "soak", "outputs", "learning", "landing", "commands")
_EXISTING = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option(
    "--data", type=_EXISTING, help="Holds ycor/, naip-nir/ and thermal-drive/. Without it, simulated frames are timed."
)
@click.option("--peers", type=_EXISTING, help="Holds peer.py and the peers' networks.")
@click.option("--opencv-python", type=_EXISTING, help="An interpreter with OpenCV 3.4.2, for the SURF reference.")
@click.option("--plot", type=click.Path(path_type=Path), default="build/accuracy-time.png")
@click.option("--seconds", type=click.FloatRange(5), default=600.0, help="The length of the soak.")
@click.option("--base", type=_EXISTING, help="For `learning`: a model of the summer frames, to spare training one.")
def main(suites: tuple[str, ...], **settings: Any) -> None:
    """Run these benchmarks, or else `models`."""
    import cv2

    from .common import Setup

    cv2.setNumThreads(1)
    warnings.simplefilter("ignore", FutureWarning)  # stock tools use what scikit-learn is retiring
    setup = Setup(**settings)
    for suite in suites or SUITES[:1]:
        for table in import_module(f"{__package__}.{suite}").run(setup):
            click.echo(table)


main()
