"""Finding and opening recordings and ROS bags. Their libraries are optional, so they load only when needed."""

import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from underfoot.config.settings import Settings
from underfoot.images.reading import sorted_out
from underfoot.recording.about import Run
from underfoot.sources.base import Frame, Source
from underfoot.system.extras import require

SUFFIXES = (".mcap", ".db3", ".bag", ".mcap.zstd", ".db3.zstd", ".bag.active")


def is_recording(path: Path) -> bool:
    if not os.path.exists(path):  # its quota may have taken the first part
        return path.suffix.lower() == ".mcap" and bool(_parts_left(path))
    names = os.listdir(path) if path.is_dir() else [path.name]
    bags = sum(name.lower().endswith(SUFFIXES) and not name.startswith("._") for name in names)
    # A folder of pictures may hold a recording of them, and a bag's folder a preview.
    return bags > 0 and (path.is_file() or "metadata.yaml" in names or bags >= len(sorted_out(path)[0]))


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
