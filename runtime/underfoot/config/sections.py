"""The config's tables. docs/config.md describes every key."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from underfoot.frames import MAX_SIDE, MIN_SIDE, Kind
from underfoot.kernels.team import MAX_THREADS

BUDGET_MS, MAX_AGE_MS = 33.0, 250.0
Fault = Literal["off", "stuck", "garbage", "wrong", "slow", "delayed", "intermittent", "covered"]
SensorMode = Literal["full", "auto"]
_Side = Annotated[int, Meta(ge=MIN_SIDE, le=MAX_SIDE)]
_Place = Annotated[int, Meta(ge=0, le=MAX_SIDE)]
_Positive = Annotated[float, Meta(gt=0, le=1e9)]
_Metres = Annotated[float, Meta(ge=0.01, le=1000)]
_Offset = Annotated[float, Meta(ge=-100, le=100)]
_Degrees = Annotated[float, Meta(ge=-90, le=90)]
_Tolerance = Annotated[float, Meta(ge=0, le=20)]
_Speed = Annotated[float, Meta(ge=0, le=100)]
_Port = Annotated[int, Meta(ge=1, le=65535)]
TOPIC = r"^(/[A-Za-z_][A-Za-z0-9_]*)+\Z"
_Topic = Annotated[str, Meta(pattern=TOPIC)]
Output = Literal["labels", "confidence", "label_info", "status", "grid", "speed_limits", "points", "trail"]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class SourceConfig(Section, frozen=True):
    address: str = ""
    size: tuple[_Side, _Side] | None = None
    fps: Annotated[float, Meta(ge=0.01, le=1000)] | None = None
    fourcc: Annotated[str, Meta(pattern=r"^[0-9A-Z]{3,4}\Z")] | None = None
    sensor_mode: SensorMode | None = None
    band: Annotated[int, Meta(ge=1)] | None = None
    input: Kind | None = None
    wait: bool = False
    topic: str | None = None


class ModelConfig(Section, frozen=True):
    name: str | None = None
    fallbacks: tuple[str, ...] = ()
    threads: Annotated[int, Meta(ge=1, le=MAX_THREADS)] = 1
    smooth: bool | None = None
    priors: dict[str, float] = {}  # msgspec copies it
    provider: str = "cpu"


class BudgetConfig(Section, frozen=True):
    ms: _Positive = BUDGET_MS
    max_age_ms: _Positive = MAX_AGE_MS
    cpus: tuple[int, ...] = ()
    priority: Annotated[int, Meta(ge=1, le=99)] | None = None


class MountingConfig(Section, frozen=True):
    rotation: Literal[0, 90, 180, 270] = 0
    crop: tuple[_Place, _Place, _Side, _Side] | None = None
    mask: str | None = None
    calibration: str | None = None
    lens: Literal["pinhole", "fisheye"] | None = None


class OutputConfig(Section, frozen=True):
    folder: str | None = None
    overlay: bool = True


class FaultConfig(Section, frozen=True):
    kind: Fault | None = None
    after_s: _Positive = 2.0
    for_s: _Positive = 2.0


class GroundConfig(Section, frozen=True):
    height_m: _Metres | None = None
    pitch_deg: _Degrees | None = None
    roll_deg: _Degrees = 0.0
    ahead_m: _Offset = 0.0
    left_m: _Offset = 0.0
    range_m: _Metres = 10.0
    width_m: _Metres = 10.0
    cell_m: _Metres = 0.2
    vehicle_width_m: _Metres = 1.0
    tilt_tolerance_deg: _Tolerance = 2.0
    live_tolerance_deg: _Tolerance = 0.5
    max_shift_m: _Metres = 2.0
    speed: _Speed = 1.0
    costs: dict[str, Annotated[int, Meta(ge=0, le=100)]] = {}
    speeds: dict[str, _Speed] = {}
    trail: tuple[str, ...] = ()


class AerialConfig(Section, frozen=True):
    enabled: bool | None = None  # by default, if a class is landable
    radius_m: _Metres = 5.0
    frames: Annotated[int, Meta(ge=1, le=250)] = 5
    confidence: Annotated[float, Meta(ge=0, le=1)] = 0.9
    metres_per_pixel: _Positive | None = None
    buildings: tuple[str, ...] = ()
    roads: tuple[str, ...] = ()


class VehicleConfig(Section, frozen=True):
    imu: _Topic | None = None
    range: _Topic | None = None
    mavlink_port: _Port | None = None


class RosConfig(Section, frozen=True):
    enabled: bool | None = None  # by default, only in the service
    middleware: Literal["rmw_zenoh", "rmw_zenoh_humble", "bridge"] = "rmw_zenoh"
    domain: Annotated[int, Meta(ge=0, le=232)] = 0
    connect: tuple[str, ...] = ("tcp/127.0.0.1:7447",)
    listen: tuple[str, ...] = ("tcp/127.0.0.1:7448",)
    namespace: _Topic = "/underfoot"
    topics: dict[Output, _Topic] = {}
    camera_frame: str = "camera"
    base_frame: str = "base_footprint"
    shrink: Annotated[int, Meta(ge=1, le=16)] = 1

    def topic(self, output: str) -> str:
        return self.topics.get(output, f"{self.namespace}/{output}")  # type: ignore[call-overload]


class RecordConfig(Section, frozen=True):
    file: str | None = None
    raw: bool = False
    rotate_mb: _Positive = 1000.0
    quota_mb: _Positive | None = None
    ring_s: Annotated[float, Meta(ge=0, le=3600)] = 30.0
    ring_mb: _Positive = 200.0


class ViewConfig(Section, frozen=True):
    enabled: bool | None = None  # by default, only in the service
    host: str = "127.0.0.1"
    port: _Port = 8642
    token: Annotated[str, Meta(pattern=r"^[\w-]{12,200}\Z")] | None = None
    folder: str = "underfoot-frames"
