"""A whole run, as MCAP."""

import time
import uuid

import numpy as np

from underfoot.errors import OutputError, UnderfootError
from underfoot.recording import state
from underfoot.recording.file import Entry, RecordingFile
from underfoot.recording.parts import part_number, part_path, parts_of
from underfoot.report import Past, Report
from underfoot.ros.cdr import IMAGE, make, serialised
from underfoot.ros.images import image
from underfoot.system.claims import stamped
from underfoot.system.files import check_space

from .base import RunInfo
from .messages import ONLY_LIVE
from .places import recording_path
from .scribe import COMMIT_BYTES, Scribe, quota_for

COMMIT_S = 0.4


class Recorder:
    def __init__(self, run: RunInfo) -> None:
        """After a restart it goes on in the next part. The service starts a new recording each time."""
        name = recording_path(run.settings)
        assert name
        self._path = stamped(name.parent, name.stem, ".mcap") if run.service_folder else name
        written = parts_of(self._path)
        if written and not run.resumed:
            raise OutputError(f"{written[0]} exists already; choose another name, or remove it")
        self._quota = quota_for(name, run)
        for path in written:
            self._quota.add(path)
        self._part = part_number(self._path, written[-1]) + 1 if written else 0  # the next one
        self._part_bytes = min(run.settings.record.rotate_mb * 1e6, self._quota.bytes / 4)
        self._with_frames = run.settings.record.raw
        self._scribe = Scribe(run)
        recording_id = uuid.uuid4().hex if run.service_folder else run.id
        self._series = self._scribe.series(recording_id, self._quota.next_serial())
        self._file: RecordingFile | None = None
        self._committed_at = 0.0
        self._follows_on: int | None = None  # the sequence number of the report after the last frame in this part

    def write(self, report: Report) -> None:
        time_ns = self._scribe.log_time_ns(report)
        try:
            if self._file is None:
                self._file = self._next_part(time_ns)
            self._file.add(time_ns, self._entries(report))
            if self._file.size >= self._part_bytes:
                self.close()
            elif time.monotonic() - self._committed_at >= COMMIT_S or self._file.uncommitted >= COMMIT_BYTES:
                self._committed_at = time.monotonic()
                self._file.commit()
                check_space(self._path.parent)
        except UnderfootError:
            self.close()
            raise

    def close(self) -> None:
        file = self._file
        if file is None:
            return
        self._file = None
        try:
            file.close()
            self._quota.make_room(file.size)
        finally:
            self._quota.add(file.path)

    def _next_part(self, time_ns: int) -> RecordingFile:
        while self._part and part_path(self._path, self._part).exists():  # somebody else's, such as day.2027.mcap
            self._part += 1
        self._quota.make_room(self._part_bytes)
        file = self._scribe.new_file(part_path(self._path, self._part), self._series, time_ns=time_ns, part=self._part)
        self._part += 1
        self._follows_on = None
        return file

    def _entries(self, report: Report) -> list[Entry]:
        entries = []
        if self._with_frames and report.raw is not None:
            if report.sequence != self._follows_on:  # a replay will not have seen the frame before
                entries.append(_state_entry(report.past))
            frame = image(self._scribe.messages.header(report), report.raw)
            entries += [Entry("frame", IMAGE, serialised(frame)), *self._scribe.measure_entries(report)]
            self._follows_on = report.sequence + 1
        # The status closes a report.
        topics = [topic for topic in self._scribe.messages.topics if topic not in (*ONLY_LIVE, "status")]
        return entries + [self._scribe.entry(topic, report) for topic in (*topics, "status")]


def _state_entry(past: Past) -> Entry:
    layout = make("std_msgs/MultiArrayLayout", dim=[], data_offset=0)
    message = make("std_msgs/UInt8MultiArray", layout=layout, data=np.frombuffer(state.encoded(past), np.uint8))
    return Entry("state", state.MESSAGE_TYPE, serialised(message))
