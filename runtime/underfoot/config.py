"""The TOML config, and the loop that it describes."""

import difflib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from .errors import UnderfootError
from .frames import MAX_SIDE, MIN_SIDE, Kind
from .labeler import MAX_THREADS
from .loop import BUDGET_MS, MAX_AGE_MS, Loop
from .model_file import shipped_names
from .mounting import Mounting
from .sinks.folder import folder_sinks
from .sources import is_path, open_source
from .sources.base import redacted
from .sources.faults import Fault, Faulty

MAX_BYTES = 1 << 20
_Side = Annotated[int, Meta(ge=MIN_SIDE, le=MAX_SIDE)]
_Place = Annotated[int, Meta(ge=0, le=MAX_SIDE)]
_Positive = Annotated[float, Meta(gt=0, le=1e9)]


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class SourceConfig(_Section, frozen=True):
    address: str = ""
    size: tuple[_Side, _Side] | None = None
    fps: Annotated[float, Meta(ge=0.01, le=1000)] | None = None
    fourcc: Annotated[str, Meta(pattern=r"^[0-9A-Z]{3,4}\Z")] | None = None
    band: Annotated[int, Meta(ge=1)] | None = None
    input: Kind | None = None
    wait: bool = False


class ModelConfig(_Section, frozen=True):
    name: str | None = None
    fallbacks: tuple[str, ...] = ()
    threads: Annotated[int, Meta(ge=1, le=MAX_THREADS)] = 1
    smooth: bool | None = None
    priors: dict[str, float] = {}  # msgspec copies it


class BudgetConfig(_Section, frozen=True):
    ms: _Positive = BUDGET_MS
    max_age_ms: _Positive = MAX_AGE_MS
    cpus: tuple[int, ...] = ()
    priority: Annotated[int, Meta(ge=1, le=99)] | None = None


class MountingConfig(_Section, frozen=True):
    rotation: Literal[0, 90, 180, 270] = 0
    crop: tuple[_Place, _Place, _Side, _Side] | None = None
    mask: str | None = None


class OutputConfig(_Section, frozen=True):
    folder: str | None = None
    overlay: bool = True


class FaultConfig(_Section, frozen=True):
    kind: Fault | None = None
    after_s: _Positive = 2.0
    for_s: _Positive = 2.0


class Config(_Section, frozen=True):
    source: SourceConfig = SourceConfig()
    model: ModelConfig = ModelConfig()
    budget: BudgetConfig = BudgetConfig()
    mounting: MountingConfig = MountingConfig()
    output: OutputConfig = OutputConfig()
    fault: FaultConfig = FaultConfig()

    def loop(self, frames: int | None = None) -> Loop:
        if not self.source.address:
            raise UnderfootError(
                "expected a source, found none; name one, such as sim:, or set source.address in the config"
            )
        source = open_source(
            self.source.address, self.source.band, self.source.size, self.source.fps, self.source.fourcc
        )
        loop = Loop(
            Faulty(source, self.fault.kind, self.fault.after_s, self.fault.for_s) if self.fault.kind else source,
            self.model.name,
            fallbacks=self.model.fallbacks,
            budget_ms=self.budget.ms,
            max_age_ms=self.budget.max_age_ms,
            threads=self.model.threads,
            input=self.source.input,
            priors=self.model.priors,
            smooth=self.model.smooth,
            mounting=Mounting(self.mounting.rotation, self.mounting.crop, self.mounting.mask),
            cpus=self.budget.cpus,
            priority=self.budget.priority,
            frames=frames,
            wait_for_sensor=self.source.wait,
        )
        if self.output.folder:
            caption = "SIMULATED" if source.simulated else ""
            loop.sinks += folder_sinks(
                Path(self.output.folder), loop.labeler.spec.classes, source.fps, self.output.overlay, caption
            )
        return loop


def load_config(path: str | os.PathLike[str] | None = None, overrides: Mapping[str, Any] | None = None) -> Config:
    """`overrides` has keys such as "budget.ms"; a value of None leaves the file's."""
    tables = msgspec.to_builtins(_read(Path(path))) if path else {}
    for key, value in (overrides or {}).items():
        if value is not None:
            section, name = key.split(".")
            tables.setdefault(section, {})[name] = value
    return _checked(tables, "the command line")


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
    replay, address = re.findall(r"(?s)^(replay:)?(.*)", config.source.address)[0]
    return change(
        config,
        source=change(config.source, address=replay + (beside(address) if is_path(address) else address)),
        model=change(config.model, name=model(config.model.name), fallbacks=tuple(map(model, config.model.fallbacks))),
        mounting=change(config.mounting, mask=beside(config.mounting.mask)),
        output=change(config.output, folder=beside(config.output.folder)),
    )


def _checked(tables: dict[str, Any], where: str) -> Config:
    fields = {
        f"{section.name}.{field.name}": field.type
        for section in msgspec.structs.fields(Config)
        for field in msgspec.structs.fields(section.type)
    }
    for section, table in tables.items():
        # An empty table holds nothing to misread.
        for key, value in (
            {f"{section}.{name}": v for name, v in table.items()}.items()
            if isinstance(table, dict)
            else [(section, table)]
        ):
            if key not in fields:
                raise UnderfootError(
                    f"{where}: unknown key {key}; the nearest valid one is {_nearest_key(key, list(fields))}"
                )
            try:
                msgspec.convert(value, fields[key])
            except msgspec.ValidationError as error:
                raise UnderfootError(
                    f"{where}: {key} cannot be {redacted(repr(value))[:80]}: {_advice(value, fields[key], error)}"
                ) from None
    return msgspec.convert({section: table for section, table in tables.items() if table}, Config)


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
