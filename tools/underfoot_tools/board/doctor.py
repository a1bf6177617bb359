"""Checks of a vehicle computer, each with the remedy for its failure."""

import glob
import os
import platform
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal

from underfoot import UnderfootError, __version__, load_config
from underfoot.build import source_of
from underfoot.config.loading import Config
from underfoot.loop.capture import LiveCapture
from underfoot.sources.cameras.jetson import is_csi
from underfoot.sources.cameras.usb import video_devices
from underfoot_tools.deploy.installer import OVERLAY_FAILURE, OVERLAY_REMEDY, SERVICE, STATE
from underfoot_tools.deploy.kit import FIRST_BOOT, FLASHED_KIT
from underfoot_tools.deploy.power import require_power_mode
from underfoot_tools.deploy.prepare import PROFILE, PROFILED_FRAMES
from underfoot_tools.deploy.profiles import FIRMWARE
from underfoot_tools.deploy.store import Store, manifest_of, run
from underfoot_tools.deploy.trial import label_test_frames
from underfoot_tools.profiling import board
from underfoot_tools.profiling.figures import Profile, read_profile
from underfoot_tools.profiling.present import verdict

Outcome = Literal["ok", "FAIL", "skipped"]
LIBRARIES = ("numpy", "numba", "onnxruntime", "opencv-contrib-python-headless")
HOT_CELSIUS = 80
LEAST_FREE_BYTES = 500 << 20


@dataclass(frozen=True)
class Finding:
    check: str
    outcome: Outcome
    detail: str


