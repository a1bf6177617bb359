"""A report as ROS 2 messages, the same whether they are published or recorded."""

from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from underfoot.camera.rays import picture_axes
from underfoot.config.sections import GroundConfig
from underfoot.control.arcs import LEAST_SPEED, Arcs
from underfoot.products.cost_grid import SCAN_ANGLES, SCAN_STEP
from underfoot.products.points import GroundPoints
from underfoot.report import Report
from underfoot.ros.cdr import CLOUD, IMAGE, TYPES, header, make, serialised, type_hash
from underfoot.ros.geometry import cloud, pose, transforms
from underfoot.ros.images import image
from underfoot.system.names import texts_within

from .base import RunInfo

LABEL_INFO = "vision_msgs/msg/LabelInfo"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
# Each report's topics, the most urgent first. `Messages` has a method of each name.
MESSAGE_TYPES = {
    "labels": IMAGE,
    "status": "diagnostic_msgs/msg/DiagnosticArray",
    "obstacles": CLOUD,
    "scan": "sensor_msgs/msg/LaserScan",
    "speed_limit": "nav2_msgs/msg/SpeedLimit",
    "grid": "nav_msgs/msg/OccupancyGrid",
    "speed_limits": IMAGE,
    "trail": "nav_msgs/msg/Path",
    "confidence": IMAGE,
    "points": CLOUD,
}
ONLY_LIVE = ("obstacles", "scan", "speed_limit", "points")  # a replay makes them anew, so no recording holds them
NEED_A_GRID = ("grid", "speed_limits", "trail", *ONLY_LIVE)
LEVELS = {"ok": 0, "late": 1, "unfamiliar": 2, "blind": 2, "stale": 3}  # OK, WARN, ERROR and STALE
OBSTACLE_HEIGHT_M = 0.3  # Nav2 drops points that lie on the ground
# Points within the vehicle itself, for which a collision monitor stops it. Its stock settings want several.
STOP_RADIUS_M = 0.05
_STOP_ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)


