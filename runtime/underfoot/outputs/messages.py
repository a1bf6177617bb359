"""A report as ROS 2 messages, the same whether they are published or recorded."""

import math
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from underfoot.products.points import GroundPoints
from underfoot.report import Report
from underfoot.ros.cdr import IMAGE, TYPES, as_bytes, header, make, serialised, type_hash
from underfoot.ros.images import image
from underfoot.system.names import texts_within

from .base import RunInfo

LABEL_INFO = "vision_msgs/msg/LabelInfo"
# Each report's topics, the most urgent first. `Messages` has a method of each name.
MESSAGE_TYPES = {
    "labels": IMAGE,
    "status": "diagnostic_msgs/msg/DiagnosticArray",
    "grid": "nav_msgs/msg/OccupancyGrid",
    "speed_limits": IMAGE,
    "trail": "nav_msgs/msg/Path",
    "confidence": IMAGE,
    "points": "sensor_msgs/msg/PointCloud2",
}
NEED_A_GRID = ("grid", "speed_limits", "trail", "points")
LEVELS = {"ok": 0, "late": 1, "unfamiliar": 2, "blind": 2, "stale": 3}  # OK, WARN, ERROR and STALE
FLOAT32 = 7  # as a PointField names it
POINT_BYTES = 12


class Messages:
    def __init__(self, run: RunInfo, *, shrink: int = 1) -> None:
        """Maps and points keep every `shrink`th pixel."""
        self._run = run
        self._ros = run.settings.ros
        self._shrink = shrink
        # rosbags writes each type's code on first use, which would delay a frame.
        for message_type in MESSAGE_TYPES.values():
            TYPES.get_msgdef(message_type)
            type_hash(message_type)

    def topics(self, report: Report) -> list[str]:
        return [name for name in MESSAGE_TYPES if report.ground or name not in NEED_A_GRID]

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
            origin=_pose(*report.ground.origin),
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
            make("geometry_msgs/PoseStamped", header=on_ground, pose=_pose(x, y, yaw))
            for x, y, yaw in np.c_[line, yaws].tolist()
        ]
        return make("nav_msgs/Path", header=on_ground, poses=poses)

    def points(self, report: Report) -> Any:
        assert report.ground
        points = self._shrunk(self._ground_points(report.ground, report.labels.shape))
        height, width, _ = points.shape
        fields = [
            make("sensor_msgs/PointField", name=axis, offset=4 * index, datatype=FLOAT32, count=1)
            for index, axis in enumerate("xyz")
        ]
        return make(
            "sensor_msgs/PointCloud2",
            header=self._on_ground(report),
            height=height,
            width=width,
            fields=fields,
            is_bigendian=False,
            point_step=POINT_BYTES,
            row_step=POINT_BYTES * width,
            data=as_bytes(points),
            is_dense=False,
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


def _pose(x: float, y: float, yaw: float = 0.0) -> Any:
    position = make("geometry_msgs/Point", x=x, y=y, z=0.0)
    turn = make("geometry_msgs/Quaternion", x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    return make("geometry_msgs/Pose", position=position, orientation=turn)
