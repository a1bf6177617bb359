"""A whole run, as MCAP."""

import time
from pathlib import Path

import numpy as np

from underfoot.config.sections import RecordConfig
from underfoot.errors import UnderfootError
from underfoot.recording import state
from underfoot.recording.about import About
from underfoot.recording.file import Entry, RecordingFile, Series
from underfoot.recording.parts import part_path, parts_of
from underfoot.recording.quota import Quota
from underfoot.report import Report
from underfoot.ros.cdr import IMAGE, image, make, serialised
from underfoot.system.files import check_space

from .messages import KINDS, Messages

COMMIT_S, COMMIT_BYTES = 0.4, 32 << 20


class LogClock:
    """The system's time at the start, and monotonic from there: a jump of the clock must not reorder a recording."""

    def __init__(self) -> None:
        self._offset, self._last = time.time() - time.monotonic(), 0

    def __call__(self, report: Report) -> int:
        self._last = max(self._last + 1, round((self._offset + report.captured + report.age_ms / 1000) * 1e9))
        return self._last


class Recorder:
    reads_only = True

    def __init__(self, path: Path, about: About, settings: RecordConfig, quota: Quota) -> None:
        if taken := parts_of(path):
            raise UnderfootError(f"{taken[0]} exists already; choose another name, or remove it")
        self._path, self._about, self._raw, self._quota = path, about, settings.raw, quota
        self._part_bytes = min(settings.rotate_mb * 1e6, quota.bytes / 4)
        self._messages, self._clock = Messages(about.ros, about.classes), LogClock()
        self._series = Series(quota.next_serial())
        self._file: RecordingFile | None = None
        self._parts, self._committed_at, self._sequence = 0, 0.0, -2

    def write(self, report: Report) -> None:
        time_ns = self._clock(report)
        try:
            file = self._file = self._file or self._next_part(time_ns)
            file.add(time_ns, self._entries(report))
            if file.size >= self._part_bytes:
                self.close()
            elif time.monotonic() - self._committed_at >= COMMIT_S or file.uncommitted >= COMMIT_BYTES:
                self._committed_at = time.monotonic()
                file.commit()
                check_space(file.path.parent)
        except UnderfootError:
            self.close()
            raise

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            try:
                file.close()
                self._quota.make_room(file.size)
            finally:
                self._quota.add(file.path)

    def _next_part(self, time_ns: int) -> RecordingFile:
        while self._parts and part_path(self._path, self._parts).exists():  # somebody else's, such as day.2027.mcap
            self._parts += 1
        self._quota.make_room(self._part_bytes)
        path = part_path(self._path, self._parts)
        file = RecordingFile(path, self._about, time_ns, series=self._series, part=self._parts)
        self._parts, self._sequence = self._parts + 1, -2
        return file

    def _entries(self, report: Report) -> list[Entry]:
        entries: list[Entry] = []
        if self._raw and report.raw is not None:
            if report.sequence != self._sequence + 1:  # a replay will not have seen the frame before
                data = np.frombuffer(state.encoded(report.past), np.uint8)
                message = make("std_msgs/UInt8MultiArray", make("std_msgs/MultiArrayLayout", [], 0), data)
                entries.append(("state", state.KIND, serialised(message)))
            entries.append(("frame", IMAGE, serialised(image(self._messages.header(report), report.raw))))
            self._sequence = report.sequence
        # Points follow from the calibration and would be most of the file. The status closes a report.
        outputs = [output for output in self._messages.outputs(report) if output not in ("points", "status")]
        return entries + [
            (output, KINDS[output], serialised(getattr(self._messages, output)(report)))
            for output in (*outputs, "status")
        ]
