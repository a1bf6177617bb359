"""The last frames, kept in memory and saved when something goes wrong."""

import logging
import threading
import time
from collections import deque
from pathlib import Path

import cv2
import lz4.frame
import numpy as np

from underfoot.config.sections import RecordConfig
from underfoot.errors import UnderfootError
from underfoot.recording.about import About
from underfoot.recording.file import Entry, RecordingFile, Series
from underfoot.recording.quota import Quota
from underfoot.report import Report
from underfoot.ros.cdr import COMPRESSED_IMAGE, make, serialised
from underfoot.system.claims import stamped
from underfoot.system.realtime import give_way

from .messages import KINDS, Messages
from .recorder import COMMIT_BYTES, LogClock

log = logging.getLogger(__name__)

AFTER_S = 2.0  # of a fault that are kept with what led up to it
APART_S = 60.0  # between two saves that nobody asked for
FAULTS = ("stale", "blind")
Kept = tuple[int, int, list[Entry]]  # its time, its size, and its messages in LZ4


class BlackBox:
    reads_only = True

    def __init__(self, path: Path, about: About, settings: RecordConfig, quota: Quota) -> None:
        self._path, self._about, self._settings, self._quota = path, about, settings, quota
        self._messages, self._clock = Messages(about.ros, about.classes), LogClock()
        self._ring: deque[Kept] = deque()
        self._bytes, self._sound, self._due, self._saved_at = 0, False, float("inf"), -APART_S
        self._saver = threading.Thread()

    def request(self) -> None:
        """Save with the next report. Safe from a signal handler or another thread."""
        self._due = 0.0

    def write(self, report: Report) -> None:
        self._keep(report)
        now = time.monotonic()
        if self._sound and report.status in FAULTS:
            self._due = min(self._due, max(now + AFTER_S, self._saved_at + APART_S))
            if self._due > now + max(self._settings.ring_s / 2, AFTER_S):  # by then the ring would have lost it
                self._due = float("inf")
        self._sound = report.status not in FAULTS
        if now >= self._due and not self._saver.is_alive():
            self._due, self._saved_at = float("inf"), now
            self._saver = threading.Thread(target=self._save_beside, args=(list(self._ring),), name="underfoot-save")
            self._saver.start()

    def close(self) -> None:
        if self._saver.is_alive():
            self._saver.join()
        if self._due < float("inf"):
            self.save()

    def save(self, kept: list[Kept] | None = None) -> None:
        if not (kept := kept or list(self._ring)):
            return
        try:
            path = stamped(self._path.parent, self._path.stem, ".mcap")
            self._quota.make_room(sum(size for _, size, _ in kept))
            file = RecordingFile(path, self._about, kept[0][0], series=Series(self._quota.next_serial()))
            self._quota.add(path)
            for time_ns, _, entries in kept:
                file.add(time_ns, [(output, kind, lz4.frame.decompress(data)) for output, kind, data in entries])
                if file.uncommitted >= COMMIT_BYTES // 4:
                    file.commit()
            file.close()
            log.info("Saved the last %.0f s to %s.", (kept[-1][0] - kept[0][0]) / 1e9, path)
        except (UnderfootError, OSError) as error:
            log.warning("The last frames were not saved: %s", error)

    def _save_beside(self, kept: list[Kept]) -> None:
        give_way()
        self.save(kept)

    def _keep(self, report: Report) -> None:
        messages = {output: getattr(self._messages, output)(report) for output in ("labels", "status")}
        kinds = KINDS | {"frame/compressed": COMPRESSED_IMAGE}
        if (raw := report.raw) is not None:
            form, suffix = ("jpeg", ".jpg") if raw.dtype == np.uint8 else ("png", ".png")
            data = cv2.imencode(
                suffix,
                raw[..., : 3 if raw.shape[2] >= 3 else 1],
                [cv2.IMWRITE_JPEG_QUALITY, 90][: 2 * (form == "jpeg")],
            )[1]
            frame = make("sensor_msgs/CompressedImage", self._messages.header(report), form, data.ravel())
            messages = {"frame/compressed": frame} | messages
        entries: list[Entry] = [(name, kinds[name], lz4.frame.compress(serialised(m))) for name, m in messages.items()]
        time_ns, size = self._clock(report), sum(len(data) for _, _, data in entries)
        self._ring.append((time_ns, size, entries))
        self._bytes += size
        oldest = time_ns - self._settings.ring_s * 1e9
        while self._ring and (self._bytes > self._settings.ring_mb * 1e6 or self._ring[0][0] < oldest):
            self._bytes -= self._ring.popleft()[1]
