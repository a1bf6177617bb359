"""A long run beside a busy core, and a bare sleep loop that shows the machine's own jitter."""

import subprocess
import sys
import time
from collections.abc import Iterator

import msgspec
from msgspec.structs import astuple

from underfoot_tools.profiling.figures import Latency, Profile
from underfoot_tools.reports.tables import Table

from .common import Setup
from .service import COMMAND, child

BUDGET_MS = 10


def run(setup: Setup) -> Iterator[Table]:
    command = [
        *COMMAND,
        "profile",
        "sim:",
        "--budget-ms",
        str(BUDGET_MS),
        "--seconds",
        str(setup.seconds),
        "--json",
        "-",
    ]
    overslept = []
    with child(sys.executable, "-c", "while True: pass"), subprocess.Popen(command, stdout=subprocess.PIPE) as profiler:
        end = time.monotonic() + setup.seconds
        while (due := time.monotonic() + 1 / 30) < end:
            time.sleep(1 / 30)
            overslept.append(1000 * (time.monotonic() - due))
        profile = msgspec.json.decode(profiler.communicate()[0], type=Profile)
    rows = [
        ["Labelling", *astuple(profile.stages["total"])],
        ["A bare loop's oversleep", *astuple(Latency.of(overslept))],
    ]
    title = f"{profile.frames} frames at 30 a second, in ms: {profile.statuses}, {profile.dropped} dropped"
    yield Table(title, ["", "mean", "p50", "p99", "p99.9", "worst"], rows, 2)
    ends = {"First": profile.samples[1], "Last": profile.samples[-1]}
    yield Table(
        "Resources",
        ["", "MB", "Threads", "Descriptors"],
        [[name, s.memory_mb, s.threads, s.descriptors] for name, s in ends.items()],
    )
