import os
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from underfoot import UnderfootError

from . import SUITES

# The folder of the data without which a suite has nothing to show. Others only leave some tables out.
NEEDED_DATA = {
    "travel": "elsewhere",
    "robustness": "ycor",
    "learning": "ycor",
    "landing": "naip-nir",
    "aerial": "hit-uav",
}
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option(
    "--data",
    type=_FOLDER,
    help="Holds ycor/, naip-nir/, elsewhere/ and more. Without it, simulated frames are timed.",
)
@click.option("--network", "networks", type=_FILE, multiple=True, help="An ONNX segmentation network to race.")
@click.option("--peers", type=_FOLDER, help="Holds peer.py and the peers' networks.")
@click.option("--opencv-python", type=_FILE, help="An interpreter with OpenCV 3.4.2, for the SURF reference.")
@click.option("--plot", type=click.Path(path_type=Path), default="build/accuracy-time.png")
@click.option("--seconds", type=click.FloatRange(5), default=600.0, help="The length of the soak.")
@click.option("--descents", type=click.IntRange(1), default=50, help="How many the suite of that name flies.")
@click.option("--base", type=_FILE, help="For `learning`: a model of the summer frames, to spare training one.")
def main(suites: tuple[str, ...], **settings: Any) -> None:
    """Run these benchmarks, or else `models`."""
    _require_data(suites, settings["data"])
    import cv2

    from .common import Setup

    cv2.setNumThreads(1)
    warnings.simplefilter("ignore", FutureWarning)  # stock tools use what scikit-learn is retiring
    setup = Setup(**settings)
    try:
        for suite in suites or ["models"]:
            for table in import_module(f"{__package__}.{suite}").run(setup):
                click.echo(table)
    except UnderfootError as error:
        raise click.ClickException(str(error)) from None


def _require_data(suites: tuple[str, ...], data: Path | None) -> None:
    """Refuses at once, rather than after the suites that come first."""
    for suite in suites:
        needed = NEEDED_DATA.get(suite)
        if needed and not (data and (data / needed).is_dir()):
            raise click.ClickException(
                f"the suite {suite} needs the dataset {needed}, which is not part of the project; "
                f"name the folder that holds {needed}/ with --data, or with DATA=folder for `make bench`"
            )


if __name__ == "__main__":
    os.environ.setdefault("TQDM_DISABLE", "1")
    main()
