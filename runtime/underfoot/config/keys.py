"""The settings by their keys, such as "budget.ms", as `sections` declares them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_origin

import msgspec

from underfoot.system.redaction import HIDDEN, redacted, scrubbed

from .marks import Flag, Mark
from .sections import Tables


@dataclass(frozen=True, kw_only=True)
class Setting:
    table: str
    name: str
    type: Any
    default: Any
    marks: frozenset[Mark]
    flag: Flag | None


def _notes_on(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()


def _declared() -> Iterator[Setting]:
    for table in msgspec.structs.fields(Tables):
        defaults = getattr(Tables(), table.name)
        for field in msgspec.structs.fields(defaults):
            notes = _notes_on(table.type) + _notes_on(field.type)
            yield Setting(
                table=table.name,
                name=field.name,
                type=field.type,
                default=getattr(defaults, field.name),
                marks=frozenset(note for note in notes if isinstance(note, Mark)),
                flag=next((note for note in notes if isinstance(note, Flag)), None),
            )


KEYS = {f"{setting.table}.{setting.name}": setting for setting in _declared()}


def marked(*marks: Mark) -> list[str]:
    """The keys that have any of these marks."""
    return [key for key, setting in KEYS.items() if setting.marks.intersection(marks)]


def public(key: str, value: Any) -> Any:
    """A setting's value as it may be shown or stored. That of an unknown key may be anything, so it is hidden."""
    if value is None:
        return None
    if key not in KEYS or Mark.SECRET in KEYS[key].marks:
        return HIDDEN
    if isinstance(value, list | tuple):
        return [public(key, entry) for entry in value]
    if Mark.ADDRESS in KEYS[key].marks:
        return HIDDEN if isinstance(value, dict) else redacted(str(value))
    return scrubbed(value) if isinstance(value, str) else value  # an address may stand under the wrong key
