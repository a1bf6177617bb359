"""Live ROS 2 topics."""

import time
from collections.abc import Sequence

from underfoot.classes import TerrainClass
from underfoot.config.sections import RosConfig
from underfoot.report import Report
from underfoot.ros.cdr import serialised
from underfoot.ros.zenoh_node import Node, Outlet

from .messages import KINDS, Messages

RELATCH_S = 1.0


class Publisher:
    backlog = 2  # a planner wants the newest map, not every map
    urgent = True
    reads_only = True

    def __init__(self, settings: RosConfig, classes: Sequence[TerrainClass]) -> None:
        self._settings, self._messages, self._node = settings, Messages(settings, classes), Node(settings)
        self._outlets: dict[str, Outlet] = {}
        self._classes = self._node.outlet(settings.topic("label_info"), KINDS["label_info"], latched=True)
        self._latch()

    def write(self, report: Report) -> None:
        for output in self._messages.outputs(report):
            if output not in self._outlets:
                self._outlets[output] = self._node.outlet(self._settings.topic(output), KINDS[output])
            if self._outlets[output].wanted:
                self._outlets[output].put(serialised(getattr(self._messages, output)(report)))
        # Not every version of the bridge asks for what was latched.
        if self._settings.middleware == "bridge" and time.monotonic() - self._latched_at > RELATCH_S:
            self._latch()

    def close(self) -> None:
        self._node.close()

    def _latch(self) -> None:
        self._classes.put(serialised(self._messages.label_info(time.time_ns())))
        self._latched_at = time.monotonic()
