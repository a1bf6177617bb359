import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from . import PATH, band_option, input_option, overwrite_option


@click.command()
@click.argument("source")
@click.option("-o", "--output", type=PATH, default="mine.onnx", help="The model that the page's button writes.")
@click.option("--strokes", type=PATH, help="The folder that keeps the strokes.  [default: the model's name-strokes]")
@click.option("--from", "base", metavar="MODEL", help="The model to teach.  [default: a shipped one for such frames]")
@click.option("--view", type=click.Choice(["ahead", "above"]), help="Where the camera looks from.  [default: ahead]")
@click.option("--config", type=PATH, help="The vehicle's TOML file, for its mounting.")
@click.option("--topic", help="The image topic to read from a ROS 2 bag.")
@click.option("--host", default="127.0.0.1", help="Listen here, as on this machine's own address for a tablet.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, show_default="a free one", help="And on this port.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@overwrite_option
@input_option
@band_option
def teach(*, source: str, output: Path, strokes: Path | None, host: str, port: int, **flags: Any) -> None:
    """Teach a model your own ground, by painting strokes on a video, images or a recording in a browser."""
    from underfoot import load_config
    from underfoot.system.claims import claimed, claimed_file
    from underfoot.system.extras import require

    require("train")
    require("view")
    from threadpoolctl import threadpool_limits

    from underfoot_export.training.job import Job
    from underfoot_tools.teach.opening import open_sitting
    from underfoot_tools.teach.reel import with_counts
    from underfoot_tools.teach.server import listening, serve

    folder = strokes or output.with_name(f"{output.stem}-strokes")
    given = {"source.topic": flags["topic"], "source.input": flags["kind"], "source.band": flags["band"]}
    settings = load_config(flags["config"], given | {"source.address": with_counts(source)})
    job = Job(dataset=folder, output=output, overwrite=flags["overwrite"], base=flags["base"])
    with claimed_file(output, job.overwrite):  # so that it is refused now, and not after the painting
        pass

    def announce(address: str) -> None:
        click.echo(f"Strokes are kept in {folder} as you paint. Press Ctrl-C here when you are done.", err=True)
        click.echo(f"The page is at {address}", err=True)
        if sys.stderr.isatty() and not flags["no_browser"]:
            click.launch(address)

    try:
        # The preview's products are too small to share, and waiting threads would spin.
        with listening(host, port) as listener, claimed(folder / "strokes"), threadpool_limits(1):
            serve(open_sitting(settings, job, view=flags["view"]), listener, announce)
    finally:
        with suppress(OSError):  # unless nothing was painted
            folder.rmdir()
