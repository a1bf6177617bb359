"""`train`'s flags for the methods' options, made from their declarations."""

import re
from collections.abc import Callable
from typing import Any

import click

from underfoot_export.training.methods import METHODS, every_option, methods_with
from underfoot_export.training.options import WEIGHT, Folders, Layers, Option, Range

from . import Number


class TrainCommand(click.Command):
    """A command whose help lists the flags that only the papers' methods take under their own heading."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        usual: list[tuple[str, str]] = []
        papers: list[tuple[str, str]] = []
        for param in self.get_params(ctx):
            record = param.get_help_record(ctx)
            if record and isinstance(param, click.Option):
                section = papers if _is_only_for_papers(param.name or "") else usual
                section.append(record)
        for heading, records in (("Options", usual), ("Options of the papers' methods", papers)):
            with formatter.section(heading):
                formatter.write_dl(records)


def _is_only_for_papers(name: str) -> bool:
    methods = methods_with(name)
    return bool(methods) and all(METHODS[method].paper for method in methods)


def method_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give the command a flag for each option of any method."""
    for name, declared in reversed(every_option().items()):
        command = click.option(
            *declared.flags(name), help=declared.help, metavar=declared.metavar, **_parsing(declared)
        )(command)
    return command


def _parsing(declared: Option) -> dict[str, Any]:
    """The keywords that tell click how to read this option."""
    if isinstance(declared.default, bool):
        return {"is_flag": True}
    if isinstance(declared.within, Layers):
        return {"default": ",".join(map(str, declared.default)), "callback": _layers}
    if isinstance(declared.within, Folders):
        return {"multiple": True, "type": (str, number_in(WEIGHT)) if declared.within.weighted else str}
    if isinstance(declared.within, Range):
        return {"default": declared.default, "type": number_in(declared.within)}
    if declared.choices:
        return {"default": declared.default, "type": click.Choice(declared.choices, case_sensitive=False)}
    return {"default": declared.default}


def number_in(within: Range) -> click.ParamType:
    number: Any = click.IntRange if within.whole else Number
    param_type: click.ParamType = number(within.least, within.most, min_open=within.above_least)
    return param_type


def _layers(ctx: click.Context, param: click.Parameter, text: str) -> tuple[int, ...]:
    words = re.split(r"[,x -]+", text.strip())
    if all(re.fullmatch(r"[0-9]{1,9}", word) for word in words):
        layers = tuple(map(int, words))
        if layers in Layers():
            return layers
    raise click.BadParameter(f"expected {Layers()}.")