class Doctor:
    """A check gives what it found, or raises the cause with its remedy. An empty answer means it does not apply."""

    def __init__(self, root: Path, config: Path | None) -> None:
        self._root, self.release = root, Store(root).linked("current")
        self._own_config = config is not None
        self.config_path = config or (self.release and self.release / "settings/vehicle.toml")
        self._config: Config | None = None
        self._timings: Profile | None = None

    def findings(self) -> Iterator[Finding]:
        checks: list[Callable[[], str]] = [self.versions, self.config, self.model, self.cache, self.service]
        for check in [*checks, self.overlay, self.camera, self.power, self.throttling, self.budget, self.disk]:
            try:
                detail = check()
                yield Finding(check.__name__, "ok" if detail else "skipped", detail)
            except UnderfootError as error:
                yield Finding(check.__name__, "FAIL", str(error))
            except PermissionError as error:
                yield Finding(check.__name__, "FAIL", f"no permission to read {error.filename}; run this with sudo")

    def versions(self) -> str:
        found = {entry.name.lower().replace("_", "-"): entry.version for entry in [*metadata.distributions()][::-1]}
        if self.release and Path(__file__).is_relative_to((self.release / "code").resolve()):
            pins = (FIRMWARE / f"wheels/{manifest_of(self.release)['system']}.txt").read_text().split()
            own = " ".join(wheel.name.replace("_", "-") for wheel in self.release.glob("settings/wheels/*"))
            for name, _, version in (pin.partition("==") for pin in pins):
                if name in LIBRARIES and name not in own and found.get(name) != version:
                    raise UnderfootError(
                        f"expected {name} {version}, found {found.get(name)}; flash again, or run `underfoot install`"
                    )
        listed = ", ".join(f"{name} {found[name]}" for name in LIBRARIES if name in found)
        return f"underfoot {__version__}, Python {platform.python_version()} on {platform.machine()}, {listed}"

    def config(self) -> str:
        self._config = load_config(self.config_path)
        return str(self.config_path or "none given; the defaults")

    def model(self) -> str:
        if not self._config:
            return ""
        loop, recorder = label_test_frames(self._config, PROFILED_FRAMES)
        self._timings = recorder.profile("a built-in frame")
        return f"{Path(loop.labeler.model.name).name} labels the test frame, as {', '.join(loop.labeler.classes)}"

    def cache(self) -> str:
        from underfoot.kernels.jit import CACHE_FOLDER

        if not self._timings:
            return ""
        modules = [module for name, module in sys.modules.items() if name.startswith("underfoot.kernels.")]
        kernels = {value for module in modules for value in vars(module).values() if hasattr(value, "py_func")}
        compiled = sum(kernel.stats.cache_misses.total() for kernel in kernels if kernel.stats.cache_path)
        if not os.access(CACHE_FOLDER, os.W_OK) and (compiled or not os.path.isdir(CACHE_FOLDER)):
            raise UnderfootError(
                f"{CACHE_FOLDER} is not writable, so every start compiles; run this with sudo on a writable root, "
                "or set NUMBA_CACHE_DIR"
            )
        return f"{compiled} kernels were missing or damaged, and are stored again" if compiled else "warm"

    def service(self) -> str:
        if (self._root / FLASHED_KIT).exists() and not self.release:
            raise UnderfootError(f"the first boot has not finished; follow it with `journalctl -fu {FIRST_BOOT}`")
        if not self.release:
            return ""
        state = self._unit()
        if state["ActiveState"] != "active":
            raise UnderfootError(
                f"it is {state['ActiveState']} ({state['Result']}); read `journalctl -u underfoot`, then mend the "
                "cause and `sudo systemctl restart underfoot`, or `sudo underfoot update --rollback`"
            )
        if "not written" in state["StatusText"]:
            raise UnderfootError(f"{state['StatusText']}; `journalctl -u underfoot` has the cause")
        return f"release {self.release.name}, {state['NRestarts']} restarts; {state['StatusText']}"

    def overlay(self) -> str:
        if not self.release or not manifest_of(self.release)["overlay_command"]:
            return ""
        if found := [device.name for device in video_devices() if is_csi(device)]:
            return "; ".join(found)
        failure = self._root / OVERLAY_FAILURE
        if failure.exists():
            raise UnderfootError(f"Jetson-IO did not set it ({failure.read_text()}); {OVERLAY_REMEDY}")
        raise UnderfootError(f"Linux finds no ribbon camera; check its cable and restart; {OVERLAY_REMEDY}")

    def power(self) -> str:
        wanted = manifest_of(self.release).get("power_mode") if self.release else None
        if wanted is None:
            return ""
        require_power_mode(wanted)
        return f"mode {wanted}"

    def camera(self) -> str:
        if not self._config or not self._config.source.address:
            return ""
        if self.release and not self._own_config and (state := self._unit())["ActiveState"] == "active":
            status, _, detail = state["StatusText"].partition(": ")  # the service holds the camera, so ask it
            if status in ("stale", "blind"):
                raise UnderfootError(f"{status}: {detail}; check the cable, the lens cap and `underfoot cameras`")
            return "the service gets its frames"
        source = source_of(self._config)
        if not source.live:
            return ""
        nodes = glob.glob("/dev/video*") if source.name.startswith(("/dev/", "picamera2")) else []
        if nodes and not any(os.access(node, os.R_OK | os.W_OK) for node in nodes):
            raise UnderfootError("no permission for /dev/video*; run `sudo usermod -aG video $USER`, and log in again")
        capture = LiveCapture(source, wait_for_sensor=False)
        try:
            arrival = capture.next(source.opening_s + source.pause_s + 1)
        finally:
            capture.close()
        if arrival is None or arrival.frame.pixels is None:
            raise UnderfootError(f"{source.name} gives no frame; check its cable and `underfoot cameras`")
        return f"{source.name} gives {arrival.frame.pixels.shape[1]}x{len(arrival.frame.pixels)} frames"

    def throttling(self) -> str:
        flags, degrees = board.throttling(), board.temperature()
        if flags and "under-voltage" in flags:
            raise UnderfootError("the supply's voltage is too low; use a stronger supply or a shorter cable")
        if flags or (degrees or 0) > HOT_CELSIUS:
            raise UnderfootError(f"{', '.join(flags or ['hot'])} at {degrees or 0:.0f} C; add a fan or a heat sink")
        parts = ["none" * (flags is not None), f"{degrees:.0f} C" if degrees else "", board.power_mode()]
        return ", ".join(filter(None, parts))

    def budget(self) -> str:
        runs = {"now": self._timings}
        if self.release and not self._own_config:
            runs = {"when installed": read_profile(self.release / PROFILE)} | runs
        said = "; ".join(f"{when}, {re.sub('^[A-Z]+: ', '', verdict(run))}" for when, run in runs.items() if run)
        if any(run and not run.passed for run in runs.values()) and not (self._timings and self._timings.passed):
            raise UnderfootError(f"{said}; raise budget.ms, lower source.size, or choose a faster model")
        return said

    def disk(self) -> str:
        if not self.release or not (self._root / STATE).exists():
            return ""
        free = shutil.disk_usage(self._root / STATE).free
        if free < LEAST_FREE_BYTES:
            raise UnderfootError(f"only {free >> 20} MB are free; move recordings out of /{STATE}")
        return f"{free / 1e9:.1f} GB free"

    def _unit(self) -> dict[str, str]:
        lines = run("systemctl", "show", "--property=ActiveState,Result,NRestarts,StatusText", SERVICE).splitlines()
        return dict(line.split("=", 1) for line in lines)
