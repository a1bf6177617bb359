from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from underfoot import UnderfootError

from .deploy_options import EXISTING, deploy_options, installer, order_of, say, show, store

THIS = "this"


@click.command()
@click.option("--host", metavar="[USER@]HOST", help="The board, over ssh.  [default: this machine]")
@click.option(
    "--release",
    is_flag=False,
    flag_value=THIS,
    metavar="[WHEEL]",
    help="A new release: its wheel, or else the copy that runs this command.",
)
@deploy_options(hardware=False)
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
    remote, passed_on = Remote(host) if host else None, ["--yes"] * yes
    if remote:
        remote.check_rights()
    if rollback:
        if remote:
            raise click.exceptions.Exit(remote.update("--rollback", *passed_on))
        return say(f"Release {installer(yes).roll_back().name} is running again.")
    if kit:
        return _apply(kit, yes)
    order = order_of(flags | {"release": Path(release) if release not in (None, THIS) else None})
    running = remote.manifest() if remote else _own_manifest()
    if release:
        order.plan_release(running)
    with TemporaryDirectory(dir="/var/tmp") as scratch:
        made = order.write(Path(scratch), say, running)
        if not remote:
            _apply(made, yes)
        elif status := remote.apply(made, *passed_on):
            raise click.exceptions.Exit(status)
    return show(order, "View")


def _own_manifest() -> dict[str, Any]:
    from underfoot_tools.deploy.store import manifest_of

    if current := store().linked("current"):
        return manifest_of(current)
    raise UnderfootError("underfoot is not installed as a service here; name the board with --host, or use `install`")


def _apply(kit: Path, yes: bool) -> None:
    from underfoot_tools.deploy.prepare import PROFILE
    from underfoot_tools.profiling.figures import read_profile
    from underfoot_tools.profiling.present import verdict

    release = installer(yes).apply(kit)
    say(f"Release {release.name} is running. Its budget: {verdict(read_profile(release / PROFILE))}.")
