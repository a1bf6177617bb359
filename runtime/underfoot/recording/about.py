"""What a recording says of the run that made it, which is all that a replay needs."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from underfoot.camera.lens import Lens
from underfoot.classes import TerrainClass
from underfoot.config.loading import SECTIONS, Config, public
from underfoot.config.sections import AerialConfig, GroundConfig, RosConfig
from underfoot.errors import UnderfootError
from underfoot.frames import Kind
from underfoot.system.names import texts_within
from underfoot.version import __version__

if TYPE_CHECKING:
    from underfoot.loop.loop import Loop

FORMAT = 1
METADATA = "underfoot"


class Calibration(msgspec.Struct, frozen=True):
    size: tuple[int, int]
    matrix: Annotated[list[float], msgspec.Meta(min_length=9, max_length=9)]
    distortion: Annotated[list[float], msgspec.Meta(min_length=4, max_length=14)]
    fisheye: bool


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
    ground: GroundConfig | None
    aerial: AerialConfig


@dataclass(frozen=True)
class About:
    run: Run
    config: dict[str, Any]  # without secrets
    ros: RosConfig
    classes: tuple[TerrainClass, ...]

    def metadata(self) -> dict[str, str]:
        entries = {"run": msgspec.to_builtins(self.run), "config": self.config}
        return {name: msgspec.json.encode(texts_within(entry)).decode() for name, entry in entries.items()}


def describe(config: Config, loop: "Loop") -> About:
    ros, lens = msgspec.structs.replace(config.ros, shrink=1), loop.mounting.lens
    run = Run(
        version=__version__,
        models={labeler.model.name: labeler.model.sha256 for labeler in loop.lineup.labelers},
        fps=loop.source.fps,
        smooth=loop.smooth,
        input=loop.labeler.intake.declared,
        priors=loop.labeler.priors,
        rotation=loop.mounting.rotation,
        crop=loop.mounting.crop,
        mask=loop.mounting.mask_png(),
        topics={output: ros.topic(output) for output in ("frame", "frame/compressed", "status", "state")},
        fallbacks=tuple(labeler.model.name for labeler in loop.lineup.fallbacks),
        calibration=None if lens is None else _calibration(lens),
        ground=loop.ground,
        aerial=loop.aerial,
    )
    tables = {section: msgspec.to_builtins(getattr(config, section)) for section in SECTIONS}
    shown = {
        section: {name: public(f"{section}.{name}", value) for name, value in table.items()}
        for section, table in tables.items()
    }
    return About(run, shown, ros, loop.labeler.spec.classes)


def _calibration(lens: Lens) -> Calibration:
    return Calibration(lens.size, lens.matrix.ravel().tolist(), lens.distortion.tolist(), lens.fisheye)


def run_from(metadata: dict[str, str], file: Path) -> Run:
    try:
        fields = msgspec.json.decode(metadata["run"])
        if fields["format"] != FORMAT:
            raise UnderfootError(
                f"{file}: expected recording format {FORMAT}, found {fields['format']}; upgrade underfoot"
            )
        if "ground" not in fields:
            fields |= _from_config(msgspec.json.decode(metadata["config"]))
        return msgspec.convert(fields, Run)
    except (msgspec.DecodeError, KeyError, TypeError):
        raise UnderfootError(f"{file}: its description is damaged; copy it again") from None


def _from_config(config: dict[str, Any]) -> dict[str, Any]:
    """What release 0.2 recorded only there. It kept just the name of the calibration, which may have changed."""
    return {
        "fallbacks": config["model"]["fallbacks"],
        "calibration": None,
        "ground": None if config["ground"]["height_m"] is None else config["ground"],
        "aerial": config["aerial"],
    }
