"""What an ArduRover says and hears on its link. It shows the messages, and nothing of how a rover would drive."""

import os
import select
import socket
import threading
import time
import tty
from contextlib import suppress
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

MANUAL, HOLD, AUTO = 0, 4, 10
ROVER = dialect.MAV_TYPE_GROUND_ROVER
SOUND_PARAMETERS = {
    "PRX1_TYPE": 2.0,
    "AVOID_ENABLE": 7.0,
    "AVOID_MARGIN": 4.0,
    "AVOID_BACKUP_SPD": 0.0,
    "WP_SPEED": 1.5,
}


class FakeAutopilot:
    """It sends to a UDP port on loopback, or with none it is a serial port at `address`. It streams what is asked."""

    def __init__(self, port: int | None = None, *, system: int = 1, mode: int = AUTO, kind: int = ROVER) -> None:
        self.mode = mode
        self._kind = kind
        self.obeys = True
        self.parameters = dict(SOUND_PARAMETERS)
        self.heard: list[tuple[float, Any]] = []  # each after its time
        self.raw = bytearray()
        self._ends: list[int]
        if port:
            self.address = f"udpin:127.0.0.1:{port}"
            with socket.socket(type=socket.SOCK_DGRAM) as link:
                link.connect(("127.0.0.1", port))
                self._ends = [link.detach()]
        else:
            self._ends = list(os.openpty())
            tty.setraw(self._ends[1])
            self.address = os.ttyname(self._ends[1])
        os.set_blocking(self._ends[0], False)
        self.send = dialect.MAVLink(self, system, 1)
        self.send.robust_parsing = True
        self._periods = {dialect.MAVLINK_MSG_ID_HEARTBEAT: 1.0}
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __enter__(self) -> "FakeAutopilot":
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._thread.join()
        for end in self._ends:
            os.close(end)

    def write(self, data: bytes) -> None:
        with suppress(OSError):  # nobody listens yet
            os.write(self._ends[0], data)

    def messages(self, kind: str) -> list[Any]:
        return [message for _, message in self.heard if message.get_type() == kind]

    def commands(self, command: int) -> list[tuple[float, Any]]:
        return [(at, message) for at, message in self.heard if getattr(message, "command", None) == command]

    def _run(self) -> None:
        sent_at: dict[int, float] = {}
        while not self._done.is_set():
            for message_id, period in self._periods.items():
                if time.monotonic() - sent_at.get(message_id, -period) >= period:
                    sent_at[message_id] = time.monotonic()
                    self._stream(message_id)
            if select.select(self._ends[:1], [], [], 0.01)[0]:
                with suppress(OSError):
                    data = os.read(self._ends[0], 65536)
                    self.raw += data
                    for message in self.send.parse_buffer(data) or []:
                        self.heard.append((time.monotonic(), message))
                        self._answer(message)

    def _stream(self, message_id: int) -> None:
        if message_id == dialect.MAVLINK_MSG_ID_HEARTBEAT:
            custom = dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
            self.send.heartbeat_send(self._kind, dialect.MAV_AUTOPILOT_ARDUPILOTMEGA, custom, self.mode, 4)
        elif message_id == dialect.MAVLINK_MSG_ID_ATTITUDE:
            self.send.attitude_send(0, 0.001, 0.002, 0, 0, 0, 0)

    def _answer(self, message: Any) -> None:
        if getattr(message, "target_system", None) != self.send.srcSystem:
            return
        if message.get_type() == "PARAM_REQUEST_READ":
            if (value := self.parameters.get(message.param_id)) is not None:
                self.send.param_value_send(message.param_id.encode(), value, dialect.MAV_PARAM_TYPE_REAL32, 1, 0)
        elif message.command == dialect.MAV_CMD_SET_MESSAGE_INTERVAL:
            self._periods[int(message.param1)] = message.param2 / 1e6
        elif message.command == dialect.MAV_CMD_DO_SET_MODE and self.obeys:
            self.mode = int(message.param2)
