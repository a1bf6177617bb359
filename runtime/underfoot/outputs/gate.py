"""The gate between two ROS 2 topics."""

import threading
import time
from contextlib import suppress
from typing import Any

from underfoot.control.gate import STOP, Gate, Velocity
from underfoot.errors import FrameError
from underfoot.report import Report
from underfoot.ros.cdr import header, make, serialised, stamp_ns
from underfoot.ros.geometry import TWIST, TWIST_STAMPED, read_twist, twist
from underfoot.ros.nodes import open_node

from .base import RunInfo

TICK_S = 0.02
COMMAND_S = 0.5  # for which a command holds, if no other follows it
STOP_EVERY_S = 0.05
FAREWELL_S = 0.05  # for the last stop to leave, before the node goes


class GateNode:
    """It answers each command at once. Between commands it speaks only to slow the vehicle, or to keep it stopped."""

    def __init__(self, run: RunInfo) -> None:
        ros = run.settings.ros
        self._stamped = run.settings.gate.stamped
        self._gate = Gate(run.settings)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._wanted = STOP
        self._wanted_at = 0.0
        self._sent = STOP
        self._sent_at = 0.0
        self._frame = ros.base_frame
        self._stamps_ahead_ns = 0  # of the system's clock; a planner may run on a simulator's
        message_type = TWIST_STAMPED if self._stamped else TWIST
        self._node = open_node(ros, "underfoot_gate", guest=run.zenoh_guest)
        self._outlet = self._node.outlet(ros.topic("cmd_vel"), message_type)
        self._node.subscribe(ros.topic("cmd_vel_in"), message_type, self._take)
        self._ticker = threading.Thread(target=self._tick, name="underfoot-gate", daemon=True)
        self._ticker.start()

    def write(self, report: Report) -> None:
        with self._lock:
            self._gate.see(report)
            self._review()

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._send(STOP)
        time.sleep(FAREWELL_S)
        self._ticker.join()
        self._node.close()

    def _take(self, data: bytes, message_type: str) -> None:
        wanted, stamped = STOP, None
        if message_type in (TWIST, TWIST_STAMPED):
            with suppress(FrameError):
                velocity, stamped = read_twist(data, message_type)
                wanted = Velocity(*velocity)
        with self._lock:
            if self._closed.is_set():
                return
            if stamped:
                self._note_clock(stamped)
            self._wanted = wanted
            self._wanted_at = time.monotonic()
            self._send(self._gate.passed(*wanted))

    def _note_clock(self, stamped: Any) -> None:
        self._frame = stamped.frame_id or self._frame
        stamp = stamp_ns(stamped)
        self._stamps_ahead_ns = stamp - time.time_ns() if stamp > 0 else 0

    def _tick(self) -> None:
        while not self._closed.wait(TICK_S):
            with self._lock:
                self._review()

    def _review(self) -> None:
        now = time.monotonic()
        holds = now - self._wanted_at <= COMMAND_S and not self._closed.is_set()
        allowed = self._gate.passed(*self._wanted) if holds else STOP
        is_slower = sum(map(abs, allowed)) < sum(map(abs, self._sent))
        if is_slower or (allowed == STOP and now - self._sent_at >= STOP_EVERY_S):
            self._send(allowed)

    def _send(self, velocity: Velocity) -> None:
        message = twist(*velocity)
        if self._stamped:
            stamped = header(time.time_ns() + self._stamps_ahead_ns, self._frame)
            message = make("geometry_msgs/TwistStamped", header=stamped, twist=message)
        self._outlet.put(serialised(message))
        self._sent = velocity
        self._sent_at = time.monotonic()
