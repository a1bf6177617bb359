"""The last frames, kept in memory and saved when something goes wrong."""

import logging
import math
import threading
import time
import uuid
from collections import deque
from typing import NamedTuple

import lz4.frame

from underfoot.errors import UnderfootError
from underfoot.recording.file import Entry
from underfoot.report import Report
from underfoot.ros.cdr import COMPRESSED_IMAGE, serialised
from underfoot.ros.images import compressed_image
from underfoot.system.claims import stamped
from underfoot.system.realtime import give_way

from .base import RunInfo
from .scribe import COMMIT_BYTES, Scribe, quota_for

log = logging.getLogger(__name__)

AFTER_S = 2.0  # of a fault that are kept with what led up to it
APART_S = 60.0  # between two saves that nobody asked for
FAULTS = ("stale", "blind")
NEVER = math.inf


class Kept(NamedTuple):
    """One report in the ring."""

    time_ns: int
    size: int
    entries: list[Entry]  # their data is in LZ4


class BlackBox:
    def __init__(self, run: RunInfo) -> None:
        assert run.service_folder
        self._name = run.service_folder / "faults" / "fault.mcap"
        self._settings = run.settings.record
        self._quota = quota_for(self._name, run)
        self._scribe = Scribe(run)
        self._ring: deque[Kept] = deque()
        self._ring_bytes = 0
        self._was_sound = False
        self._save_at = NEVER
        self._saved_at = -APART_S
        self._saver = threading.Thread()

    def request(self) -> None:
        """Saves with the next report, or on closing. Any thread may ask."""
        self._save_at = 0.0

    def write(self, report: Report) -> None:
        self._keep(report)
        now = time.monotonic()
        if self._was_sound and report.status in FAULTS:
            self._plan_save(now)
        self._was_sound = report.status not in FAULTS
        if now >= self._save_at and not self._saver.is_alive():
            self._save_at = NEVER
            self._saved_at = now
            self._saver = threading.Thread(target=self._save_beside, args=[list(self._ring)], name="underfoot-save")
            self._saver.start()

    def close(self) -> None:
        if self._saver.is_alive():
            self._saver.join()
        if self._save_at != NEVER:
            self._save(list(self._ring))

    def _plan_save(self, now: float) -> None:
        earliest = max(now + AFTER_S, self._saved_at + APART_S)
        latest = now + max(self._settings.ring_s / 2, AFTER_S)  # by then the ring is losing what led up to it
        if earliest <= latest:
            self._save_at = min(self._save_at, earliest)

    def _keep(self, report: Report) -> None:
        entries = [self._scribe.entry(topic, report) for topic in ("labels", "status")]
        if report.raw is not None:
            frame = compressed_image(self._scribe.messages.header(report), report.raw)
            measures = self._scribe.measure_entries(report, thinned=True)
            entries[:0] = [Entry("frame/compressed", COMPRESSED_IMAGE, serialised(frame)), *measures]
        entries = [entry._replace(data=lz4.frame.compress(entry.data)) for entry in entries]
        kept = Kept(self._scribe.log_time_ns(report), sum(len(entry.data) for entry in entries), entries)
        self._ring.append(kept)
        self._ring_bytes += kept.size
        oldest_ns = kept.time_ns - self._settings.ring_s * 1e9
        while self._ring and (self._ring_bytes > self._settings.ring_mb * 1e6 or self._ring[0].time_ns < oldest_ns):
            self._ring_bytes -= self._ring.popleft().size

    def _save_beside(self, ring: list[Kept]) -> None:
        give_way()
        self._save(ring)

    def _save(self, ring: list[Kept]) -> None:
        if not ring:
            return
        try:
            path = stamped(self._name.parent, self._name.stem, ".mcap")
            self._quota.make_room(sum(kept.size for kept in ring))
            series = self._scribe.series(uuid.uuid4().hex, self._quota.next_serial())
            file = self._scribe.new_file(path, series, time_ns=ring[0].time_ns)
            self._quota.add(path)
            for kept in ring:
                file.add(
                    kept.time_ns, [entry._replace(data=lz4.frame.decompress(entry.data)) for entry in kept.entries]
                )
                if file.uncommitted >= COMMIT_BYTES // 4:
                    file.commit()
            file.close()
            log.info("Saved the last %.0f s to %s.", (ring[-1].time_ns - ring[0].time_ns) / 1e9, path)
        except (UnderfootError, OSError) as error:
            log.warning("The last frames were not saved: %s", error)
