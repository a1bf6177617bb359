"""A staged release makes itself ready: its config, its system files, its compiled kernels and its profile."""

import json
import time
from importlib import import_module
from pathlib import Path

import msgspec
import tomlkit

from underfoot import __version__, load_config
from underfoot.sources.cameras.ribbon import is_ribbon
from underfoot_tools.profiling.board import power_mode

from .kit import MANIFEST
from .profiles import Board, Sensor, boot_lines, choose_sensor, profile, scheme_of
from .settings import CONFIG, KEPT_KEYS, amend, place_outputs, read_document, value_of
from .stock import FolderRoot, Stock
from .store import manifest_of
from .system_files import system_files
from .trial import label_test_frames

PROFILE = "profile.json"
PROFILED_FRAMES = 300
SETTINGS_FORMAT = 2
SENSOR_MODE = "source.sensor_mode"
# These fit one sensor mode only. On a board, a file's name follows its content.
VIEW_KEYS = ("mounting.calibration", "mounting.mask", "mounting.crop")
OUTPUTS = ("outputs.publisher", "outputs.black_box", "outputs.view")


def prepare(release: Path, old: Path | None) -> None:
    manifest, path = manifest_of(release), release / "settings" / CONFIG
    _settle_config(path, stored_format=manifest_of(old).get("settings_format", 1) if old else SETTINGS_FORMAT)
    config, board = load_config(path), profile(Board, manifest["board"])
    known = profile(Sensor, manifest["sensor"]).attachment(board)
    same = known and scheme_of(known.address) == scheme_of(config.source.address)
    sensor, attachment = choose_sensor(board, manifest["sensor"] if same else None, config.source.address)
    if old and not same:
        Stock(FolderRoot(Path("/"))).require(attachment.packages, f"the sensor {sensor.name}")

    loop, recorder = label_test_frames(config, PROFILED_FRAMES, sensor.input)
    for module in OUTPUTS:  # to prove their libraries, and to leave their bytecode, which the service cannot write
        import_module(f"underfoot.{module}")
    timings = recorder.profile("a built-in frame")
    timings.power_mode = power_mode()
    (release / PROFILE).write_bytes(msgspec.json.encode(timings))

    for name, text in system_files(board, sensor).items():
        (release / "system" / name).parent.mkdir(parents=True, exist_ok=True)
        (release / "system" / name).write_text(text)
    manifest |= {"version": __version__, "sensor": sensor.name, "classes": loop.labeler.classes}
    manifest |= {"boot_config": boot_lines(board, attachment, manifest.get("camera_port"))}
    manifest |= {"overlay_command": attachment.overlay_command, "settings_format": SETTINGS_FORMAT}
    (release / MANIFEST).write_text(json.dumps(manifest, indent=1))


def _settle_config(path: Path, stored_format: int) -> None:
    incoming, changes = path.with_name("incoming.toml"), path.with_name("set.json")
    document = before = read_document(path) if path.exists() else tomlkit.document()
    if stored_format < 2 and _needs_sensor_mode(before):  # until then, the driver always chose
        amend(before, {SENSOR_MODE: "auto"})
    if incoming.exists():
        document = read_document(incoming)
        same_view = all(value_of(document, key) == value_of(before, key) for key in VIEW_KEYS)
        kept = (*KEPT_KEYS, SENSOR_MODE) if same_view else KEPT_KEYS
        silent = [key for key in kept if value_of(document, key) is None and value_of(before, key) is not None]
        amend(document, {key: value_of(before, key) for key in silent})
        if path.exists():
            (history := path.with_name("earlier")).mkdir(exist_ok=True)
            path.rename(history / f"{len(list(history.iterdir())) + 1}-{time.strftime('%Y-%m-%d')}.toml")
        incoming.unlink()
    amend(document, json.loads(changes.read_text()))
    changes.unlink()
    place_outputs(document)
    path.write_text(tomlkit.dumps(document), "utf-8")


def _needs_sensor_mode(document: tomlkit.TOMLDocument) -> bool:
    made_for_a_view = any(value_of(document, key) for key in VIEW_KEYS)
    return made_for_a_view and is_ribbon(value_of(document, "source.address") or "")
