"""Finding and opening recordings and ROS 2 bags. Their libraries are optional, so they load only when needed."""

import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from underfoot.config.settings import Settings
from underfoot.recording.about import Run
from underfoot.sources.base import Frame, Source
from underfoot.system.extras import require

SUFFIXES = (".mcap", ".db3")


def is_recording(path: Path) -> bool:
    if not os.path.exists(path):  # its quota may have taken the first part
        return path.suffix.lower() == ".mcap" and bool(_parts_left(path))
    return any(entry.suffix.lower() in SUFFIXES for entry in (path.iterdir() if path.is_dir() else [path]))


def _parts_left(first: Path) -> list[Path]:
    require("record")
    from underfoot.recording.parts import parts_of

    return parts_of(first)


def open_recording(path: Path, settings: Settings) -> Source:
    require("record")
    from underfoot.recording.reading import run_of

    from .bag import BagTopic

    run = None if settings.source.topic else run_of(path)
    return Recording(path, run) if run else BagTopic(path, settings)


def recorded_rows(path: Path) -> Iterator[dict[str, Any]] | None:
    """As frames.jsonl would have them; None for a bag that underfoot did not write."""
    require("record")
    from underfoot.recording.reading import recorded_messages, run_of

    from .recorded_frames import row_of

    run = run_of(path)
    if run is None:
        return None
    return (row_of(read) for read in recorded_messages(path) if read.topic == run.topics["status"])


class Recording(Source):
    """One of underfoot's own. Its frames are `RecordedFrame`s."""

    live = False
    compressed = True

    def __init__(self, path: Path, run: Run) -> None:
        self.name = str(path)
        self.fps = run.fps
        self.kind = run.input
        self.run = run
        self._path = path

    def frames(self) -> Generator[Frame, None, None]:
        from .recorded_frames import recorded_frames

        yield from recorded_frames(self._path, self.run)
