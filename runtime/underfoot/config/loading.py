"""The TOML config, and the loop that it describes."""

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from underfoot.errors import UnderfootError
from underfoot.model.shipped import shipped_names
from underfoot.system import address
from underfoot.system.addresses import HIDDEN, redacted, scrubbed

from . import sections

if TYPE_CHECKING:
    from underfoot.loop.loop import Loop

MAX_BYTES = 1 << 20
ADDRESS_KEYS = ("source.address", "ros.connect", "ros.listen")
SECRET_KEYS = ("view.token",)


class Config(sections.Section, frozen=True):
    source: sections.SourceConfig = sections.SourceConfig()
    model: sections.ModelConfig = sections.ModelConfig()
    budget: sections.BudgetConfig = sections.BudgetConfig()
    mounting: sections.MountingConfig = sections.MountingConfig()
    output: sections.OutputConfig = sections.OutputConfig()
    fault: sections.FaultConfig = sections.FaultConfig()
    ground: sections.GroundConfig = sections.GroundConfig()
    aerial: sections.AerialConfig = sections.AerialConfig()
    vehicle: sections.VehicleConfig = sections.VehicleConfig()
    ros: sections.RosConfig = sections.RosConfig()
    record: sections.RecordConfig = sections.RecordConfig()
    view: sections.ViewConfig = sections.ViewConfig()
    given: tuple[str, ...] = ()  # the keys that were set, even if only to their defaults

    def loop(self, frames: int | None = None) -> "Loop":
        from underfoot.build import whole_loop

        return whole_loop(self, frames)

    def changed(self, values: Mapping[str, Any]) -> "Config":
        """`values` has keys such as "budget.ms"; a value of None changes nothing."""
        tables = {section: self.said(section) for section in SECTIONS}
        for key, value in values.items():
            if value is not None:
                section, name = key.split(".")
                tables.setdefault(section, {})[name] = value
        return _checked(tables, "the command line")

    def said(self, section: str) -> dict[str, Any]:
        """What the user chose in one table, so that it can be laid over other settings key by key."""
        table = getattr(self, section)
        default = type(table)()
        return {
            name: value
            for name, value in msgspec.structs.asdict(table).items()
            if f"{section}.{name}" in self.given or value != getattr(default, name)
        }


SECTIONS = {field.name: field.type for field in msgspec.structs.fields(Config) if field.name != "given"}
KEYS = {
    f"{section}.{field.name}": field.type
    for section, table in SECTIONS.items()
    for field in msgspec.structs.fields(table)
}


def public(key: str, value: Any) -> Any:
    """A setting's value as it may be shown or stored. That of an unknown key may be anything, so it is hidden."""
    if value is None:
        return None
    if key in SECRET_KEYS or key not in KEYS or (isinstance(value, dict) and key in ADDRESS_KEYS):
        return HIDDEN
    if isinstance(value, list | tuple):
        return [public(key, entry) for entry in value]
    if key in ADDRESS_KEYS:
        return redacted(str(value))
    return scrubbed(value) if isinstance(value, str) else value  # an address may stand under the wrong key


def load_config(path: str | os.PathLike[str] | None = None, overrides: Mapping[str, Any] | None = None) -> Config:
    """`overrides` has keys such as "budget.ms"; a value of None leaves the file's."""
    return (_read(Path(path)) if path else Config()).changed(overrides or {})


def _read(path: Path) -> Config:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise UnderfootError(
            f"{path}: expected a TOML file of at most 1 MB, found {'more' if path.is_file() else 'none'}"
        )
    try:
        config = _checked(msgspec.toml.decode(path.read_text("utf-8-sig")), str(path))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UnderfootError(f"{path}: expected TOML in UTF-8, with text in quotes ({error})") from None

    # Paths mean the same wherever the command is run from.
    def beside(name: str | None) -> Any:
        return name and str(path.parent / os.path.expanduser(name))

    def model(name: str | None) -> Any:
        return name if name in shipped_names() else beside(name)

    change = msgspec.structs.replace
    return change(
        config,
        source=change(config.source, address=address.beside(path.parent, config.source.address)),
        model=change(config.model, name=model(config.model.name), fallbacks=tuple(map(model, config.model.fallbacks))),
        mounting=change(
            config.mounting, mask=beside(config.mounting.mask), calibration=beside(config.mounting.calibration)
        ),
        record=change(config.record, file=beside(config.record.file)),
        output=change(config.output, folder=beside(config.output.folder)),
    )


def _checked(tables: dict[str, Any], where: str) -> Config:
    given = []
    for section, table in tables.items():
        # An empty table holds nothing to misread.
        for key, value in (
            {f"{section}.{name}": v for name, v in table.items()}.items()
            if isinstance(table, dict)
            else [(section, table)]
        ):
            if key not in KEYS:
                raise UnderfootError(
                    f"{where}: unknown key {key}; the nearest valid one is {_nearest_key(key, list(KEYS))}"
                )
            try:
                msgspec.convert(value, KEYS[key])
            except msgspec.ValidationError as error:
                shown = repr(public(key, value))[:80]
                raise UnderfootError(f"{where}: {key} cannot be {shown}: {_advice(value, KEYS[key], error)}") from None
            given.append(key)
    filled = {section: table for section, table in tables.items() if table}
    return msgspec.convert(filled | {"given": sorted(given)}, Config)


def _nearest_key(key: str, keys: list[str]) -> str:
    """A right name in the wrong table counts for more than a likeness."""
    same_name = [valid for valid in keys if valid.split(".")[1] == key.lower().rpartition(".")[2]]
    return difflib.get_close_matches(key.lower(), same_name or keys, 1, 0)[0]


def _advice(value: Any, wanted: Any, error: msgspec.ValidationError) -> str:
    kind = msgspec.inspect.type_info(wanted)
    choices: Any = next(
        (option.values for option in getattr(kind, "types", [kind]) if isinstance(option, msgspec.inspect.LiteralType)),
        None,
    )
    if choices is None:
        return str(error).replace(" | null", "").replace("Expected", "expected")
    if isinstance(value, int | float) and isinstance(choices[0], int):
        nearest = str(min(choices, key=lambda choice: abs((int(choice) - value + 180) % 360 - 180)))
    else:
        nearest = difflib.get_close_matches(str(value).lower(), [str(choice) for choice in choices], 1, 0)[0]
    return f"the nearest valid value is {nearest}, of {', '.join(map(str, choices))}"
