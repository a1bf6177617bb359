from pathlib import Path
from typing import Any

import click

from . import PATH, overwrite_option
from .deploy_options import agreed, hardware_options, say, settings_options, show, show_plan


@click.command()
@click.argument("stock", type=PATH)
@click.option("--board", required=True, help="A name from `underfoot boards`, such as pi5.")
@click.option("-o", "--output", type=PATH, help="For an image: the new .img file, or the card to erase.")
@overwrite_option
@click.option("--skip-wizard", is_flag=True, help="Boot a Jetson past NVIDIA's set-up wizard, which makes its user.")
@hardware_options
@settings_options
def flash(
    stock: Path,
    board: str,
    output: Path | None,
    overwrite: bool,
    skip_wizard: bool,
    dry_run: bool,
    yes: bool,
    **flags: Any,
) -> None:
    """Make a stock system label at power-on.

    STOCK is an .img or .img.xz, which is copied to -o. Or it is a card that Imager has written, or a Jetson's
    rootfs folder, which underfoot is added to.
    """
    from underfoot_tools.deploy.flashing import Flashing
    from underfoot_tools.deploy.order import Order
    from underfoot_tools.firmware.profiles import Board, profile

    order = Order(**flags)
    with Flashing(
        stock, output, board=profile(Board, board), order=order, overwrite=overwrite, skips_wizard=skip_wizard, say=say
    ) as flashing:
        show(order, "Board", "Sensor", "Model")
        show_plan(flashing.action)
        if dry_run:
            return
        if flashing.to_card and not agreed("Go on?", yes):
            raise click.Abort
        flashing.write()
    show(order, "View")
    if flashing.leaves_wizard:
        say("One step is left: run tools/l4t_create_default_user.sh, or the board waits for NVIDIA's set-up wizard.")
        return
    say("Done. The first boot installs it in a few minutes, with no network; `sudo underfoot doctor` then checks it.")
