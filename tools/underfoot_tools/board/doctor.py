"""Checks of a vehicle computer, each with the remedy for its failure."""

import glob
import os
import platform
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal

from underfoot import Config, UnderfootError, __version__, load_config
from underfoot.build import source_of
from underfoot.loop.capture import LiveCapture
from underfoot.ros.environment import enter_environment
from underfoot.ros.nodes import open_node
from underfoot.sources.cameras.jetson import is_csi
from underfoot.sources.cameras.usb import video_devices
from underfoot.system.extras import require
from underfoot_tools.firmware.places import FIRST_BOOT, FLASHED_KIT, SERVICE, STATE
from underfoot_tools.firmware.profiles import FIRMWARE
from underfoot_tools.firmware.programs import run
from underfoot_tools.profiling import board
from underfoot_tools.profiling.figures import Profile, read_profile

from .installer import OVERLAY_FAILURE, OVERLAY_REMEDY
from .power import require_power_mode
from .store import PROFILE, Store, manifest_of
from .trial import PROFILED_FRAMES, label_test_frames, level_grid

Outcome = Literal["ok", "FAIL", "skipped"]
LIBRARIES = ("numpy", "numba", "onnxruntime", "opencv-contrib-python-headless")
HOT_CELSIUS = 80
LEAST_FREE_BYTES = 500 << 20
SHOW_UNIT = ("systemctl", "show", "--property=ActiveState,Result,NRestarts,StatusText", SERVICE)


@dataclass(frozen=True)
class Finding:
    """What came of one check."""

    check: str
    outcome: Outcome
    detail: str

    def __str__(self) -> str:
        return f"{self.outcome:8}{self.check:11}{self.detail}".rstrip()


