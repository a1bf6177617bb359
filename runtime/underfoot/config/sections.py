"""Every setting, declared once: its type, limits, default, flag and marks. docs/config.md describes them."""

from typing import Annotated, Literal
from urllib.parse import quote

import msgspec
from msgspec import Meta

from underfoot.limits import MAX_SIDE, MAX_THREADS, MIN_SIDE, Kind

from .marks import Flag, Mark

Fault = Literal["off", "stuck", "garbage", "wrong", "slow", "delayed", "intermittent", "covered"]
SensorMode = Literal["full", "auto"]
Middleware = Literal["rmw_zenoh", "rmw_zenoh_humble", "bridge", "rclpy"]
TOPIC = r"^(/[A-Za-z_][A-Za-z0-9_]*)+\Z"

_Side = Annotated[int, Meta(ge=MIN_SIDE, le=MAX_SIDE)]
_Place = Annotated[int, Meta(ge=0, le=MAX_SIDE)]
_Positive = Annotated[float, Meta(gt=0, le=1e9)]
_Metres = Annotated[float, Meta(ge=0.01, le=1000)]
_Offset = Annotated[float, Meta(ge=-100, le=100)]
_Degrees = Annotated[float, Meta(ge=-90, le=90)]
_Turn = Annotated[float, Meta(ge=-360, le=360)]
_Tolerance = Annotated[float, Meta(ge=0, le=20)]
_Speed = Annotated[float, Meta(ge=0, le=100)]
_Rate = Annotated[float, Meta(ge=0.01, le=1000)]
_Band = Annotated[int, Meta(ge=1)]
_Threads = Annotated[int, Meta(ge=1, le=MAX_THREADS)]
_Priority = Annotated[int, Meta(ge=1, le=99)]
_Port = Annotated[int, Meta(ge=1, le=65535)]
_Topic = Annotated[str, Meta(pattern=TOPIC)]
_Token = Annotated[str, Meta(pattern=r"^[\w-]{12,200}\Z")]
_TopicName = Literal[
    "labels",
    "confidence",
    "label_info",
    "status",
    "grid",
    "speed_limits",
    "trail",
    "points",
    "scan",
    "obstacles",
    "speed_limit",
    "cmd_vel_in",
    "cmd_vel",
    "odom",
    "depth",
]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One table of the config."""


class SourceConfig(Section, frozen=True):
    address: Annotated[str, Mark.ADDRESS] = ""
    size: Annotated[tuple[_Side, _Side] | None, Flag("--size", "To ask of a camera.", "WxH")] = None
    fps: Annotated[_Rate | None, Flag("--fps", "To ask of a camera, or to replay files at.")] = None
    fourcc: Annotated[str, Meta(pattern=r"^[0-9A-Z]{3,4}\Z")] | None = None
    sensor_mode: Annotated[
        SensorMode | None,
        Flag(
            "--sensor-mode",
            "A ribbon camera's whole field of view, or its driver's choice, which may be a crop.",
            default="full",
        ),
    ] = None
    band: Annotated[_Band | None, Flag("--band", "Read this band of each file, counting from 1.")] = None
    input: Annotated[
        Kind | None,
        Flag("--input", "What the frames are; nir is near infrared.", default="as they look; 16 bits are thermal"),
    ] = None
    black_hot: Annotated[bool, Mark.REPLAYED, Flag("--black-hot", "The thermal frames show heat as black.")] = False
    wait: Annotated[bool, Flag("--wait", "Keep trying a sensor that is missing at the start.")] = False
    topic: Annotated[str | None, Flag("--topic", "The image topic to read from a ROS bag.")] = None
    depth: Annotated[_Topic | None, Mark.CONNECTS, Flag("--depth", "A topic of aligned depth images.", "TOPIC")] = None
    points: Annotated[_Topic | None, Mark.CONNECTS, Flag("--points", "A lidar's point cloud.", "TOPIC")] = None
    points_pose: tuple[_Offset, _Offset, _Offset, _Turn, _Turn, _Turn] | None = None
    odometry: Annotated[_Topic | None, Mark.CONNECTS, Flag("--odometry", "The vehicle's odometry.", "TOPIC")] = None

    @property
    def sensors(self) -> tuple[str, ...]:
        """Those that every frame needs beside it."""
        return tuple(name for name in ("depth", "points", "odometry") if getattr(self, name))


class ModelConfig(Section, frozen=True):
    name: Annotated[
        str | None,
        Mark.MODEL,
        Flag(
            "--model",
            "A shipped model's name, or a file.",
            default="offroad; offroad-mono for grey frames, aerial-thermal with --looks-down",
        ),
    ] = None
    fallbacks: Annotated[
        tuple[str, ...], Mark.MODEL, Flag("--fallback", "A faster model to step down to.", "MODEL")
    ] = ()
    threads: Annotated[_Threads, Flag("--threads", "Threads for one frame.")] = 1
    smooth: Annotated[bool | None, Flag("--smooth", "Steady labels over time.", default="on, except for images")] = None
    priors: Annotated[
        dict[str, float], Flag("--prior", "How common a class is here, from 0 to 1.", "CLASS=SHARE")
    ] = {}  # msgspec copies it
    provider: str = "cpu"


class BudgetConfig(Section, frozen=True):
    ms: Annotated[_Positive, Flag("--budget-ms", "A frame that takes longer is late.")] = 33.0
    max_age_ms: Annotated[_Positive, Flag("--max-age-ms", "An older frame is stale.")] = 250.0
    cpus: Annotated[tuple[int, ...], Flag("--cpu", "Pin labelling to this core.")] = ()
    priority: Annotated[_Priority | None, Flag("--priority", "A real-time priority, 1 to 99.")] = None


class MountingConfig(Section, frozen=True):
    rotation: Annotated[Literal[0, 90, 180, 270], Flag("--rotation", "Turn frames clockwise, in degrees.")] = 0
    crop: tuple[_Place, _Place, _Side, _Side] | None = None
    mask: Annotated[
        str | None, Mark.FILE, Flag("--mask", "The vehicle's own body in white, which is always unknown.", "PNG")
    ] = None
    calibration: Annotated[
        str | None, Mark.FILE, Flag("--calibration", "From ROS, OpenCV or Kalibr; for the cost grid.", "FILE")
    ] = None
    lens: Literal["pinhole", "fisheye"] | None = None
    camera_info: Annotated[_Topic | None, Mark.CONNECTS] = None


class OutputConfig(Section, frozen=True):
    folder: Annotated[
        str | None,
        Mark.OUTPUT,
        Flag("--out", "The folder for label maps, frames.jsonl and the overlay; or NAME.mcap.", "DIR"),
    ] = None
    overlay: Annotated[bool, Flag("--overlay", "Write a video of the labels over the frames.", default="on")] = True
    own_process: bool = True


class FaultConfig(Section, frozen=True):
    kind: Annotated[Fault | None, Flag("--fault", "Inject a fault, to test a planner.")] = None
    after_s: _Positive = 2.0
    for_s: _Positive = 2.0


class GroundConfig(Section, frozen=True):
    height_m: Annotated[
        _Metres | None, Flag("--height-m", "The camera's height above the ground; for the cost grid.")
    ] = None
    pitch_deg: Annotated[_Degrees | None, Flag("--pitch-deg", "How far the camera looks down; for the cost grid.")] = (
        None
    )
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
    vehicle_height_m: _Metres | None = None
    vehicle_front_m: _Offset | None = None
    step_m: _Metres = 0.15
    slope_deg: Annotated[float, Meta(ge=1, le=60)] = 20.0
    gap_m: Annotated[float, Meta(ge=0.01, le=5)] = 0.2
    push_through: tuple[str, ...] = ()
    map_m: Annotated[float, Meta(ge=0, le=1000)] = 20.0
    free_s: _Positive = 20.0
    free_m: _Positive = 20.0

    @property
    def front_m(self) -> float:
        """How far the vehicle reaches ahead of its origin: unless that is given, as far as its camera."""
        return max(self.ahead_m if self.vehicle_front_m is None else self.vehicle_front_m, 0.0)


class AerialConfig(Section, frozen=True):
    enabled: Annotated[
        bool | None,
        Flag("--looks-down", "The camera looks down: find landing sites.", default="if a class is landable"),
    ] = None
    gimbal: bool = False
    needs_pose: bool = False
    margin_m: Annotated[float, Meta(ge=0, le=100)] = 3.0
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
    braking: Annotated[float, Meta(ge=0.05, le=20)] = 1.0
    reaction_s: Annotated[float, Meta(ge=0, le=5)] = 0.2
    margin_m: Annotated[float, Meta(ge=0, le=20)] = 0.3
    creep_speed: _Speed = 0.3


class GateConfig(Section, frozen=True):
    enabled: Annotated[bool, Flag("--gate", "Pass cmd_vel_in on to cmd_vel, as fast as the ground allows.")] = False
    stamped: bool = False
    reverse_speed: _Speed = 0.3
    turn_rate: _Speed = 0.5


class MavlinkConfig(Section, frozen=True):
    address: Annotated[
        str | None, Flag("--mavlink", "The autopilot's serial port, or such as udpin:127.0.0.1:14551.", "ADDRESS")
    ] = None
    baud: Annotated[int, Meta(ge=1200, le=12_000_000)] = 921_600
    system: Annotated[int, Meta(ge=1, le=255)] | None = None
    avoid: bool = False
    land: bool = False


class RosConfig(Section, frozen=True):
    enabled: Annotated[bool | None, Flag("--ros", "Publish ROS 2 topics.")] = None  # only in the service
    middleware: Annotated[
        Middleware, Flag("--middleware", "rclpy is your own ROS 2; the others need none.", default="rmw_zenoh")
    ] = "rmw_zenoh"
    setup: Annotated[str, Meta(pattern=r"^/[^\x00]+\Z")] | None = None
    domain: Annotated[int, Meta(ge=0, le=232)] | None = None
    connect: Annotated[tuple[str, ...], Mark.ADDRESS] = ("tcp/127.0.0.1:7447",)
    listen: Annotated[tuple[str, ...], Mark.ADDRESS] = ("tcp/127.0.0.1:7448",)
    namespace: _Topic = "/underfoot"
    topics: dict[_TopicName, _Topic] = {}
    camera_frame: str = "camera"
    base_frame: str = "base_footprint"
    transform: bool = True
    shrink: Annotated[int, Meta(ge=1, le=16)] = 1

    def topic(self, name: str) -> str:
        return self.topics.get(name, f"{self.namespace}/{name}")  # type: ignore[call-overload]


class RecordConfig(Section, frozen=True):
    file: Annotated[
        str | None, Mark.OUTPUT, Flag("--record", "Write a recording, beside any other output.", "NAME.mcap")
    ] = None
    raw: Annotated[bool, Flag("--raw", "Record the camera's frames too, so that the run can be replayed.")] = False
    rotate_mb: _Positive = 1000.0
    quota_mb: _Positive | None = None
    ring_s: Annotated[float, Meta(ge=0, le=3600)] = 30.0
    ring_mb: _Positive = 200.0


class ViewConfig(Section, frozen=True):
    enabled: Annotated[bool | None, Flag("--view", "Serve a live view to this machine's browser.")] = None
    host: str = "127.0.0.1"
    port: _Port = 8642
    token: Annotated[_Token | None, Mark.SECRET] = None
    folder: str = "underfoot-frames"

    @property
    def address(self) -> str:
        """What a browser on this machine opens, with the token."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        host = f"[{host}]" if ":" in host else host
        return f"http://{host}:{self.port}/" + (f"#{quote(self.token)}" if self.token else "")


class Tables(Section, frozen=True):
    """The config's tables, in the order that `--help` lists their flags."""

    source: SourceConfig = SourceConfig()
    model: ModelConfig = ModelConfig()
    budget: BudgetConfig = BudgetConfig()
    mounting: MountingConfig = MountingConfig()
    ground: Annotated[GroundConfig, Mark.REPLAYED] = GroundConfig()
    aerial: Annotated[AerialConfig, Mark.REPLAYED] = AerialConfig()
    vehicle: Annotated[VehicleConfig, Mark.CONNECTS] = VehicleConfig()
    output: Annotated[OutputConfig, Mark.CONNECTS] = OutputConfig()
    record: Annotated[RecordConfig, Mark.CONNECTS] = RecordConfig()
    ros: Annotated[RosConfig, Mark.CONNECTS] = RosConfig()
    gate: Annotated[GateConfig, Mark.CONNECTS] = GateConfig()
    mavlink: Annotated[MavlinkConfig, Mark.CONNECTS] = MavlinkConfig()
    view: Annotated[ViewConfig, Mark.CONNECTS] = ViewConfig()
    fault: FaultConfig = FaultConfig()
