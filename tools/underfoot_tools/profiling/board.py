"""The state of the process and of the board, sampled beside the loop."""

import shutil
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

SYS = Path("/sys")
PERIOD_S = 1.0
# The low bits of a Raspberry Pi firmware's get_throttled.
PI_FLAGS = ("under-voltage", "frequency capped", "throttled", "temperature limit")


class BoardSample(msgspec.Struct):
    """The state at one moment of a run."""

    seconds: float
    cpu_percent: float  # of one core
    memory_mb: float
    threads: int
    descriptors: int
    celsius: float | None
    throttling: list[str] | None  # None if the board does not tell


def _texts(pattern: str) -> list[str]:
    texts = []
    for path in sorted(SYS.glob(pattern)):
        with suppress(OSError, TypeError):  # a Jetson's sleeping sensors answer EAGAIN, which Python reads as None
            texts.append(path.read_text().strip())
    return texts


def temperature() -> float | None:
    """The hottest sensor's reading, in degrees Celsius."""
    return max((int(text) / 1000 for text in _texts("class/thermal/thermal_zone*/temp") if text), default=None)


def throttling() -> list[str] | None:
    """What slows the board now, or None if it does not tell."""
    pi_words = _texts("devices/platform/soc*/*firmware/get_throttled")
    if pi_words:
        bits = int(pi_words[0], 16)
        return [flag for bit, flag in enumerate(PI_FLAGS) if bits & (1 << bit)]
    coolers = [cooler.name for cooler in SYS.glob("class/thermal/cooling_device*")]
    limiters = [name for name in coolers if any("freq" in kind for kind in _texts(f"class/thermal/{name}/type"))]
    states = [state for name in limiters for state in _texts(f"class/thermal/{name}/cur_state")]
    if not states:
        return None
    return ["throttled"] if any(state != "0" for state in states) else []


def power_mode() -> str:
    """A Jetson's mode and the CPU's governor, as far as they are told."""
    modes = _texts("devices/system/cpu/cpu0/cpufreq/scaling_governor")
    if shutil.which("nvpmodel"):
        with suppress(subprocess.TimeoutExpired):
            lines = subprocess.run(["nvpmodel", "-q"], capture_output=True, text=True, timeout=3).stdout.splitlines()
            modes += [line.partition(":")[2].strip() for line in lines if "Power Mode" in line]
    return ", ".join(modes)


class Sampler:
    """A thread that takes a sample each period."""

    def __init__(self) -> None:
        self.samples: list[BoardSample] = []
        self._process = psutil.Process()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="underfoot-sampler", daemon=True)

    def start(self) -> None:
        self._started = time.monotonic()
        self._process.cpu_percent()
        self._thread.start()

    def stop(self) -> None:
        self._done.set()
        if self._thread.is_alive():
            self._thread.join(PERIOD_S)

    def _watch(self) -> None:
        # A run shorter than one period still gets a sample.
        while not self._done.wait(PERIOD_S) or not self.samples:
            self.samples.append(self._sample())

    def _sample(self) -> BoardSample:
        with self._process.oneshot():
            return BoardSample(
                seconds=time.monotonic() - self._started,
                cpu_percent=self._process.cpu_percent(),
                memory_mb=self._process.memory_info().rss / 1e6,
                threads=self._process.num_threads(),
                descriptors=self._process.num_fds(),
                celsius=temperature(),
                throttling=throttling(),
            )
