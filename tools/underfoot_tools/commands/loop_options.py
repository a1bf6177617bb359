"""The flags that `run` and `profile` share. Each is declared with its setting, in underfoot.config.sections."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from msgspec import inspect

from underfoot.config.checking import type_of
from underfoot.config.keys import KEYS, Setting

from . import PATH, shares_by_class

if TYPE_CHECKING:
    from underfoot import Config

Command = Callable[..., None]
_CLICK_TYPES = {inspect.IntType: int, inspect.FloatType: float, inspect.StrType: str}


def loop_options(command: Command) -> Command:
    """The command gets `frames`, and further keywords to hand to `config_of`."""
    options = [
        click.argument("source", required=False),
        click.option("--config", type=PATH, help="A TOML file of settings, which these flags override."),
        click.option("--frames", type=click.IntRange(1), help="Stop after this many."),
        *(_option(key) for key, setting in KEYS.items() if setting.flag),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def config_of(flags: dict[str, Any]) -> "Config":
    from underfoot import load_config
    from underfoot.ros.environment import enter_environment

    values = {key: flags[_parameter(setting)] for key, setting in KEYS.items() if setting.flag}
    given = {key: value for key, value in values.items() if value not in ((), {})}
    config = load_config(flags["config"], given | {"source.address": flags["source"]})
    enter_environment(config.ros)
    return config


def _parameter(setting: Setting) -> str:
    return f"{setting.table}_{setting.name}"


def _option(key: str) -> Callable[[Command], Command]:
    """It only reads the value. The config checks it, as it would one from a file."""
    setting = KEYS[key]
    flag = setting.flag
    assert flag
    wanted = type_of(key)
    default = flag.default or (f"{setting.default:g}" if setting.default else None)
    text = f"{flag.help}  [default: {default}]" if default else flag.help
    if isinstance(wanted, inspect.BoolType):
        return click.option(f"{flag.name}/--no-{flag.name[2:]}", _parameter(setting), default=None, help=text)
    keywords: dict[str, Any] = {"metavar": flag.metavar, "help": text} | _reading(wanted)
    return click.option(flag.name, _parameter(setting), **keywords)


def _reading(wanted: inspect.Type) -> dict[str, Any]:
    """click's keywords for a value of this type."""
    if isinstance(wanted, inspect.LiteralType):
        choices: tuple[Any, ...] = wanted.values
        return {"type": type(choices[0]), "metavar": f"[{'|'.join(map(str, choices))}]"}
    if isinstance(wanted, inspect.VarTupleType):
        return _reading(wanted.item_type) | {"multiple": True}
    if isinstance(wanted, inspect.TupleType):
        return {"callback": _size}
    if isinstance(wanted, inspect.DictType):
        return {"callback": shares_by_class, "multiple": True}
    return {"type": _CLICK_TYPES[type(wanted)]}


def _size(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    sides = re.fullmatch(r"(\d{1,6})[xX](\d{1,6})", text)
    if sides is None:
        raise click.BadParameter("expected a width and a height, such as 640x480.")
    return int(sides[1]), int(sides[2])
