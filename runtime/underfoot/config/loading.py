"""Reading a TOML config."""

import os
from pathlib import Path
from typing import Any

import msgspec

from underfoot.errors import ConfigError
from underfoot.model.shipped import is_shipped
from underfoot.system.address import beside

from .checking import checked_value
from .keys import KEYS
from .marks import Mark

MAX_BYTES = 1 << 20


def read_values(path: Path) -> dict[str, Any]:
    """The file's checked values by key. Its paths start beside it, wherever the command is run from."""
    values = {key: checked_value(key, value, str(path)) for key, value in by_key(_tables_in(path)).items()}
    return {key: _placed(key, value, path.parent) for key, value in values.items()}


def by_key(tables: dict[str, Any]) -> dict[str, Any]:
    """Tables of values as one mapping, with keys such as "budget.ms"."""
    values: dict[str, Any] = {}
    for table, entries in tables.items():
        if isinstance(entries, dict):
            values |= {f"{table}.{name}": value for name, value in entries.items()}
        else:
            values[table] = entries
    return values


def _tables_in(path: Path) -> dict[str, Any]:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        found = "more" if path.is_file() else "none"
        raise ConfigError(f"{path}: expected a TOML file of at most 1 MB, found {found}")
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=dict)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ConfigError(f"{path}: expected TOML in UTF-8, with text in quotes ({error})") from None


def _placed(key: str, value: Any, folder: Path) -> Any:
    if isinstance(value, tuple):
        return tuple(_placed(key, entry, folder) for entry in value)
    if not value:
        return value
    if key == "source.address":
        return beside(folder, value)
    marks = KEYS[key].marks
    is_model_file = Mark.MODEL in marks and not is_shipped(value)
    if is_model_file or Mark.FILE in marks or Mark.OUTPUT in marks:
        return str(folder / os.path.expanduser(value))
    return value
