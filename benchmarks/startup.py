"""How long a new process waits for its first label, with an empty cache of kernels and with a full one."""

import os
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from underfoot.sim import Drive
from underfoot_tools.reports.tables import Table

from .common import Setup, to_grey
from .stopwatch import Cost, cost_of

WARM_RUNS = 3
LABEL_A_FILE = "import sys, cv2, underfoot; underfoot.Labeler()(cv2.imread(sys.argv[1]))"
COMMAND_LINE = "from underfoot_tools.cli import main; main()"
COST_GRID = """
[mounting]
calibration = "lens.yaml"

[ground]
height_m = 1.4
pitch_deg = 4
"""
LENS = """
image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [512, 0, 320, 0, 512, 240, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}
"""
STARTS = {
    "`Labeler()(frame)`": [LABEL_A_FILE, "colour.jpg"],
    "`underfoot run` on a JPEG": [COMMAND_LINE, "run", "colour.jpg"],
    "The same, on a grey one": [COMMAND_LINE, "run", "grey.jpg"],
    "The same, with a cost grid": [COMMAND_LINE, "run", "colour.jpg", "--config", "grid.toml"],
    "`underfoot run sim: --frames 1`": [COMMAND_LINE, "run", "sim:", "--frames", "1"],
}


def run(setup: Setup) -> Iterator[Table]:
    rows = []
    for name, program in STARTS.items():
        with TemporaryDirectory() as temporary:
            folder = Path(temporary)
            _write_inputs(folder)
            cold = _cost(program, folder)
            warm = [_cost(program, folder) for _ in range(WARM_RUNS)]
        warm_seconds = statistics.median(cost.seconds for cost in warm)
        rows.append([name, cold.seconds, cold.cpu_seconds, cold.peak_mb, warm_seconds, warm[0].peak_mb])
    header = ["One frame by", "Empty cache, s", "Its CPU time, s", "Its peak, MB", "Full cache, s", "Its peak, MB"]
    yield Table("A new process, from start to exit", header, rows, 2)


def _write_inputs(folder: Path) -> None:
    frame, _ = Drive(seed=0).render(0)
    cv2.imwrite(str(folder / "colour.jpg"), frame)
    cv2.imwrite(str(folder / "grey.jpg"), to_grey(frame))
    (folder / "grid.toml").write_text(COST_GRID)
    (folder / "lens.yaml").write_text(LENS)


def _cost(program: list[str], folder: Path) -> Cost:
    """Run Python code with its arguments in the folder, which also holds its cache."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    return cost_of([sys.executable, "-c", *program], cwd=folder, env=environment)
