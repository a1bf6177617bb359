"""How a training option is declared: once, as a dataclass field, from which its flag and its checks follow."""

import math
import os
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from underfoot import UnderfootError


class OptionError(UnderfootError):
    """An option has a bad value, or would do nothing."""


@dataclass(frozen=True)
class Range:
    """The numbers from `least` to `most`."""

    least: float
    most: float | None = None
    whole: bool = False
    above_least: bool = False  # `least` itself is left out

    def __contains__(self, value: object) -> bool:
        if not isinstance(value, Integral if self.whole else Real):
            return False
        number = float(value)
        if not math.isfinite(number) or (self.most is not None and number > self.most):
            return False
        return number > self.least if self.above_least else number >= self.least

    def __str__(self) -> str:
        noun = "a whole number" if self.whole else "a number"
        start = "above" if self.above_least else "from"
        end = "" if self.most is None else f" to {self.most}"
        return f"{noun} {start} {self.least}{end}"


@dataclass(frozen=True)
class Layers:
    """The numbers of units in a network's hidden layers."""

    def __contains__(self, value: object) -> bool:
        if not isinstance(value, tuple | list):
            return False
        return 1 <= len(value) <= 8 and all(units in Range(1, 999, whole=True) for units in value)

    def __str__(self) -> str:
        return "up to eight layers of under 1000 units, such as 40,40"


@dataclass(frozen=True)
class Folders:
    """Any number of paths. If they are `weighted`, each is a pair of a path and its weight."""

    weighted: bool = False

    def __contains__(self, value: object) -> bool:
        return isinstance(value, tuple | list) and all(map(self._is_one, value))

    def _is_one(self, entry: object) -> bool:
        match entry:
            case (path, weight) if self.weighted:
                return isinstance(path, str | os.PathLike) and weight in WEIGHT
        return not self.weighted and isinstance(entry, str | os.PathLike)

    def __str__(self) -> str:
        return f"a list of pairs, each of a path and {WEIGHT}" if self.weighted else "a list of paths"


WEIGHT = Range(0, 1000, above_least=True)


@dataclass(frozen=True)
class Clash:
    """Another option's value that leaves this option with nothing to do."""

    other: str
    value: object
    reason: str


@dataclass(frozen=True, kw_only=True)
class Option:
    """What a user may give for one field, and how `underfoot train --help` describes it."""

    help: str
    within: Range | Layers | Folders | None = None
    choices: tuple[str, ...] = ()
    short: str = ""  # a flag of one letter
    metavar: str | None = None
    clash: Clash | None = None
    default: Any = None

    def flags(self, name: str) -> list[str]:
        long = "--" + name.replace("_", "-")
        return [self.short, long] if self.short else [long]

    def refusal(self, name: str, reason: str) -> OptionError:
        return OptionError(f"{' / '.join(self.flags(name))} {reason}.")

    def check(self, name: str, value: object) -> None:
        if value is None and self.default is None:
            return
        if self.choices and value not in self.choices:
            raise self.refusal(name, f"must be one of {', '.join(self.choices)}, and is {value!r}")
        if isinstance(self.default, bool | str) and not isinstance(value, type(self.default)):
            raise self.refusal(name, f"must be a {type(self.default).__name__}, and is {value!r}")
        if self.within is not None and value not in self.within:
            raise self.refusal(name, f"must be {self.within}, and is {value!r}")


def option(default: Any, help: str, *, choices: Any = (), **more: Any) -> Any:
    """A field that the user may set. `choices` are names, or a Literal of them; `more` are fields of `Option`."""
    names = get_args(choices) if get_origin(choices) is Literal else tuple(choices)
    return field(default=default, metadata={"option": Option(help=help, choices=names, default=default, **more)})


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options that every method has. A default of None leaves the value to the method."""

    seed: int = option(0, "The same seed gives the same model.", within=Range(0, 2**32 - 1, whole=True))
    credit: str = option("", "Credit for the training data, kept in the model file.")

    # The job fills in fields like this one, which are no options.
    method: str

    @classmethod
    def declared(cls) -> dict[str, Option]:
        return {entry.name: entry.metadata["option"] for entry in fields(cls) if "option" in entry.metadata}
