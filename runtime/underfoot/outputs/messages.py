"""A report as ROS 2 messages, the same whether they are published or recorded."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from underfoot.classes import TerrainClass
from underfoot.config.sections import RosConfig
from underfoot.report import Report
from underfoot.ros.cdr import IMAGE, TYPES, as_bytes, header, image, make, type_hash
from underfoot.system.names import texts_within

KINDS = {
    "labels": IMAGE,
    "status": "diagnostic_msgs/msg/DiagnosticArray",
    "grid": "nav_msgs/msg/OccupancyGrid",
    "speed_limits": IMAGE,
    "trail": "nav_msgs/msg/Path",
    "confidence": IMAGE,
    "points": "sensor_msgs/msg/PointCloud2",
    "label_info": "vision_msgs/msg/LabelInfo",
}
ON_GROUND = ("grid", "speed_limits", "trail", "points")
LEVELS = {"ok": 0, "late": 1, "unfamiliar": 2, "blind": 2, "stale": 3}  # OK, WARN, ERROR and STALE
FLOAT32 = 7


class Messages:
    """Each output in KINDS is a method."""

    def __init__(self, settings: RosConfig, classes: Sequence[TerrainClass]) -> None:
        self._settings, self._classes = settings, classes
        for kind in KINDS.values():  # rosbags writes each type's code on first use, which would delay a frame
            TYPES.get_msgdef(kind)
            type_hash(kind)

    def outputs(self, report: Report) -> list[str]:
        """Those that each report has, the most urgent first."""
        return [name for name in KINDS if name != "label_info" and (report.ground or name not in ON_GROUND)]

    def header(self, report: Report, frame_id: str = "") -> Any:
        stamp, camera = report.header or (round(report.unix_time * 1e9), self._settings.camera_frame)
        if report.pixels is None and report.status == "stale":
            # There is no capture; with the last one's stamp, a filter would take this for a repeat.
            stamp = round((report.unix_time + report.age_ms / 1000) * 1e9)
        return header(stamp, frame_id or camera)

    def labels(self, report: Report) -> Any:
        return image(self.header(report), self._shrunk(report.labels))

    def confidence(self, report: Report) -> Any:
        return image(self.header(report), self._shrunk(report.confidence))

    def label_info(self, stamp_ns: int) -> Any:
        names = [make("vision_msgs/VisionClass", label, entry.name) for label, entry in enumerate(self._classes)]
        return make("vision_msgs/LabelInfo", header(stamp_ns, self._settings.camera_frame), names, 0.0)

    def status(self, report: Report) -> Any:
        """The values are a row of frames.jsonl, each in JSON."""
        encoder = msgspec.json.Encoder()
        row = texts_within(report.row())
        values = [make("diagnostic_msgs/KeyValue", key, encoder.encode(value).decode()) for key, value in row.items()]
        status = make("diagnostic_msgs/DiagnosticStatus", LEVELS[report.status], "underfoot", report.status, "", values)
        return make("diagnostic_msgs/DiagnosticArray", self.header(report), [status])

    def grid(self, report: Report) -> Any:
        assert report.ground
        head, costs = self._on_ground(report), report.ground.costs
        about = make(
            "nav_msgs/MapMetaData", head.stamp, report.ground.cell_m, *costs.shape[::-1], _pose(*report.ground.origin)
        )
        return make("nav_msgs/OccupancyGrid", head, about, costs.ravel())

    def speed_limits(self, report: Report) -> Any:
        assert report.ground
        return image(self._on_ground(report), report.ground.speeds)

    def trail(self, report: Report) -> Any:
        assert report.ground
        head, line = self._on_ground(report), report.ground.centre_line[::2].astype(float)
        turns = np.arctan2(*np.gradient(line, axis=0).T[::-1]) if len(line) > 1 else np.zeros(len(line))
        poses = [make("geometry_msgs/PoseStamped", head, _pose(*place)) for place in np.c_[line, turns].tolist()]
        return make("nav_msgs/Path", head, poses)

    def points(self, report: Report) -> Any:
        assert report.ground
        points = self._shrunk(report.ground.points(*report.labels.shape))
        fields = [make("sensor_msgs/PointField", name, 4 * index, FLOAT32, 1) for index, name in enumerate("xyz")]
        height, width, _ = points.shape
        return make(
            "sensor_msgs/PointCloud2",
            *(self._on_ground(report), height, width, fields, False, 12, 12 * width, as_bytes(points), False),
        )

    def _on_ground(self, report: Report) -> Any:
        return self.header(report, self._settings.base_frame)

    def _shrunk(self, plane: np.ndarray) -> np.ndarray:
        step = self._settings.shrink
        return plane[step // 2 :: step, step // 2 :: step]


def _pose(x: float, y: float, yaw: float = 0.0) -> Any:
    turn = make("geometry_msgs/Quaternion", 0.0, 0.0, np.sin(yaw / 2), np.cos(yaw / 2))
    return make("geometry_msgs/Pose", make("geometry_msgs/Point", x, y, 0.0), turn)
