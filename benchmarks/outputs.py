"""What the outputs cost the loop, how soon a subscriber has a map, and how soon the service is back after a crash."""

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
from itertools import count, cycle
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from underfoot import Report, load_config
from underfoot.build import add_outputs, bare_loop
from underfoot.sources import Frame, Source
from underfoot_tools.firmware.profiles import FIRMWARE
from underfoot_tools.reports.tables import Table

from .common import Setup
from .service import COMMAND

FRAMES = 900
WATCHER = """
import sys, time, urllib.request
while time.sleep(0.08) is None:
    try:
        urllib.request.urlopen(urllib.request.Request(sys.argv[1], headers={"X-Underfoot-Token": "none"})).read()
    except OSError:
        pass
"""


class _Camera(Source):
    name = "camera"

    def __init__(self, frames: list[np.ndarray]) -> None:
        self._frames = frames

    def frames(self) -> Generator[Frame, None, None]:
        start = time.monotonic()
        for number, pixels in zip(count(), cycle(self._frames)):
            time.sleep(max(0, start + number / self.fps - time.monotonic()))
            yield Frame(pixels, number, time.monotonic())


class _StalledDisk:
    def write(self, report: Report) -> None:
        threading.Event().wait(1000)

    def close(self) -> None:
        """It never gets this far."""


def run(setup: Setup) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as name:
        folder, port, endpoint = Path(name), _free_port(), f"tcp/127.0.0.1:{_free_port()}"
        lens = {"image_width": 640, "image_height": 480, "K": [512, 0, 320, 0, 512, 240, 0, 0, 1], "D": [0] * 5}
        (folder / "lens.json").write_text(json.dumps(lens))
        ros = {"ros.enabled": True, "ros.connect": [], "ros.listen": [endpoint], "budget.ms": 10}
        every = ros | {"view.port": port, "output.folder": str(folder / "run"), "record.file": str(folder / "r.mcap")}
        every |= {"record.raw": True, "mounting.calibration": str(folder / "lens.json")}
        every |= {"ground.height_m": 1.4, "ground.pitch_deg": 5}
        rows = [
            ["No output", *_measured(setup, {"budget.ms": 10})],
            ["ROS, with a subscriber to the labels", *_measured(setup, ros, "0/underfoot/labels/**")],
            ["Every output, a subscriber to all, and a watcher", *_measured(setup, every, "0/**", folder)],
            [
                "The same with subscriber, watcher and a disk stalled",
                *_measured(setup, every, "0/**", folder, stalled=True),
            ],
        ]
        header = ["", "Median ms", "p99", "Late", "Dropped", "To the subscriber, median", "p99", "Skipped by sinks"]
        yield Table(f"{FRAMES} frames of 640x480 at 30 a second", header, rows, 2)
        yield Table(
            "The service after kill -9",
            ["", "Seconds to the next ok label, with the unit's pause", "MB"],
            [["The worst of three", *_restart(folder, endpoint, port)]],
            2,
        )


def _measured(
    setup: Setup, settings: dict[str, Any], key: str = "", state: Path | None = None, stalled: bool = False
) -> list[Any]:
    config = load_config(None, settings)
    loop = add_outputs(config, bare_loop(config, _Camera(setup.frames()), FRAMES), state)
    loop.sinks += [_StalledDisk()] * stalled
    delays: Any = [None, None]
    with ExitStack() as children:
        commands = [[Path(__file__).with_name("subscriber.py"), config.ros.listen[0], key]] * bool(key)
        commands += [["-c", WATCHER, f"http://127.0.0.1:{config.view.port}/state"]] * bool(state)
        others: list[Any] = [
            subprocess.Popen([sys.executable, *map(str, words)], stdin=-1, stdout=-1) for words in commands
        ]
        for other in others:
            children.enter_context(other)
            children.callback(other.kill)
        if others:
            others[0].stdout.readline()
        ready, spent = {}, []
        for report in loop:
            if stalled and report.number == 30:
                for other in others:
                    other.send_signal(signal.SIGSTOP)
            ready[round(report.unix_time * 1e9)] = report.unix_time + report.age_ms / 1000
            spent += [report.age_ms] * bool(report.times_ms)
        if others and not stalled:
            arrivals = json.loads(others[0].communicate()[0])
            delays = np.percentile(
                [now / 1e6 - 1000 * ready[stamp] for stamp, now in arrivals if stamp in ready], (50, 99)
            )
    summary = loop.summary
    skipped = ", ".join(f"{sink} {number}" for sink, number in summary.sink_drops.items())
    return [*np.percentile(spent, (50, 99)), summary.statuses["late"], summary.dropped, *delays, skipped]


def _restart(folder: Path, endpoint: str, port: int) -> list[float]:
    """The unit's own pause, and then the service's start as systemd would see it."""
    pause = int(re.findall(r"RestartSec=(\d+)ms", (FIRMWARE / "underfoot.service").read_text())[0]) / 1000
    (folder / "v.toml").write_text(
        f"[source]\naddress='sim:'\n[ros]\nconnect=[]\nlisten=['{endpoint}']\n[view]\nport={port}\n"
    )
    environment, times = os.environ | {"NOTIFY_SOCKET": str(folder / "notify"), "STATE_DIRECTORY": str(folder)}, []
    for _ in range(4):
        (folder / "notify").unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.bind(str(folder / "notify"))
            systemd.settimeout(120)
            start = time.monotonic()
            with psutil.Popen(
                [*COMMAND, "service", "--config", folder / "v.toml"], env=environment, stderr=subprocess.DEVNULL
            ) as service:
                while not systemd.recv(4096).startswith(b"STATUS=ok"):
                    pass
                times.append(pause + time.monotonic() - start)
                memory = service.memory_info().rss / 1e6
                service.kill()
    return [max(times[1:]), memory]


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
