"""A run's label maps, and the row that goes with each."""

import json
import os
from typing import BinaryIO

from underfoot.classes import palette
from underfoot.images.writing import write_labels
from underfoot.report import Report
from underfoot.system.files import cannot_write, check_space

from .base import RunInfo
from .run_folder import LABELS, LOG, run_folder


class LabelMaps:
    def __init__(self, run: RunInfo) -> None:
        self._folder = run_folder(run)
        self._maps = self._folder.path / LABELS
        self._colours = palette(run.classes)
        self._log: BinaryIO | None = None

    def write(self, report: Report) -> None:
        self._folder.claim()
        check_space(self._folder.path)
        if not report.unreadable:
            self._maps.mkdir(exist_ok=True)
            write_labels(self._maps / f"{report.name}.png", report.labels, self._colours)
        self._append(json.dumps(report.row(), separators=(",", ":")).encode() + b"\n")

    def close(self) -> None:
        if self._log:
            self._log.close()

    def _append(self, line: bytes) -> None:
        """A whole line, or none of it."""
        if self._log is None:
            self._log = (self._folder.path / LOG).open("ab", buffering=0)
        end = self._log.seek(0, os.SEEK_END)
        try:
            if self._log.write(line) < len(line):
                raise OSError("only part of a row fitted")
        except OSError as error:
            self._log.truncate(end)
            raise cannot_write(self._folder.path / LOG, error) from None
