"""Labelling one drive into a folder that says what it was made from."""

import hashlib
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from underfoot import Loop, UnderfootError
from underfoot.build import bare_loop, source_of
from underfoot.config.loading import Config
from underfoot.outputs.folder import folder_sinks

ORIGIN = "origin.json"


def folder_name(drive: Path) -> str:
    """A folder's name has no extension to drop: 2026.05.01 is not 2026.05."""
    return drive.name if drive.is_dir() else drive.stem


def label_drive(config: Config, scratch: Path, drive: Path) -> tuple[str, bool]:
    """What became of it, and whether it is done. Its folder is made within `scratch`, then moved beside it."""
    target = scratch.parent / folder_name(drive)
    try:
        loop = bare_loop(config, source_of(config.changed({"source.address": str(drive)})))
        origin = {"drive": _digest_of_files(drive), "settings": _digest_of_settings(config, loop)}
        if target.exists():
            _require_origin(target, origin)
            return f"skipped, since {target} holds it already", True
        with TemporaryDirectory(dir=scratch) as folder:
            _label(loop, Path(folder, "run"), config.output.overlay, scratch)
            Path(folder, "run", ORIGIN).write_text(json.dumps(origin | {"path": str(drive)}, indent=1))
            Path(folder, "run").rename(target)
    except (UnderfootError, OSError) as error:
        return str(error), False
    counts = ", ".join(f"{count} {status}" for status, count in loop.summary.statuses.items())
    return f"{counts}, in {target}", True


def _label(loop: Loop, folder: Path, overlay: bool, scratch: Path) -> None:
    loop.sinks += folder_sinks(folder, loop.labeler.spec.classes, loop.source.fps, overlay)
    for _ in loop.shared_reports():
        if not scratch.exists():  # a Dask worker hears of the command's end in no other way
            loop.stop()
    if loop.cut_short:
        raise UnderfootError("stopped early")
    if loop.summary.unreadable == loop.summary.frames:
        raise UnderfootError(f"none of its {loop.summary.frames} frames could be read")


def _require_origin(target: Path, origin: dict[str, str]) -> None:
    try:
        found = json.loads((target / ORIGIN).read_text())
        drive, settings, path = found["drive"], found["settings"], found["path"]
    except (OSError, ValueError, KeyError, TypeError):
        raise UnderfootError(
            f"{target} exists, and does not say what it is of; remove it, or choose another --out"
        ) from None
    if drive != origin["drive"]:
        raise UnderfootError(f"{target} is of other frames, from {path}; choose another --out, or rename the drive")
    if settings != origin["settings"]:
        raise UnderfootError(f"{target} was made with another model or other settings; choose another --out")


def _digest_of_files(drive: Path) -> str:
    files = [drive]
    if drive.is_dir():
        files = sorted(path for path in drive.iterdir() if path.is_file() and not path.name.startswith("."))
    elif drive.suffix.lower() == ".mcap":
        from underfoot.recording.parts import parts_of

        files = parts_of(drive)
    digest = hashlib.sha256()
    for path in files:
        digest.update(os.fsencode(path.name))
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def _digest_of_settings(config: Config, loop: Loop) -> str:
    """Files count by their content, so a model that was trained again differs and one that was moved does not."""
    lens = loop.mounting.lens
    settings = [
        loop.labeler.model.sha256,
        loop.labeler.priors,
        loop.smooth,
        msgspec.structs.replace(config.source, address=""),
        [loop.mounting.rotation, loop.mounting.crop, loop.mounting.mask_png()],
        lens and [lens.matrix.tolist(), lens.distortion.tolist(), lens.fisheye],
        [loop.ground, loop.aerial, config.fault, config.output.overlay],
    ]
    return hashlib.sha256(msgspec.json.encode(settings, order="deterministic")).hexdigest()
