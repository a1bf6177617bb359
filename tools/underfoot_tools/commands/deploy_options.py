"""What `flash`, `install` and `update` share."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import PATH

if TYPE_CHECKING:
    from underfoot_tools.board.installer import Installer
    from underfoot_tools.board.store import Store
    from underfoot_tools.deploy.order import Order

EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)
ROOT = Path("/")
PYTHON = "/usr/bin/python3"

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


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SETTINGS):
        command = option(command)
    return command


def hardware_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_HARDWARE):
        command = option(command)
    return command


def say(text: str) -> None:
    with suppress(OSError):  # an update goes on when its ssh link has dropped
        click.echo(text)


def show(order: "Order", *titles: str) -> None:
    for title in titles:
        if title in order.facts:
            say(f"{title:8}{order.facts[title]}")


def show_plan(plan: str) -> None:
    say(f"{'Plan':8}{plan}")


def agreed(question: str, yes: bool) -> bool:
    return yes or click.confirm(question, err=True)


def store() -> "Store":
    from underfoot_tools.board.store import Store

    return Store(ROOT, PYTHON)


def installer(yes: bool) -> "Installer":
    from underfoot_tools.board.installer import Installer, require_changeable_board

    require_changeable_board(ROOT)
    return Installer(store(), say, confirm=lambda question: agreed(question, yes))
