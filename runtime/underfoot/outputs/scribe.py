"""What the recorder and the black box share: a run's description, its log times, and the start of each file."""

import time
from pathlib import Path

from underfoot.config.keys import marked
from underfoot.config.marks import Mark
from underfoot.frames import Measure
from underfoot.limits import MIN_SIDE
from underfoot.products.footing import needs_pose
from underfoot.recording.about import Calibration, Run, metadata_for
from underfoot.recording.file import Entry, RecordingFile, Series
from underfoot.recording.quota import Quota
from underfoot.report import Report
from underfoot.ros.cdr import CLOUD, IMAGE, serialised
from underfoot.ros.geometry import cloud
from underfoot.ros.images import image
from underfoot.version import __version__

from .base import RunInfo
from .messages import LABEL_INFO, MESSAGE_TYPES, Messages

SERVICE_QUOTA_MB = 2000.0
COMMIT_BYTES = 32 << 20
REPLAYED_TOPICS = ("frame", "frame/compressed", "frame/depth", "frame/points", "status", "state")


class Scribe:
    def __init__(self, run: RunInfo) -> None:
        self._run = run
        self._metadata = metadata_for(described(run), run.settings)
        self._to_unix_time = time.time() - time.monotonic()
        self._last_ns = 0
        self.messages = Messages(run)

    def log_time_ns(self, report: Report) -> int:
        """The system's time at the start, and monotonic from there: a jump of the clock must not reorder a file."""
        seconds = self._to_unix_time + report.captured + report.age_ms / 1000
        self._last_ns = max(self._last_ns + 1, round(seconds * 1e9))
        return self._last_ns

    def entry(self, topic: str, report: Report) -> Entry:
        return Entry(topic, MESSAGE_TYPES[topic], self.messages.encoded(topic, report))

    def measure_entries(self, report: Report, *, thinned: bool = False) -> list[Entry]:
        """The frame's depth and points. If `thinned`, they are a quarter as many."""
        measure = report.measure or Measure()
        entries = []
        if measure.depth is not None:
            depth = measure.depth[::2, ::2] if thinned and min(measure.depth.shape) >= 2 * MIN_SIDE else measure.depth
            entries.append(Entry("frame/depth", IMAGE, serialised(image(self.messages.header(report), depth))))
        if measure.points is not None:
            stamped = self.messages.header(report, self._run.settings.ros.base_frame)
            points = measure.points[None, :: 4 if thinned else 1]
            entries.append(Entry("frame/points", CLOUD, serialised(cloud(stamped, points))))
        return entries

    def series(self, id: str, serial: int) -> Series:
        return Series(id=id, serial=serial, metadata=self._metadata, ros=self._run.settings.ros)

    def new_file(self, path: Path, series: Series, *, time_ns: int, part: int = 0) -> RecordingFile:
        classes = Entry("label_info", LABEL_INFO, serialised(self.messages.label_info(time_ns)))
        return RecordingFile(path, series, part=part, latched=classes, time_ns=time_ns)


def quota_for(name: Path, run: RunInfo) -> Quota:
    if run.service_folder:
        return Quota(name, run.settings.record.quota_mb or SERVICE_QUOTA_MB, all_runs=True)
    return Quota(name, run.settings.record.quota_mb, all_runs=False)


def described(run: RunInfo) -> Run:
    settings = run.settings
    lens = run.mounting.lens
    return Run(
        version=__version__,
        models=run.models,
        fps=run.fps,
        smooth=bool(settings.model.smooth),
        input=settings.source.input,
        priors=settings.model.priors,
        rotation=run.mounting.rotation,
        crop=run.mounting.crop,
        mask=run.mounting.mask_png(),
        topics={name: settings.ros.topic(name) for name in REPLAYED_TOPICS},
        fallbacks=run.fallbacks,
        calibration=Calibration.of(lens) if lens else None,
        # A replay has no link, and must withhold the same sites.
        settings={key: settings.value(key) for key in marked(Mark.REPLAYED)}
        | {"aerial.needs_pose": needs_pose(settings, lens)},
    )