class Doctor:
    """The checks. Each gives what it found, or nothing if it does not apply, or raises a cause with its remedy."""

    def __init__(self, root: Path, config: Path | None) -> None:
        self._root = root
        self.release = Store(root).linked("current")
        self._own_config = config is not None
        self.config_path = config or (self.release and self.release / "settings/vehicle.toml")
        self._config: Config | None = None
        self._timings: Profile | None = None

    def findings(self) -> Iterator[Finding]:
        with suppress(UnderfootError, OSError):  # a check will name it
            enter_environment(load_config(self.config_path).ros)
        # Later checks use the config and the timings that earlier ones leave.
        software = [self.versions, self.config, self.model, self.cache, self.service]
        hardware = [self.overlay, self.camera, self.power, self.throttling, self.budget, self.disk]
        for check in (*software, *hardware, self.ros, self.autopilot):
            try:
                detail = check()
                yield Finding(check.__name__, "ok" if detail else "skipped", detail)
            except UnderfootError as error:
                yield Finding(check.__name__, "FAIL", str(error))
            except PermissionError as error:
                yield Finding(check.__name__, "FAIL", f"no permission to read {error.filename}; run this with sudo")

    def versions(self) -> str:
        found = _library_versions()
        if self.release and Path(__file__).is_relative_to((self.release / "code").resolve()):
            _require_pinned(self.release, found)
        listed = ", ".join(f"{name} {version}" for name, version in found.items())
        return f"underfoot {__version__}, Python {platform.python_version()} on {platform.machine()}, {listed}"

    def config(self) -> str:
        self._config = load_config(self.config_path)
        return str(self.config_path or "none given; the defaults")

    def model(self) -> str:
        if not self._config:
            return ""
        loop, timed = label_test_frames(self._config, PROFILED_FRAMES)
        self._timings = timed.profile("a built-in frame")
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
        state = _unit_state()
        if state["ActiveState"] != "active":
            raise UnderfootError(
                f"it is {state['ActiveState']} ({state['Result']}); read `journalctl -u underfoot`, then mend the "
                "cause and `sudo systemctl restart underfoot`, or `sudo underfoot update --rollback`"
            )
        if "not written" in state["StatusText"]:
            raise UnderfootError(f"{state['StatusText']}; `journalctl -u underfoot` has more")
        return f"release {self.release.name}, {state['NRestarts']} restarts; {state['StatusText']}"

    def overlay(self) -> str:
        if not self.release or not manifest_of(self.release)["overlay_command"]:
            return ""
        found = [device.name for device in video_devices() if is_csi(device)]
        if found:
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
        if status := self._service_status():
            return _camera_by_status(status)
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
        height, width = arrival.frame.pixels.shape[:2]
        return f"{source.name} gives {width}x{height} frames"

    def ros(self) -> str:
        if not self._config or self._config.ros.middleware != "rclpy":
            return ""
        open_node(self._config.ros, "underfoot_doctor").close()
        from rclpy.utilities import get_rmw_implementation_identifier

        domain = os.environ.get("ROS_DOMAIN_ID", 0) if self._config.ros.domain is None else self._config.ros.domain
        return f"{os.environ.get('ROS_DISTRO', 'rclpy')} on {get_rmw_implementation_identifier()}, domain {domain}"

    def autopilot(self) -> str:
        if not self._config or not self._config.mavlink.address:
            return ""
        if status := self._service_status():
            if complaint := re.search(r"Autopilot not written \(([^)]*)", status):
                raise UnderfootError(complaint[1])
            return "the service hears it, and finds nothing to change"
        require("mavlink")
        from .autopilot_check import check_autopilot

        return check_autopilot(self._config, level_grid(self._config) if self._config.mavlink.avoid else None)

    def throttling(self) -> str:
        flags = board.throttling()
        degrees = board.temperature() or 0
        if flags and "under-voltage" in flags:
            raise UnderfootError("the supply's voltage is too low; use a stronger supply or a shorter cable")
        if flags or degrees > HOT_CELSIUS:
            raise UnderfootError(f"{', '.join(flags or ['hot'])} at {degrees:.0f} C; add a fan or a heat sink")
        parts = []
        if flags is not None:
            parts.append("none")
        if degrees:
            parts.append(f"{degrees:.0f} C")
        if mode := board.power_mode():
            parts.append(mode)
        return ", ".join(parts)

    def budget(self) -> str:
        profiles = {}
        if self.release and not self._own_config:
            profiles["when installed"] = read_profile(self.release / PROFILE)
        if self._timings:
            profiles["now"] = self._timings
        said = "; ".join(f"{when}, {profile.grounds()}" for when, profile in profiles.items())
        latest = profiles.get("now") or profiles.get("when installed")
        if latest and not latest.passed:
            raise UnderfootError(f"{said}; raise budget.ms, lower source.size, or choose a faster model")
        return said

    def disk(self) -> str:
        if not self.release or not (self._root / STATE).exists():
            return ""
        free = shutil.disk_usage(self._root / STATE).free
        if free < LEAST_FREE_BYTES:
            raise UnderfootError(f"only {free >> 20} MB are free; move recordings out of /{STATE}")
        return f"{free / 1e9:.1f} GB free"

    def _service_status(self) -> str:
        """While the service runs with this config, it holds the camera and the autopilot's port, so ask it."""
        if not self.release or self._own_config:
            return ""
        state = _unit_state()
        return (state["StatusText"] or "ok") if state["ActiveState"] == "active" else ""


def _library_versions() -> dict[str, str]:
    """The version of each of LIBRARIES that is installed."""
    found = {}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def _require_pinned(release: Path, found: dict[str, str]) -> None:
    """Raises unless the libraries in use are the release's pins, or the user's own wheels."""
    pins = (FIRMWARE / f"wheels/{manifest_of(release)['system']}.txt").read_text().split()
    own_wheels = " ".join(wheel.name.replace("_", "-") for wheel in release.glob("settings/wheels/*"))
    for pin in pins:
        name, _, version = pin.partition("==")
        if name in LIBRARIES and name not in own_wheels and found.get(name) != version:
            raise UnderfootError(
                f"expected {name} {version}, found {found.get(name)}; flash again, or run `underfoot install`"
            )


def _unit_state() -> dict[str, str]:
    return dict(line.split("=", 1) for line in run(*SHOW_UNIT).splitlines())


def _camera_by_status(status_text: str) -> str:
    status, _, detail = status_text.partition(": ")
    if status in ("stale", "blind"):
        raise UnderfootError(f"{status}: {detail}; check the cable, the lens cap and `underfoot cameras`")
    return "the service gets its frames"
