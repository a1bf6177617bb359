from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from .deploy_options import agreed, deploy_options, installer, order_of, say, show, store


@click.command()
@click.option("--board", help="A name from `underfoot boards`.  [default: the one that this runs on]")
@deploy_options(hardware=True)
@click.option("--undo", is_flag=True, help="Remove the service and its releases. Settings and recordings stay.")
def install(board: str | None, undo: bool, dry_run: bool, yes: bool, **flags: Any) -> None:
    """Make this running board label at power-on."""
    from underfoot_tools.deploy.power import set_power_mode
    from underfoot_tools.deploy.profiles import Board, profile
    from underfoot_tools.deploy.stock import FolderRoot, Stock, running_board

    if undo:
        say(f"{'Plan':8}Remove the service, {store().home} and underfoot's lines in config.txt")
        if not dry_run:
            board_installer = installer(yes)
            if not agreed("Go on?", yes):
                raise click.Abort
            kept = board_installer.remove()
            say("Removed." + f" Your config and models are in {kept}." * bool(kept))
        return
    order, root = order_of(flags), store().root
    order.plan_installation(profile(Board, board) if board else running_board(root), Stock(FolderRoot(root)))
    show(order, "Board", "Sensor", "Model")
    say(f"{'Plan':8}Install into {store().home}, and start underfoot.service now and at each boot")
    if dry_run:
        return
    board_installer = installer(yes)
    if order.power_mode is not None:
        set_power_mode(order.power_mode)
    with TemporaryDirectory(dir="/var/tmp") as scratch:
        board_installer.set_up_board(board_installer.apply(order.write(Path(scratch), say)))
    show(order, "View")
    say("It is running. Restart the board for its camera, watchdog and CPU settings; then run `sudo underfoot doctor`.")
