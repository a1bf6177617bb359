"""The closed loop over real DDS, how soon a fault stops the vehicle, and what the gate and the scan cost."""

import json
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from underfoot import Gate, Loop, UnderfootError, load_config
from underfoot.products.scanning import Scanner
from underfoot.sources.memory import Frames
from underfoot.system.clock import Clock
from underfoot_tools.reports.tables import Table

from .common import Setup, race
from .with_ros import ROOT, ros_python

COURSES = 20


def run(setup: Setup) -> Iterator[Table]:
    yield _costs(setup)
    delays = _over_dds("relay")
    rows = [[name, *np.percentile(times, (50, 99))] for name, times in delays.items()]
    yield Table("From a command to its answer", ["Way", "Median ms", "p99 ms"], rows, 2)
    faults = _over_dds("faults")
    yield Table(
        "From a fault to the stop",
        ["Fault", "Starts", "Zero on cmd_vel, worst ms", "Hold on the wire"],
        [[k, *v] for k, v in faults.items()],
        0,
    )
    gaps = [_over_dds("ram", seed) for seed in range(COURSES)]
    yield Table(
        "Steering at a hazard",
        ["Steered at", "Outcome", "Gap, m"],
        [[gap["kind"], gap["outcome"], gap["gap_m"]] for gap in gaps],
        2,
    )
    drives = [_over_dds("course", seed) for seed in range(COURSES)]
    rows = [[seed, drive["outcome"], drive["seconds"], drive["stops"]] for seed, drive in enumerate(drives)]
    yield Table("Following the trail", ["Course", "Outcome", "Seconds", "Stops"], rows, 0)


def _over_dds(*arguments: object) -> Any:
    python = ros_python("jazzy")
    if not python:
        raise UnderfootError("this suite needs `unshare`, `ip` and the ROS 2 that `make test` installs")
    command = [*python, "-m", "benchmarks.over_dds", *map(str, arguments)]
    return json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)


class _Stopped(Clock):
    def now(self) -> float:
        return 0.0


def _costs(setup: Setup) -> Table:
    rows = []
    for cell_m in (0.2, 0.1, 0.02):
        grid = {"ground.cell_m": cell_m, "ground.range_m": 10, "ground.width_m": 10, "model.name": "offroad"}
        config = load_config(ROOT / "examples/course.toml", grid | {"budget.ms": 1000})
        reports = [replace(report, captured=0) for report in Loop(Frames(setup.frames()), config=config)]
        reports = [report for report in reports if report.status == "ok"]
        assert reports[0].ground
        gate = Gate(config, _Stopped())
        scanner = Scanner(~reports[0].ground.unseen, cell_m)

        def gated(report: Any, gate: Gate = gate) -> None:
            gate.see(report)
            gate.passed(2, 0.2)

        def scanned(report: Any, scanner: Scanner = scanner) -> None:
            scanner(blocked=report.ground.costs == 100, unseen=report.ground.unseen)

        rows.append([f"{cell_m} m", *race([gated, scanned], reports)])
    return Table(
        "What the gate and the scan cost", ["Cells of a 10 m grid", "The gate's decision, ms", "The scan, ms"], rows, 3
    )
