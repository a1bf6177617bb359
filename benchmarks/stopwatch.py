"""What a command takes, from its start to its exit."""

import subprocess
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

MAXRSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e3
# A process inherits its parent's peak memory, so a small one starts each command and measures it.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.monotonic()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: int  # of its largest process


def cost_of(command: Sequence[str], **where: Any) -> Cost:
    """`where` may give the `cwd` and the `env` to run it in."""
    finished = subprocess.run([sys.executable, "-c", STOPWATCH, *command], capture_output=True, text=True, **where)
    if finished.returncode:
        raise RuntimeError(f"{' '.join(command)} failed: {finished.stderr}")
    seconds, cpu_seconds, peak = map(float, finished.stdout.split())
    return Cost(seconds, cpu_seconds, round(peak / MAXRSS_PER_MB))
