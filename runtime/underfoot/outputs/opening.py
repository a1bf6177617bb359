"""Opening the outputs that a run's settings ask for."""

import os
from contextlib import ExitStack, closing
from dataclasses import replace

from underfoot.config.settings import Settings
from underfoot.ros.listening import claim_to_listen

from .base import RunInfo
from .delivery.process import OutputProcess
from .delivery.threads import Delivery, open_outputs
from .registry import PUBLISHER, wanted_outputs


class OutputsToOpen:
    """It takes two steps, so that the outputs' process can start while the loop loads its models."""

    def __init__(self, settings: Settings, opened: ExitStack, *, in_service: bool) -> None:
        """Whatever it opens is closed with `opened`."""
        self._outputs = wanted_outputs(settings, in_service=in_service)
        self._opened = opened
        self._process: OutputProcess | None = None
        self._zenoh_guest = False
        can_share_memory = os.name == "posix"
        if self._outputs and settings.output.own_process and can_share_memory:
            if PUBLISHER in self._outputs:
                self._zenoh_guest = not self._claim_to_listen(settings)
            self._process = opened.enter_context(closing(OutputProcess(self._outputs)))

    def open(self, run: RunInfo) -> Delivery | None:
        if self._process:
            self._process.open(replace(run, zenoh_guest=self._zenoh_guest))
            return self._process
        if self._outputs:
            return self._opened.enter_context(closing(open_outputs(self._outputs, run)))
        return None

    def _claim_to_listen(self, settings: Settings) -> bool:
        """A loop that reads ROS topics listens itself, so that its frames never pass through the outputs' process."""
        if settings.source.address.lower().startswith("ros:") or settings.vehicle.imu or settings.vehicle.range:
            from underfoot.ros.zenoh_node import Node

            self._opened.enter_context(closing(Node(settings.ros)))
        return self._opened.enter_context(claim_to_listen(settings.ros.listen))
