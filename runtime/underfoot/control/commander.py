"""The rules under which any autopilot is commanded."""

import logging
import math
from typing import Any, ClassVar

from underfoot.mavlink.link import Link, dialect, parameter_value
from underfoot.report import Report

from .sight import Sight

log = logging.getLogger(__name__)

MODE_KNOWN_S = 2.5  # after a heartbeat; any later, a pilot may have taken over
STATES_A_SECOND = 10  # of the messages that say who steers
TEXT_BYTES = 50


class Commander:
    """It never asks for any mode but one that holds, so only a person makes the vehicle go on."""

    streams: ClassVar = {dialect.MAVLINK_MSG_ID_HEARTBEAT: STATES_A_SECOND}  # to ask for, with their rates

    def __init__(self, link: Link, sight: Sight) -> None:
        self.parameters: dict[str, float] = {}
        self._link = link
        self._sight = sight
        self._heartbeat: Any = None
        self._heard_at = -math.inf
        self._must_hold = False  # until the vehicle is seen to have left its mode
        self._asked_to_hold = False  # since its last heartbeat

    def see(self, report: Report) -> None:
        """For one that must not miss a report, as its sight may."""

    def hear(self, message: Any, now: float) -> None:
        if message.get_type() == "HEARTBEAT":
            self._heartbeat = message
            self._heard_at = now
            self._asked_to_hold = False
        elif message.get_type() == "PARAM_VALUE" and message.param_id in self._parameter_names():
            self.parameters[message.param_id] = parameter_value(message, self._heartbeat)
        self._must_hold = self._must_hold and self._may_be_held()

    def ask_for_parameters(self) -> None:
        for name in self._parameter_names():
            self._link.ask_for_parameter(name)

    def act(self, now: float) -> None:
        raise NotImplementedError

    def complaint(self) -> str:
        """Why this autopilot would not do as it is told, as far as is known."""
        raise NotImplementedError

    def unanswered(self) -> list[str]:
        """The parameters that it must have, and has not given."""
        raise NotImplementedError

    def hold(self, reason: str, now: float) -> None:
        """It asks once for each heartbeat, so that no request follows a pilot's taking over."""
        if self._asked_to_hold or not self._may_command(now):
            return
        self._asked_to_hold = True
        self._link.command(dialect.MAV_CMD_DO_SET_MODE, dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, *self._hold_mode())
        if not self._must_hold:
            self._must_hold = True
            self._say(f"hold, {reason}")
            log.warning("The vehicle is told to hold (%s).", reason)

    def _may_command(self, now: float) -> bool:
        return self._is_heard(now) and self._may_be_held()

    def _is_heard(self, now: float) -> bool:
        return now - self._heard_at <= MODE_KNOWN_S

    def _say(self, text: str) -> None:
        """To the pilot."""
        line = f"underfoot: {text}".encode("ascii", "replace")[:TEXT_BYTES]
        self._link.send.statustext_send(dialect.MAV_SEVERITY_CRITICAL, line)

    def _may_be_held(self) -> bool:
        """Whether the vehicle, by what it last said, moves by itself over ground that underfoot answers for."""
        raise NotImplementedError

    def _hold_mode(self) -> tuple[int, ...]:
        """As MAV_CMD_DO_SET_MODE takes it."""
        raise NotImplementedError

    def _parameter_names(self) -> tuple[str, ...]:
        raise NotImplementedError
