"""A staged release makes itself ready: its config, its system files, its compiled kernels and its profile."""

import json
import time
from pathlib import Path
from pkgutil import resolve_name

import msgspec
import tomlkit

from underfoot import UnderfootError, __version__, load_config
from underfoot.outputs.registry import OUTPUTS
from underfoot.sources.cameras.ribbon import is_ribbon
from underfoot_tools.firmware.profiles import Attachment, Board, Sensor, boot_lines, choose_sensor, profile, scheme_of
from underfoot_tools.firmware.roots import FolderRoot
from underfoot_tools.firmware.settings import CONFIG, KEPT_KEYS, amend, place_outputs, read_document, value_of
from underfoot_tools.firmware.stock import Stock
from underfoot_tools.profiling.board import power_mode

from .store import PROFILE, manifest_of, write_manifest
from .system_files import system_files
from .trial import PROFILED_FRAMES, label_test_frames

SETTINGS_FORMAT = 2
ROS_FOLDER = Path("/opt/ros")
SENSOR_MODE = "source.sensor_mode"
# These fit one sensor mode only. On a board, a file's name follows its content.
VIEW_KEYS = ("mounting.calibration", "mounting.mask", "mounting.crop")


def prepare(release: Path, old: Path | None) -> None:
    """Makes the release ready to run. `old` is the one that runs now, if any does."""
    manifest = manifest_of(release)
    path = release / "settings" / CONFIG
    _settle_config(path, stored_format=manifest_of(old).get("settings_format", 1) if old else SETTINGS_FORMAT)
    config = load_config(path)
    board = profile(Board, manifest["board"])
    sensor, attachment = _sensor_for(board, manifest["sensor"], config.source.address, is_update=old is not None)

    loop, timed = label_test_frames(config, PROFILED_FRAMES, sensor.input)
    # This proves the outputs' libraries, and leaves their bytecode, which the service cannot write.
    for name in ("underfoot.outputs.delivery.host:main", *(output.sink for output in OUTPUTS)):
        resolve_name(name)
    timings = timed.profile("a built-in frame")
    timings.power_mode = power_mode()
    (release / PROFILE).write_bytes(msgspec.json.encode(timings))

    for name, text in system_files(board, sensor, config).items():
        (release / "system" / name).parent.mkdir(parents=True, exist_ok=True)
        (release / "system" / name).write_text(text)
    manifest |= {
        "version": __version__,
        "sensor": sensor.name,
        "classes": loop.labeler.classes,
        "boot_config": boot_lines(board, attachment, manifest.get("camera_port")),
        "overlay_command": attachment.overlay_command,
        "settings_format": SETTINGS_FORMAT,
    }
    write_manifest(release, manifest)


def _sensor_for(board: Board, name: str, address: str, *, is_update: bool) -> tuple[Sensor, Attachment]:
    """The named sensor, unless a new config has turned to another kind of source."""
    known = profile(Sensor, name).attachment(board)
    same = known and scheme_of(known.address) == scheme_of(address)
    sensor, attachment = choose_sensor(board, name if same else None, address)
    if is_update and not same:
        Stock(FolderRoot(Path("/"))).require(attachment.packages, f"the sensor {sensor.name}")
    return sensor, attachment


def _settle_config(path: Path, stored_format: int) -> None:
    """Writes the release's config: the one that the kit brought or else the board's, with the kit's changes."""
    incoming = path.with_name("incoming.toml")
    changes = path.with_name("set.json")
    document = read_document(path) if path.exists() else tomlkit.document()
    if stored_format < 2 and _needs_sensor_mode(document):  # until then, the driver always chose
        amend(document, {SENSOR_MODE: "auto"})
    if incoming.exists():
        document = _with_kept_keys(read_document(incoming), before=document)
        if path.exists():
            _move_to_history(path)
        incoming.unlink()
    amend(document, json.loads(changes.read_text()))
    changes.unlink()
    place_outputs(document)
    if value_of(document, "ros.middleware") == "rclpy" and not value_of(document, "ros.setup"):
        amend(document, {"ros.setup": _only_ros_setup()})
    path.write_text(tomlkit.dumps(document), "utf-8")


def _only_ros_setup() -> str:
    """The service starts in no shell that could have sourced it."""
    scripts = sorted(map(str, ROS_FOLDER.glob("*/setup.bash")))
    if len(scripts) != 1:
        raise UnderfootError(
            f"expected one ROS 2 in {ROS_FOLDER}, found {' and '.join(scripts) or 'none'}; "
            "install it, or name its setup.bash in ros.setup"
        )
    return scripts[0]


def _with_kept_keys(document: tomlkit.TOMLDocument, *, before: tomlkit.TOMLDocument) -> tomlkit.TOMLDocument:
    same_view = all(value_of(document, key) == value_of(before, key) for key in VIEW_KEYS)
    kept = (*KEPT_KEYS, SENSOR_MODE) if same_view else KEPT_KEYS
    silent = [key for key in kept if value_of(document, key) is None and value_of(before, key) is not None]
    amend(document, {key: value_of(before, key) for key in silent})
    return document


def _move_to_history(path: Path) -> None:
    history = path.with_name("earlier")
    history.mkdir(exist_ok=True)
    number = len(list(history.iterdir())) + 1
    path.rename(history / f"{number}-{time.strftime('%Y-%m-%d')}.toml")


def _needs_sensor_mode(document: tomlkit.TOMLDocument) -> bool:
    made_for_a_view = any(value_of(document, key) for key in VIEW_KEYS)
    return made_for_a_view and is_ribbon(value_of(document, "source.address") or "")
