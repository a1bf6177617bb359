"""What an autopilot says and hears on its link. It shows the messages, and nothing of how a vehicle would move."""

import os
import select
import socket
import struct
import threading
import time
import tty
from contextlib import suppress
from typing import Any, ClassVar, TypeVar

from pymavlink.dialects.v20 import ardupilotmega as dialect

Self = TypeVar("Self", bound="FakeAutopilot")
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
    """An ArduRover that streams what is asked. It sends to a UDP port on loopback, or is a serial port at `address`."""

    firmware = dialect.MAV_AUTOPILOT_ARDUPILOTMEGA
    sound_parameters: ClassVar = SOUND_PARAMETERS
    armed = False
    state = dialect.MAV_STATE_ACTIVE

    def __init__(self, port: int | None = None, *, system: int = 1, mode: int = AUTO, kind: int = ROVER) -> None:
        self.mode = mode
        self._kind = kind
        self.obeys = True
        self.parameters = dict(self.sound_parameters)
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

    def __enter__(self: Self) -> Self:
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
            flags = dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | self.armed * dialect.MAV_MODE_FLAG_SAFETY_ARMED
            self.send.heartbeat_send(self._kind, self.firmware, flags, self.mode, self.state)
        elif message_id == dialect.MAVLINK_MSG_ID_ATTITUDE:
            self.send.attitude_send(0, 0.001, 0.002, 0, 0, 0, 0)

    def _answer(self, message: Any) -> None:
        if getattr(message, "target_system", None) != self.send.srcSystem:
            return
        if message.get_type() == "PARAM_REQUEST_READ":
            if (value := self.parameters.get(message.param_id)) is not None:
                self.send.param_value_send(message.param_id.encode(), *self._typed(value), 1, 0)
        elif message.command == dialect.MAV_CMD_SET_MESSAGE_INTERVAL:
            self._periods[int(message.param1)] = message.param2 / 1e6
        elif message.command == dialect.MAV_CMD_DO_SET_MODE and self.obeys:
            self.mode = self._mode_in(message)

    def _typed(self, value: float) -> tuple[float, int]:
        return value, dialect.MAV_PARAM_TYPE_REAL32

    def _mode_in(self, command: Any) -> int:
        return int(command.param2)


class FakeArduCopter(FakeAutopilot):
    """It is armed, and in the air."""

    sound_parameters: ClassVar = {"PLND_ENABLED": 1.0, "PLND_TYPE": 1.0, "PLND_STRICT": 0.0, "PLND_YAW_ALIGN": 0.0}
    armed = True
    landed_state = dialect.MAV_LANDED_STATE_IN_AIR

    def __init__(self, port: int | None = None, *, mode: int) -> None:
        super().__init__(port, mode=mode, kind=dialect.MAV_TYPE_QUADROTOR)

    def _stream(self, message_id: int) -> None:
        super()._stream(message_id)
        if message_id == dialect.MAVLINK_MSG_ID_EXTENDED_SYS_STATE:
            self.send.extended_sys_state_send(0, self.landed_state)
        elif message_id == dialect.MAVLINK_MSG_ID_LOCAL_POSITION_NED:
            self.send.local_position_ned_send(0, 100, 200, -30, 0, 0, 0)


class FakePx4(FakeArduCopter):
    firmware = dialect.MAV_AUTOPILOT_PX4
    sound_parameters: ClassVar = {"RTL_PLD_MD": 1.0}

    def _typed(self, value: float) -> tuple[float, int]:
        return struct.unpack("<f", struct.pack("<i", int(value)))[0], dialect.MAV_PARAM_TYPE_INT32

    def _mode_in(self, command: Any) -> int:
        return int(command.param2) << 16 | int(command.param3) << 24
