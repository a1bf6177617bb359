"""A run's folder: label maps, a log, and an overlay video."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from underfoot.classes import TerrainClass, palette
from underfoot.images.writing import write_labels
from underfoot.report import Report
from underfoot.system.files import cannot_write, check_space

from . import Sink
from .overlay import OverlayVideo
from .run_folder import LABELS, LOG, RunFolder


def folder_sinks(
    folder: Path, classes: Sequence[TerrainClass], fps: float, overlay: bool = True, caption: str = ""
) -> list[Sink]:
    """Nothing is created until there is a report to write."""
    run = RunFolder(folder)
    sinks: list[Sink] = [LabelMaps(run, classes), FrameLog(run)]
    return [*sinks, OverlayVideo(run, classes, fps, caption)] if overlay else sinks


class LabelMaps:
    reads_only = True

    def __init__(self, run: RunFolder, classes: Sequence[TerrainClass]) -> None:
        self._run, self._folder, self._colours = run, run.path / LABELS, palette(classes)

    def write(self, report: Report) -> None:
        if not report.unreadable:
            self._run.claim()
            self._folder.mkdir(exist_ok=True)
            check_space(self._folder)
            write_labels(self._folder / f"{report.name}.png", report.labels, self._colours)

    def close(self) -> None:
        """Each map is whole as soon as it is written."""


class FrameLog:
    reads_only = True

    def __init__(self, run: RunFolder) -> None:
        self._run, self._path = run, run.path / LOG
        self._file: BinaryIO | None = None

    def write(self, report: Report) -> None:
        if self._file is None:
            self._run.claim()
            self._file = self._path.open("wb", buffering=0)
        check_space(self._path.parent)
        line, end = json.dumps(report.row(), separators=(",", ":")).encode() + b"\n", self._file.tell()
        try:
            if self._file.write(line) < len(line):
                raise OSError("only part of a row fitted")
        except OSError as error:
            self._file.truncate(end)
            raise cannot_write(self._path, error) from None

    def close(self) -> None:
        if self._file:
            self._file.close()
