"""What `flash`, `install` and `update` share."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from underfoot import UnderfootError

from . import PATH

if TYPE_CHECKING:
    from underfoot_tools.deploy.installer import Installer
    from underfoot_tools.deploy.order import Order
    from underfoot_tools.deploy.store import Store

EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)
ROOT, PYTHON = Path("/"), "/usr/bin/python3"

_SETTINGS = [
    click.option("--model", help="A shipped model's name, or a file."),
    click.option("--config", type=PATH, help="The vehicle's TOML file; the files that it names go with it."),
    click.option("--view", is_flag=True, help="Open the live view to the vehicle's network, behind a token."),
    click.option(
        "--wheel", "own_wheels", type=EXISTING, multiple=True, help="A further wheel, such as onnxruntime-gpu."
    ),
    click.option(
        "--wheels",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="A folder with the board's wheels, instead of the package index.",
    ),
    click.option("-y", "--yes", is_flag=True, help="Ask no questions."),
]
_HARDWARE = [
    click.option("--sensor", help="A name from `underfoot boards`.  [default: by the config, or the board's usual]"),
    click.option("--camera-port", type=click.IntRange(0, 1), help="A Pi 5's port for that sensor.  [default: either]"),
    click.option("--power-mode", type=click.IntRange(0, 99), help="A Jetson's nvpmodel mode."),
    click.option("--dry-run", is_flag=True, help="Check everything and show the plan, but change nothing."),
]


def deploy_options(hardware: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(_HARDWARE * hardware + _SETTINGS):
            command = option(command)
        return command

    return decorate


def say(text: str) -> None:
    with suppress(OSError):  # an update goes on when its ssh link has dropped
        click.echo(text)


def show(order: "Order", *titles: str) -> None:
    for title in titles:
        if title in order.facts:
            say(f"{title:8}{order.facts[title]}")


def agreed(question: str, yes: bool) -> bool:
    return yes or click.confirm(question, err=True)


def store() -> "Store":
    from underfoot_tools.deploy.store import Store

    return Store(ROOT, PYTHON)


def installer(yes: bool) -> "Installer":
    from underfoot_tools.deploy.installer import Installer

    if sys.platform != "linux" or not (ROOT / "run/systemd/system").is_dir():
        raise UnderfootError("expected a board that runs systemd; from a laptop, use `flash` or `update --host`")
    if not os.access(ROOT / "etc", os.W_OK):
        raise UnderfootError("this changes the system; run it with sudo, with the root file system writable")
    return Installer(store(), say, lambda question: agreed(question, yes))


def order_of(flags: dict[str, Any]) -> "Order":
    from underfoot_tools.deploy.order import Order

    return Order(**flags)
