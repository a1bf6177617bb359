from pathlib import Path

import click

from . import PATH


@click.command(hidden=True)
@click.argument("release", type=PATH)
@click.argument("old", type=PATH, required=False)
def prepare(release: Path, old: Path | None) -> None:
    """Make a staged release ready. An older release's updater calls this, so its arguments must not change."""
    from underfoot_tools.board import prepare

    prepare.prepare(release, old)
