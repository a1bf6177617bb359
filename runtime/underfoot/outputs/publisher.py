"""Live ROS 2 topics."""

import time

from underfoot.report import Report
from underfoot.ros.cdr import serialised
from underfoot.ros.zenoh_node import Node, Outlet

from .base import RunInfo
from .messages import LABEL_INFO, MESSAGE_TYPES, Messages

RELATCH_S = 1.0


class Publisher:
    def __init__(self, run: RunInfo) -> None:
        self._ros = run.settings.ros
        self._messages = Messages(run, shrink=self._ros.shrink)
        self._node = Node(self._ros, guest=run.zenoh_guest)
        self._outlets: dict[str, Outlet] = {}
        self._label_info = self._node.outlet(self._ros.topic("label_info"), LABEL_INFO, latched=True)
        self._latch()

    def write(self, report: Report) -> None:
        for topic in self._messages.topics(report):
            if topic not in self._outlets:
                self._outlets[topic] = self._node.outlet(self._ros.topic(topic), MESSAGE_TYPES[topic])
            if self._outlets[topic].wanted:
                self._outlets[topic].put(self._messages.encoded(topic, report))
        # Not every version of the bridge asks for what was latched.
        if self._ros.middleware == "bridge" and time.monotonic() - self._latched_at > RELATCH_S:
            self._latch()

    def close(self) -> None:
        self._node.close()

    def _latch(self) -> None:
        self._label_info.put(serialised(self._messages.label_info(time.time_ns())))
        self._latched_at = time.monotonic()
