"""A link on which only one autopilot is believed, whoever else is heard."""

import logging
import os
import struct
import time
from typing import Any

from pymavlink.dialects.v20 import common as dialect

from underfoot.config.sections import MavlinkConfig
from underfoot.errors import UnderfootError

from .address import LinkAddress
from .wires import WAIT_S, Wire, open_wire

log = logging.getLogger(__name__)

REOPEN_S = 0.5
USUAL_SYSTEM = 1


class Link:
    """One thread uses it. Its autopilot is that of `mavlink.system`, or else the first whose heartbeat comes."""

    def __init__(self, settings: MavlinkConfig, wire: Wire | None = None) -> None:
        """A simulation may give a `wire` in place of the one at the address."""
        assert settings.address
        self.address = LinkAddress.parse(settings.address)
        self.autopilot: tuple[int, int] | None = None  # its system and component
        self.other_systems: set[int] = set()  # that have an autopilot too
        self._settings = settings
        self._reopen_at = 0.0
        try:
            self._wire: Wire | None = wire or open_wire(self.address, settings.baud)
        except (OSError, ValueError) as error:
            code = getattr(error, "errno", None)
            raise UnderfootError(
                f"cannot open {self.address} for MAVLink ({os.strerror(code) if code and code > 0 else error}); "
                "check the address, that no other program has it, and for a serial port the group dialout"
            ) from None
        # To an autopilot, a component of its own system is part of the vehicle.
        self.send = dialect.MAVLink(self, settings.system or USUAL_SYSTEM, dialect.MAV_COMP_ID_OBSTACLE_AVOIDANCE)
        self.send.robust_parsing = True

    def receive(self, *, trusting: bool = False) -> list[Any]:
        """The autopilot's messages of the next moment. If `trusting`, so are any that may be, until it is known."""
        own = []
        for message in self.send.parse_buffer(self._read()) or []:
            if message.get_msgId() < 0:  # damaged, or of another dialect
                continue
            sender = message.get_srcSystem(), message.get_srcComponent()
            if message.get_type() == "HEARTBEAT" and _is_autopilot(message):
                self._note_autopilot(sender)
            may_be = self._is_wanted(sender) and sender[1] <= dialect.MAV_COMP_ID_AUTOPILOT1
            if sender == self.autopilot or (trusting and may_be and not self.autopilot):
                own.append(message)
        if own and self._wire:
            self._wire.answer_last_sender()
        return own

    def command(self, command: int, *parameters: float) -> None:
        assert self.autopilot
        self.send.command_long_send(*self.autopilot, command, 0, *parameters, *[0] * (7 - len(parameters)))

    def ask_for_parameter(self, name: str) -> None:
        assert self.autopilot
        self.send.param_request_read_send(*self.autopilot, name.encode(), -1)

    def beat(self, *, sound: bool = True) -> None:
        state = dialect.MAV_STATE_ACTIVE if sound else dialect.MAV_STATE_CRITICAL
        self.send.heartbeat_send(dialect.MAV_TYPE_ONBOARD_CONTROLLER, dialect.MAV_AUTOPILOT_INVALID, 0, 0, state)

    def write(self, data: bytes) -> None:
        """For `send`, which packs the messages."""
        try:
            if self._wire:
                self._wire.write(data)
        except OSError as error:
            self._lose(error)

    def close(self) -> None:
        if self._wire:
            self._wire.close()
        self._wire = None

    def _is_wanted(self, sender: tuple[int, int]) -> bool:
        return self._settings.system in (None, sender[0])

    def _note_autopilot(self, sender: tuple[int, int]) -> None:
        system = sender[0]
        if not self.autopilot and self._is_wanted(sender):
            self.autopilot = sender
            self.send.srcSystem = system
        elif system != self.send.srcSystem and system not in self.other_systems:
            self.other_systems.add(system)
            if not self._settings.system:
                log.warning("Autopilot %d is on the link too, and is ignored; name yours in mavlink.system.", system)

    def _read(self) -> bytes:
        try:
            if not self._wire and time.monotonic() >= self._reopen_at:
                self._reopen_at = time.monotonic() + REOPEN_S
                self._wire = open_wire(self.address, self._settings.baud)
            if self._wire:
                return self._wire.read()
        except OSError as error:
            self._lose(error)
        time.sleep(WAIT_S)
        return b""

    def _lose(self, error: OSError) -> None:
        if self._wire:
            log.warning("%s is lost (%s; trying again).", self.address, error)
            self._reopen_at = time.monotonic() + REOPEN_S
        self.close()


def parameter_value(message: Any, heartbeat: Any) -> float:
    """Of a PARAM_VALUE, by its sender's heartbeat. PX4 sends an integer's own bytes in the float's place."""
    is_px4 = heartbeat and heartbeat.autopilot == dialect.MAV_AUTOPILOT_PX4
    if is_px4 and message.param_type == dialect.MAV_PARAM_TYPE_INT32:
        return float(struct.unpack("<i", struct.pack("<f", message.param_value))[0])
    return float(message.param_value)


def _is_autopilot(heartbeat: Any) -> bool:
    """Not every ground station and gimbal says that it is none."""
    others = (dialect.MAV_TYPE_GCS, dialect.MAV_TYPE_GIMBAL, dialect.MAV_TYPE_ONBOARD_CONTROLLER)
    return heartbeat.autopilot != dialect.MAV_AUTOPILOT_INVALID and heartbeat.type not in others
