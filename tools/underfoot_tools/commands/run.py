from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from underfoot import UnderfootError

from .loop_options import config_of, loop_options

if TYPE_CHECKING:
    from underfoot import Config

RUNS = Path("underfoot-runs")


@click.command()
@loop_options
@click.option("--no-output", is_flag=True, help="Write nothing.")
def run(frames: int | None, no_output: bool, **flags: Any) -> None:
    """Label images, a video, a camera or sim:, into --out or a new folder in underfoot-runs/.

    `underfoot cameras` gives the SOURCE of each attached camera.
    """
    from underfoot.outputs.registry import wanted_outputs
    from underfoot.system.claims import new_stamped

    config = config_of(flags)
    with ExitStack() as cleanup:
        if no_output:
            config = config.changed({"output.folder": "", "record.file": ""})
        elif not wanted_outputs(config, in_service=False):
            folder = cleanup.enter_context(new_stamped(RUNS))
            config = config.changed({"output.folder": str(folder)})
        _run(config, frames)


def _run(config: "Config", frames: int | None) -> None:
    from underfoot_tools.following import follow, refuse_if_cut_short, summary_text

    loop = config.loop(frames)
    if config.view.enabled:
        click.echo(f"The view is at {config.view.address}", err=True)
    if loop.source.live and not frames:
        click.echo(f"Labelling {loop.source.name}; press Ctrl-C to stop.", err=True)
    for _ in follow(loop, frames):
        pass
    click.echo(summary_text(loop))
    refuse_if_cut_short(loop)
    if loop.summary.frames and loop.summary.unreadable == loop.summary.frames:
        raise UnderfootError(f"{loop.source.name}: none of its {loop.summary.frames} frames could be read")
