"""What a recording says of the run that made it, which is all that a replay needs."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from underfoot.camera.lens import Lens
from underfoot.config.keys import KEYS, public
from underfoot.config.loading import by_key
from underfoot.config.settings import Settings
from underfoot.errors import UnderfootError
from underfoot.limits import Kind
from underfoot.system.names import texts_within

FORMAT = 1
METADATA = "underfoot"


class Calibration(msgspec.Struct, frozen=True, kw_only=True):
    """A lens as plain numbers."""

    size: tuple[int, int]
    matrix: Annotated[list[float], msgspec.Meta(min_length=9, max_length=9)]
    distortion: Annotated[list[float], msgspec.Meta(min_length=4, max_length=14)]
    fisheye: bool

    @classmethod
    def of(cls, lens: Lens) -> "Calibration":
        matrix = lens.matrix.ravel().tolist()
        return cls(size=lens.size, matrix=matrix, distortion=lens.distortion.tolist(), fisheye=lens.fisheye)

    def lens(self) -> Lens:
        matrix = np.reshape(self.matrix, (3, 3))
        return Lens(size=self.size, matrix=matrix, distortion=np.array(self.distortion), fisheye=self.fisheye)


class Run(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    version: str
    models: dict[str, str]  # each one's SHA-256 by its name, the main one first
    fps: float
    smooth: bool
    input: Kind | None
    priors: dict[str, float]
    rotation: int
    crop: tuple[int, int, int, int] | None
    mask: bytes | None  # a PNG
    topics: dict[str, str]
    fallbacks: tuple[str, ...]  # among the models; any further one was for grey frames
    calibration: Calibration | None
    settings: dict[str, Any]  # those marked REPLAYED, by key


def metadata_for(run: Run, settings: Settings) -> dict[str, str]:
    """The run, and for people its whole config without secrets."""
    config: dict[str, dict[str, Any]] = {}
    for key, setting in KEYS.items():
        config.setdefault(setting.table, {})[setting.name] = public(key, settings.value(key))
    entries = {"run": msgspec.to_builtins(run), "config": config}
    return {name: msgspec.json.encode(texts_within(entry)).decode() for name, entry in entries.items()}


def run_from(metadata: dict[str, str], file: Path) -> Run:
    try:
        fields = msgspec.json.decode(metadata["run"])
        if fields["format"] != FORMAT:
            raise UnderfootError(
                f"{file}: expected recording format {FORMAT}, found {fields['format']}; upgrade underfoot"
            )
        if "settings" not in fields:
            fields = _migrated(fields, msgspec.json.decode(metadata["config"]))
        return msgspec.convert(fields, Run)
    except (msgspec.DecodeError, KeyError, TypeError):
        raise UnderfootError(f"{file}: its description is damaged; copy it again") from None


def _migrated(fields: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    """Release 0.2 kept these only in its config, and of the calibration just a name, which may since have changed."""
    tables = {table: fields.get(table) or config[table] for table in ("ground", "aerial")}
    return {"fallbacks": config["model"]["fallbacks"], "calibration": None, "settings": by_key(tables)} | fields
