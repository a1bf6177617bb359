"""Checking a value against its setting's declaration, with advice on what was probably meant."""

import difflib
from typing import Any

import msgspec

from underfoot.errors import ConfigError

from .keys import KEYS, public


def checked_value(key: str, value: Any, where: str) -> Any:
    """The value in its setting's own type. `where` says who gave it."""
    if key not in KEYS:
        raise ConfigError(f"{where}: unknown key {key}; the nearest valid one is {_nearest_key(key)}")
    try:
        return msgspec.convert(value, KEYS[key].type)
    except msgspec.ValidationError as error:
        shown = repr(public(key, value))[:80]
        raise ConfigError(f"{where}: {key} cannot be {shown}: {_advice(key, value, error)}") from None


def type_of(key: str) -> msgspec.inspect.Type:
    """What the setting is when it is not None."""
    declared = msgspec.inspect.type_info(KEYS[key].type)
    return declared.types[0] if isinstance(declared, msgspec.inspect.UnionType) else declared


def _nearest_key(key: str) -> str:
    """A right name in the wrong table counts for more than a likeness."""
    name = key.lower().rpartition(".")[2]
    same_name = [valid for valid, setting in KEYS.items() if setting.name == name]
    return _likest(key, same_name or list(KEYS))


def _advice(key: str, value: Any, error: msgspec.ValidationError) -> str:
    wanted = type_of(key)
    if not isinstance(wanted, msgspec.inspect.LiteralType):
        return str(error).replace(" | null", "").replace("Expected", "expected")
    choices = [str(choice) for choice in wanted.values]
    if isinstance(value, int | float) and choices[0].isdecimal():  # an angle
        nearest = min(choices, key=lambda choice: abs((int(choice) - value + 180) % 360 - 180))
    else:
        nearest = _likest(str(value), choices)
    return f"the nearest valid value is {nearest}, of {', '.join(choices)}"


def _likest(text: str, choices: list[str]) -> str:
    return difflib.get_close_matches(text.lower(), choices, n=1, cutoff=0)[0]