class Messages:
    def __init__(self, run: RunInfo, *, shrink: int = 1) -> None:
        """Maps and points keep every `shrink`th pixel."""
        self._run = run
        self._ros = run.settings.ros
        self._shrink = shrink
        has_grid = run.settings.ground != GroundConfig()
        self.topics = [name for name in MESSAGE_TYPES if has_grid or name not in NEED_A_GRID]
        # rosbags writes each type's code on first use, which would delay a frame.
        for message_type in MESSAGE_TYPES.values():
            TYPES.get_msgdef(message_type)
            type_hash(message_type)

    def encoded(self, topic: str, report: Report) -> bytearray:
        return serialised(getattr(self, topic)(report))

    def header(self, report: Report, frame_id: str = "") -> Any:
        stamp_ns, camera_frame = report.header or (round(report.unix_time * 1e9), self._ros.camera_frame)
        if report.silent:  # with the last capture's stamp, a filter would take this for a repeat
            stamp_ns = round((report.unix_time + report.age_ms / 1000) * 1e9)
        return header(stamp_ns, frame_id or camera_frame)

    def label_info(self, stamp_ns: int) -> Any:
        classes = [
            make("vision_msgs/VisionClass", class_id=label, class_name=entry.name)
            for label, entry in enumerate(self._run.classes)
        ]
        stamped = header(stamp_ns, self._ros.camera_frame)
        return make("vision_msgs/LabelInfo", header=stamped, class_map=classes, threshold=0.0)

    def labels(self, report: Report) -> Any:
        return image(self.header(report), self._shrunk(report.labels))

    def confidence(self, report: Report) -> Any:
        return image(self.header(report), self._shrunk(report.confidence))

    def status(self, report: Report) -> Any:
        """The values are a row of frames.jsonl, each in JSON."""
        values = [make("diagnostic_msgs/KeyValue", key=key, value=_json(value)) for key, value in report.row().items()]
        status = make(
            "diagnostic_msgs/DiagnosticStatus",
            level=LEVELS[report.status],
            name="underfoot",
            message=report.status,
            hardware_id="",
            values=values,
        )
        return make("diagnostic_msgs/DiagnosticArray", header=self.header(report), status=[status])

    def grid(self, report: Report) -> Any:
        assert report.ground
        on_ground = self._on_ground(report)
        height, width = report.ground.costs.shape
        about = make(
            "nav_msgs/MapMetaData",
            map_load_time=on_ground.stamp,
            resolution=report.ground.cell_m,
            width=width,
            height=height,
            origin=pose(*report.ground.origin),
        )
        return make("nav_msgs/OccupancyGrid", header=on_ground, info=about, data=report.ground.costs.ravel())

    def speed_limits(self, report: Report) -> Any:
        assert report.ground
        return image(self._on_ground(report), report.ground.speeds)

    def trail(self, report: Report) -> Any:
        assert report.ground
        on_ground = self._on_ground(report)
        line = report.ground.centre_line[::2].astype(float)
        steps = np.gradient(line, axis=0) if len(line) > 1 else np.zeros_like(line)
        yaws = np.arctan2(steps[:, 1], steps[:, 0])
        poses = [
            make("geometry_msgs/PoseStamped", header=on_ground, pose=pose(x, y, yaw))
            for x, y, yaw in np.c_[line, yaws].tolist()
        ]
        return make("nav_msgs/Path", header=on_ground, poses=poses)

    def points(self, report: Report) -> Any:
        assert report.ground
        return cloud(self._on_ground(report), self._shrunk(self._ground_points(report.ground, report.labels.shape)))

    def scan(self, report: Report) -> Any:
        assert report.ground
        return make(
            "sensor_msgs/LaserScan",
            header=self._on_ground(report),
            angle_min=SCAN_ANGLES[0],
            angle_max=SCAN_ANGLES[-1],
            angle_increment=SCAN_STEP,
            time_increment=0.0,
            scan_time=1 / report.fps,
            range_min=0.0,
            range_max=float(np.hypot(*report.ground.costs.shape)) * report.ground.cell_m,
            ranges=report.ground.scan.free_m,
            intensities=np.empty(0, np.float32),
        )

    def obstacles(self, report: Report) -> Any:
        assert report.ground
        if report.status == "ok":
            found = np.isfinite(report.ground.scan.obstacle_m)
            angles, distances = SCAN_ANGLES[found], report.ground.scan.obstacle_m[found]
        else:
            angles, distances = _STOP_ANGLES, np.full(len(_STOP_ANGLES), STOP_RADIUS_M)
        axes = [distances * np.cos(angles), distances * np.sin(angles), np.full(len(angles), OBSTACLE_HEIGHT_M)]
        return cloud(self._on_ground(report), np.dstack(axes).astype(np.float32))

    def speed_limit(self, report: Report) -> Any:
        """Nav2 takes zero for no limit at all."""
        assert report.ground
        limit = LEAST_SPEED / 5
        if report.status == "ok":
            limit = Arcs(self._run.settings).cruising_limit(report.ground, age_s=report.age_ms / 1000)
        return make("nav2_msgs/SpeedLimit", header=self._on_ground(report), percentage=False, speed_limit=limit)

    def camera_place(self, stamp_ns: int) -> Any:
        """Of the upright picture's optical frame."""
        ground = self._run.settings.ground
        assert ground.height_m is not None and ground.pitch_deg is not None
        return transforms(
            header(stamp_ns, self._ros.base_frame),
            self._ros.camera_frame,
            place=(ground.ahead_m, ground.left_m, ground.height_m),
            rotation=picture_axes(ground.pitch_deg, ground.roll_deg),
        )

    @cached_property
    def _ground_points(self) -> GroundPoints:
        return GroundPoints(self._run.settings.ground, self._run.mounting)

    def _on_ground(self, report: Report) -> Any:
        return self.header(report, self._ros.base_frame)

    def _shrunk(self, plane: np.ndarray) -> np.ndarray:
        middle = self._shrink // 2
        return plane[middle :: self._shrink, middle :: self._shrink]


def _json(value: Any) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:  # a file's name need not be text
        return msgspec.json.encode(texts_within(value)).decode()
