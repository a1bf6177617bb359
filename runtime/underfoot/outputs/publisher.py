"""Live ROS 2 topics."""

import time

from underfoot.report import Report
from underfoot.ros.cdr import serialised
from underfoot.ros.nodes import open_node

from .base import RunInfo
from .messages import LABEL_INFO, MESSAGE_TYPES, TRANSFORMS, Messages

RELATCH_S = 1.0


class Publisher:
    def __init__(self, run: RunInfo) -> None:
        self._ros = run.settings.ros
        self._messages = Messages(run, shrink=self._ros.shrink)
        self._node = open_node(self._ros, guest=run.zenoh_guest)
        self._outlets = {
            topic: self._node.outlet(self._ros.topic(topic), MESSAGE_TYPES[topic]) for topic in self._messages.topics
        }
        label_info = self._node.outlet(self._ros.topic("label_info"), LABEL_INFO, latched=True)
        self._latched = {label_info: self._messages.label_info}
        if self._ros.transform and "grid" in self._outlets:
            self._latched[self._node.outlet("/tf_static", TRANSFORMS, latched=True)] = self._messages.camera_place
        self._latch()

    def write(self, report: Report) -> None:
        for topic, outlet in self._outlets.items():
            if outlet.wanted:
                outlet.put(self._messages.encoded(topic, report))
        # Not every version of the bridge asks for what was latched.
        if self._ros.middleware == "bridge" and time.monotonic() - self._latched_at > RELATCH_S:
            self._latch()

    def close(self) -> None:
        self._node.close()

    def _latch(self) -> None:
        for outlet, message_at in self._latched.items():
            outlet.put(serialised(message_at(time.time_ns())))
        self._latched_at = time.monotonic()
