"""Opening the outputs that a run's settings ask for."""

import os
from contextlib import ExitStack, closing
from dataclasses import replace

from underfoot.config.settings import Settings
from underfoot.ros.listening import claim_to_listen
from underfoot.ros.nodes import open_node

from .base import Output, RunInfo
from .delivery.process import OutputProcess
from .delivery.threads import Delivery, Tell, open_outputs
from .registry import GATE, PUBLISHER, wanted_outputs


class OutputsToOpen:
    """It takes two steps, so that the outputs' processes can start while the loop loads its models."""

    def __init__(self, settings: Settings, opened: ExitStack, *, in_service: bool, reads_ros: bool, tell: Tell) -> None:
        """Whatever it opens is closed with `opened`. `reads_ros` says that the loop's own process has a node."""
        outputs = wanted_outputs(settings, in_service=in_service)
        self._opened = opened
        self._tell = tell
        self._on_threads = [output for output in outputs if not _has_a_process(output, settings)]
        apart = [output for output in outputs if output not in self._on_threads]
        self._zenoh_guest = False
        if settings.ros.middleware != "rclpy" and (PUBLISHER in apart or GATE in apart):
            if reads_ros or PUBLISHER in self._on_threads:  # so that no frame passes through another process
                opened.enter_context(closing(open_node(settings.ros, "underfoot_loop")))
            self._zenoh_guest = not opened.enter_context(claim_to_listen(settings.ros.listen))
        self._processes: list[tuple[list[Output], OutputProcess]] = []
        for commands in (False, True):
            if group := [output for output in apart if output.commands == commands]:
                self._processes.append((group, opened.enter_context(closing(OutputProcess(group, tell)))))

    def open(self, run: RunInfo) -> list[Delivery]:
        """Those that command the vehicle come first."""
        deliveries: list[Delivery] = []
        if self._on_threads:
            deliveries.append(self._opened.enter_context(closing(open_outputs(self._on_threads, run, self._tell))))
        is_guest = self._zenoh_guest
        for group, process in self._processes:
            process.open(replace(run, zenoh_guest=is_guest))
            is_guest |= PUBLISHER in group
            deliveries.insert(0, process)
        return deliveries


def _has_a_process(output: Output, settings: Settings) -> bool:
    can_share_memory = os.name == "posix"
    return can_share_memory and (settings.output.own_process or output.commands)
