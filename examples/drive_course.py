"""Drives the simulated vehicle over its course, with no ROS. This is what `make demo` runs.

python examples/drive_course.py [SEED]
"""

import math
import sys
import time
from pathlib import Path

from follow_trail import steer

import underfoot

seed = sys.argv[1] if len(sys.argv) > 1 else 0
folder = time.strftime("underfoot-runs/course-%Y-%m-%d_%H-%M-%S")
settings = {"source.address": f"sim:course:{seed}", "source.fps": 20, "output.folder": folder, "view.enabled": True}
config = underfoot.load_config(Path(__file__).with_name("course.toml"), settings)
loop = config.loop()
gate = underfoot.Gate(config)
rover = loop.source.rover
print(f"Watch the drive at {config.view.address}", flush=True)

for report in loop:
    gate.see(report)
    grid = report.ground
    rover.command(*gate.passed(*steer(grid.costs, grid.cell_m, grid.origin)))
    at = rover.odometry()
    loop.vehicle.tell_odometry(at.x, at.y, math.degrees(at.yaw))
    if report.sequence % 100 == 0:
        ahead = report.drive.reason or f"free to {grid.free_m:.1f} m"
        print(f"{at.x:3.0f} m at {at.speed:.1f} m/s, {ahead}", flush=True)
    if report.sequence > 3000:  # it is stuck
        break

outcome = f"hit the {rover.hit.kind}" if rover.hit else "finished" if rover.finished else "did not finish"
print(f"The vehicle {outcome}. {folder}/overlay.mkv shows the drive, with the cost grid in its corner.")
sys.exit(not rover.finished)
