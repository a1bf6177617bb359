from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from underfoot import UnderfootError

from .deploy_options import EXISTING, installer, say, settings_options, show, store

if TYPE_CHECKING:
    from underfoot_tools.deploy.remote import Remote

THIS = "this"  # what --release stands for without a wheel


@click.command()
@click.option("--host", metavar="[USER@]HOST", help="The board, over ssh.  [default: this machine]")
@click.option(
    "--release",
    is_flag=False,
    flag_value=THIS,
    metavar="[WHEEL]",
    help="A new release: its wheel, or else the copy that runs this command.",
)
@settings_options
@click.option("--rollback", is_flag=True, help="Go back to the release, model and config before the last update.")
@click.option("--kit", type=EXISTING, hidden=True)
def update(host: str | None, release: str | None, rollback: bool, kit: Path | None, yes: bool, **flags: Any) -> None:
    """Give a board a new release, model or config. If that does not run, the board goes back by itself."""
    from underfoot_tools.deploy.remote import Remote

    changes = bool(release or kit or flags["model"] or flags["config"] or flags["view"])
    if changes == rollback:
        raise click.UsageError("expected --release, --model, --config or --view, or else --rollback alone.")
    if flags["own_wheels"] and not release:
        raise click.UsageError("--wheel needs --release.")
    remote = Remote(host, yes=yes) if host else None
    if remote:
        remote.check_rights()
    if rollback:
        _roll_back(remote, yes)
    elif kit:
        _apply_here(kit, yes)
    else:
        _order_and_apply(remote, release=release, yes=yes, flags=flags)


def _roll_back(remote: "Remote | None", yes: bool) -> None:
    if remote:
        raise click.exceptions.Exit(remote.roll_back())
    release = installer(yes).roll_back()
    say(f"Release {release.name} is running again.")


def _order_and_apply(remote: "Remote | None", *, release: str | None, yes: bool, flags: dict[str, Any]) -> None:
    from underfoot_tools.deploy.order import Order

    wheel = Path(release) if release and release != THIS else None
    order = Order(release=wheel, **flags)
    running = remote.manifest() if remote else _own_manifest()
    if release:
        order.plan_release(running)
    with order.temporary_kit(say, running) as kit:
        if not remote:
            _apply_here(kit, yes)
        elif status := remote.apply(kit):
            raise click.exceptions.Exit(status)
    show(order, "View")


def _own_manifest() -> dict[str, Any]:
    from underfoot_tools.board.store import manifest_of

    if current := store().linked("current"):
        return manifest_of(current)
    raise UnderfootError("underfoot is not installed as a service here; name the board with --host, or use `install`")


def _apply_here(kit: Path, yes: bool) -> None:
    from underfoot_tools.board.store import PROFILE
    from underfoot_tools.profiling.figures import read_profile
    from underfoot_tools.profiling.present import verdict

    release = installer(yes).apply(kit)
    say(f"Release {release.name} is running. Its budget: {verdict(read_profile(release / PROFILE))}.")
