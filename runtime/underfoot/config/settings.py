"""A value for every setting, and the laying of values over one another key by key."""

from collections.abc import Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from .checking import checked_value
from .keys import KEYS, marked
from .marks import Mark
from .sections import Tables

Self = TypeVar("Self", bound="Settings")


class Settings(Tables, frozen=True):
    """Plain data. Wherever it takes values by key, a value of None changes nothing."""

    given: frozenset[str] = frozenset()  # the keys that were set, even if only to their defaults

    def value(self, key: str) -> Any:
        setting = KEYS[key]
        return getattr(getattr(self, setting.table), setting.name)

    def is_set(self, key: str) -> bool:
        return key in self.given or self.value(key) != KEYS[key].default

    def said(self, table: str) -> dict[str, Any]:
        """What was set in one table, by name."""
        return {
            setting.name: self.value(key)
            for key, setting in KEYS.items()
            if setting.table == table and self.is_set(key)
        }

    def changed(self: Self, values: Mapping[str, Any], where: str = "the command line") -> Self:
        """With these values, once they are checked."""
        given = {key: value for key, value in values.items() if value is not None}
        return self.with_values({key: checked_value(key, value, where) for key, value in given.items()})

    def over(self: Self, values: Mapping[str, Any], where: str) -> Self:
        """With these values for the keys that are not set yet."""
        return self.changed({key: value for key, value in values.items() if not self.is_set(key)}, where)

    def with_values(self: Self, values: Mapping[str, Any]) -> Self:
        """With values that a program has made, and that need no checking."""
        given = {key: value for key, value in values.items() if value is not None}
        return replace(self._replaced(given), given=self.given.union(given))

    def unconnected(self: Self) -> Self:
        """With no output, and no link to the vehicle."""
        defaults = {key: KEYS[key].default for key in marked(Mark.CONNECTS)}
        return replace(self._replaced(defaults), given=self.given.difference(defaults))

    def _replaced(self: Self, values: Mapping[str, Any]) -> Self:
        result = self
        for key, value in values.items():
            setting = KEYS[key]
            table = replace(getattr(result, setting.table), **{setting.name: value})
            result = replace(result, **{setting.table: table})
        return result
