from typing import Any

import click

from .deploy_options import agreed, hardware_options, installer, say, settings_options, show, show_plan, store


@click.command()
@click.option("--board", help="A name from `underfoot boards`.  [default: the one that this runs on]")
@hardware_options
@settings_options
@click.option("--undo", is_flag=True, help="Remove the service and its releases. Settings and recordings stay.")
def install(board: str | None, undo: bool, dry_run: bool, yes: bool, **flags: Any) -> None:
    """Make this running board label at power-on."""
    if undo:
        _uninstall(dry_run=dry_run, yes=yes)
        return
    from underfoot_tools.board.power import set_power_mode
    from underfoot_tools.deploy.order import Order
    from underfoot_tools.firmware.profiles import Board, profile
    from underfoot_tools.firmware.roots import FolderRoot
    from underfoot_tools.firmware.stock import Stock, running_board

    order = Order(**flags)
    root = store().root
    order.plan_installation(profile(Board, board) if board else running_board(root), Stock(FolderRoot(root)))
    show(order, "Board", "Sensor", "Model")
    show_plan(f"Install into {store().home}, and start underfoot.service now and at each boot")
    if dry_run:
        return
    board_installer = installer(yes)
    if order.power_mode is not None:
        set_power_mode(order.power_mode)
    with order.temporary_kit(say) as kit:
        release = board_installer.apply(kit)
    board_installer.set_up_board(release)
    show(order, "View")
    say("It is running. Restart the board for its camera, watchdog and CPU settings; then run `sudo underfoot doctor`.")


def _uninstall(*, dry_run: bool, yes: bool) -> None:
    show_plan(f"Remove the service, {store().home} and underfoot's lines in config.txt")
    if dry_run:
        return
    board_installer = installer(yes)
    if not agreed("Go on?", yes):
        raise click.Abort
    kept = board_installer.remove()
    say(f"Removed. Your config and models are in {kept}." if kept else "Removed.")
