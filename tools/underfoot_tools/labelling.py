"""Labelling drives, each into a folder that says what it was made from."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import msgspec

from underfoot import Config, Loop, UnderfootError, load_config
from underfoot.config.keys import KEYS, marked
from underfoot.config.marks import Mark
from underfoot.model.shipped import is_shipped, model_path
from underfoot.recording.about import Calibration
from underfoot.sources.files.recordings import is_recording
from underfoot.system.redaction import redacted

ORIGIN = "origin.json"


class Outcome(NamedTuple):
    """What became of one drive."""

    text: str
    done: bool


def portable_config(path: Path | None, *, model: str | None, overlay: bool | None) -> Config:
    """A config with its paths in full, since a worker may run in another folder."""
    if model and not is_shipped(model):
        model = str(model_path(model).absolute())
    return load_config(path and path.absolute(), {"model.name": model, "output.overlay": overlay})


def label_drives(drives: Sequence[Path], folder: Path, *, config: Config, cluster: str | None) -> list[Outcome]:
    """Labels each drive into its own folder within `folder`, on this machine's cores or on a Dask cluster."""
    places = _checked_places(drives)
    folder.mkdir(parents=True, exist_ok=True)
    # Hidden, and ours to remove, so that a worker that dies leaves no half of a run.
    with TemporaryDirectory(prefix=".", dir=folder.absolute()) as scratch:
        config = config.unconnected().changed({"output.overlay": config.output.overlay})
        if len(places) == 1 and not cluster:
            return [_label_drive(config, Path(scratch), places[0])]
        # Each core has a drive of its own, so a further process would gain nothing.
        work = partial(_label_drive, config.changed({"output.own_process": False}), Path(scratch))
        from underfoot_export import parallel  # slow to import

        with parallel.cluster(cluster):
            return list(parallel.each(work, places, "Labelling", processes=True))


def _checked_places(drives: Sequence[Path]) -> list[Path]:
    places = [drive.resolve() for drive in drives]
    for drive, place in zip(drives, places, strict=True):
        if not (place.exists() or is_recording(place)):
            raise UnderfootError(f"{redacted(str(drive))}: no such file or folder; give videos, folders or recordings")
    for name, count in Counter(map(_folder_name, places)).items():
        if count > 1:
            raise UnderfootError(f"two drives are named {name}; rename one, or label them into different folders")
    return places


def _folder_name(drive: Path) -> str:
    """The name of a drive's output. A folder has no extension to drop: 2026.05.01 is not 2026.05."""
    return drive.name if drive.is_dir() else drive.stem


def _label_drive(config: Config, scratch: Path, drive: Path) -> Outcome:
    """Makes the drive's folder within `scratch`, and then moves it beside `scratch`."""
    cv2.setNumThreads(1)  # decoding and writing have a thread each already, and OpenCV's own would only spin
    target = scratch.parent / _folder_name(drive)
    try:
        with TemporaryDirectory(dir=scratch) as folder:
            run = Path(folder, "run")
            loop = config.changed({"source.address": str(drive), "output.folder": str(run)}).loop()
            origin = {"drive": _digest_of_files(drive), "settings": _digest_of_settings(loop)}
            if target.exists():
                _require_origin(target, origin)
                return Outcome(f"skipped, since {target} holds it already", done=True)
            _label(loop, scratch)
            (run / ORIGIN).write_text(json.dumps(origin | {"path": str(drive)}, indent=1))
            run.rename(target)
    except (UnderfootError, OSError) as error:
        return Outcome(str(error), done=False)
    counts = ", ".join(f"{count} {status}" for status, count in loop.summary.statuses.items())
    return Outcome(f"{counts}, in {target}", done=True)


def _label(loop: Loop, scratch: Path) -> None:
    for _ in loop.shared_reports():
        if not scratch.exists():  # a Dask worker hears of the command's end in no other way
            loop.stop()
    if loop.cut_short:
        raise UnderfootError("stopped early")
    if loop.summary.unreadable == loop.summary.frames:
        raise UnderfootError(f"none of its {loop.summary.frames} frames could be read")


def _require_origin(target: Path, origin: dict[str, str]) -> None:
    """Raises unless the folder was made from the same drive in the same way."""
    try:
        found = json.loads((target / ORIGIN).read_text())
        drive = found["drive"]
        settings = found["settings"]
        path = found["path"]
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


def _digest_of_settings(loop: Loop) -> str:
    """A digest of all that shapes the output. Files count by their content, so a model that was moved is the same."""
    mounting = loop.mounting
    keys = [key for key, setting in KEYS.items() if setting.table in ("source", "fault") and key != "source.address"]
    keys += ["model.priors", "model.smooth", "output.overlay", *marked(Mark.REPLAYED)]
    settings = [
        loop.labeler.model.sha256,
        [mounting.rotation, mounting.crop, mounting.mask_png()],
        Calibration.of(mounting.lens) if mounting.lens else None,
        # Without defaults, so that a later release's new settings do not change it.
        {key: loop.settings.value(key) for key in keys if loop.settings.value(key) != KEYS[key].default},
    ]
    return hashlib.sha256(msgspec.json.encode(settings, order="deterministic")).hexdigest()
