"""What the outputs cost the loop, how soon a subscriber has a map, and how soon all is back after a crash."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from underfoot import Frame, Loop, Report, Source, load_config
from underfoot_tools.firmware.profiles import FIRMWARE
from underfoot_tools.reports.tables import Table

from .common import Setup
from .service import COMMAND, shared_mb

FRAMES = 900
ROUNDS = 3
STALL_AT = 30  # frames
LENS = {"image_width": 640, "image_height": 480, "K": [512, 0, 320, 0, 512, 240, 0, 0, 1], "D": [0] * 5}
WATCHER = """
import sys, time, urllib.request
while time.sleep(0.08) is None:
    try:
        for path in ("state", "pictures/640"):
            request = urllib.request.Request(sys.argv[1] + path, headers={"X-Underfoot-Token": "none"})
            urllib.request.urlopen(request).read()
    except OSError:
        pass
"""


@dataclass(frozen=True, kw_only=True)
class Case:
    title: str
    outputs: bool = True  # every one: ROS, the view, a folder with its overlay, a raw recording and the black box
    subscribed: str = "0/**"
    stalled: bool = False


CASES = (
    Case(title="No output", outputs=False),
    Case(title="Every output, a watcher, and a subscriber to the labels", subscribed="0/underfoot/labels/**"),
    Case(title="The same, with a subscriber to every topic"),
)
STALLED = Case(title="The same, with subscriber, watcher and a sink stalled", stalled=True)


class _Camera(Source):
    name = "camera"

    def __init__(self, frames: list[np.ndarray]) -> None:
        self._frames = frames

    def frames(self) -> Generator[Frame, None, None]:
        start = self.clock.now()
        for number, pixels in enumerate(cycle(self._frames)):
            self.clock.sleep(start + number / self.fps - self.clock.now())
            yield Frame(pixels, number, self.clock.now())


class _StalledDisk:
    def write(self, report: Report) -> None:
        threading.Event().wait(1000)

    def close(self) -> None:
        """It never gets this far."""


def run(setup: Setup) -> Iterator[Table]:
    frames = setup.frames()
    rows = [[case.title, *_measured(case, frames)] for case in (*CASES * ROUNDS, STALLED)]
    header = [
        "",
        "Result, median ms",
        "p99",
        "With the caller, p99",
        "Late",
        "Subscriber, median",
        "p99",
        "Skipped by outputs",
    ]
    yield Table(f"{FRAMES} frames of 640x480 at 30 a second, with a cost grid", header, rows, 2)
    header = ["", "Seconds to the next ok label, with the unit's pause", "MB in both processes"]
    yield Table("The service after kill -9", header, [["The worst of three", *_restart()]], 2)


def _loop(case: Case, frames: list[np.ndarray], folder: Path) -> Loop:
    (folder / "lens.json").write_text(json.dumps(LENS))
    settings: dict[str, Any] = {
        "budget.ms": 10,
        "mounting.calibration": str(folder / "lens.json"),
        "ground.height_m": 1.4,
        "ground.pitch_deg": 5,
    }
    if case.outputs:
        settings |= {
            "ros.connect": [],
            "ros.listen": [f"tcp/127.0.0.1:{_free_port()}"],
            "view.port": _free_port(),
            "output.folder": str(folder / "run"),
            "record.file": str(folder / "drive.mcap"),
            "record.raw": True,
        }
    return Loop(
        _Camera(frames),
        config=load_config(None, settings),
        frames=FRAMES,
        sinks=[_StalledDisk()] if case.stalled else [],
        service_folder=folder if case.outputs else None,
    )


def _measured(case: Case, frames: list[np.ndarray]) -> list[Any]:
    """Times to the result and to the caller start at the capture. That to the subscriber starts at the result."""
    with ExitStack() as cleanup:
        loop = _loop(case, frames, Path(cleanup.enter_context(tempfile.TemporaryDirectory())))
        others = []
        if case.outputs:
            script = Path(__file__).with_name("subscriber.py")
            subscriber = _started([str(script), loop.settings.ros.listen[0], case.subscribed], cleanup)
            subscriber.stdout.readline()
            others = [subscriber, _started(["-c", WATCHER, loop.settings.view.address], cleanup)]
        ready_at = {}  # by the message's stamp
        ages_ms = []
        with_caller_ms = []
        for report in loop:
            received = time.monotonic()
            if case.stalled and report.number == STALL_AT:
                for other in others:
                    other.send_signal(signal.SIGSTOP)
            ready_at[round(report.unix_time * 1e9)] = report.unix_time + report.age_ms / 1000
            if not report.silent:
                ages_ms.append(report.age_ms)
                with_caller_ms.append(1000 * (received - report.captured))
        to_subscriber: Any = [None, None]
        if case.outputs and not case.stalled:
            arrivals = json.loads(subscriber.communicate()[0])
            delays = [arrived_ns / 1e6 - 1000 * ready_at[stamp] for stamp, arrived_ns in arrivals if stamp in ready_at]
            to_subscriber = np.percentile(delays, (50, 99))
    skipped = ", ".join(f"{sink} {count}" for sink, count in loop.summary.sink_drops.items())
    late = loop.summary.statuses["late"]
    return [*np.percentile(ages_ms, (50, 99)), np.percentile(with_caller_ms, 99), late, *to_subscriber, skipped]


def _started(arguments: list[str], cleanup: ExitStack) -> Any:
    process = subprocess.Popen([sys.executable, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    cleanup.enter_context(process)
    cleanup.callback(process.kill)
    return process


def _restart() -> list[float]:
    """The unit's own pause, and then the service's start as systemd would see it."""
    pause_s = int(re.findall(r"RestartSec=(\d+)ms", (FIRMWARE / "underfoot.service").read_text())[0]) / 1000
    with tempfile.TemporaryDirectory() as folder:
        starts = [_start_of_service(Path(folder)) for _ in range(4)]
    warm_starts = np.array(starts[1:])
    seconds, megabytes = warm_starts.max(0)
    return [pause_s + seconds, megabytes]


def _start_of_service(folder: Path) -> tuple[float, float]:
    ros = f"[ros]\nconnect=[]\nlisten=['tcp/127.0.0.1:{_free_port()}']\n"
    (folder / "v.toml").write_text(f"[source]\naddress='sim:'\n{ros}[view]\nport={_free_port()}\n")
    (folder / "notify").unlink(missing_ok=True)
    environment = os.environ | {"NOTIFY_SOCKET": str(folder / "notify"), "STATE_DIRECTORY": str(folder)}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(folder / "notify"))
        systemd.settimeout(120)
        start = time.monotonic()
        command = [*COMMAND, "service", "--config", str(folder / "v.toml")]
        with psutil.Popen(command, env=environment, stderr=subprocess.DEVNULL) as service:
            while not systemd.recv(4096).startswith(b"STATUS=ok"):
                pass
            seconds = time.monotonic() - start
            processes = [service, *service.children()]
            megabytes = shared_mb(service)
            for process in processes:  # as systemd would
                process.kill()
    return seconds, megabytes


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
