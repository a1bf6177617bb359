"""Refusing a flag that would do nothing."""

from collections.abc import Iterable

import click
from click.core import ParameterSource


def is_typed(name: str) -> bool:
    """Whether the user gave this parameter of the running command, even with its default value."""
    return click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT


def refuse_typed(names: Iterable[str], reason: str) -> None:
    """Raises for the first of these parameters that the user gave. `reason` follows its flag."""
    flags = {param.name: param.opts for param in click.get_current_context().command.params}
    for name in filter(is_typed, names):
        raise click.UsageError(f"{' / '.join(flags[name])} {reason}.")
