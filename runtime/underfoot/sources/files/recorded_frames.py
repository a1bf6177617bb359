"""A recording's messages, put together into frames again."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from underfoot.errors import UnderfootError
from underfoot.frames import Measure
from underfoot.recording import state
from underfoot.recording.about import Run
from underfoot.recording.reading import Read, recorded_messages
from underfoot.report import Past
from underfoot.ros.cdr import decoded
from underfoot.ros.measures import depth_of, points_of
from underfoot.sources.base import Frame
from underfoot.system.redaction import scrubbed
from underfoot.vehicle.odometry import Place
from underfoot.vehicle.state import Pose, Tilt

from .bag import frame_of
from .recorded import RecordedFrame

LOWEST_QUALITY = 2


def recorded_frames(path: Path, run: Run) -> Iterator[RecordedFrame]:
    """A report's status comes after its other messages, and so ends it."""
    picture = None
    past = None
    measure = None
    start_ns = None
    names: set[str] = set()
    for read in recorded_messages(path):
        if read.topic == run.topics.get("state"):
            past = state.decoded(decoded(read.data, read.message_type).data.tobytes())
        elif read.topic in (run.topics.get("frame"), run.topics.get("frame/compressed")):
            picture = frame_of(read, str(path), number=0)
        elif read.topic == run.topics.get("frame/depth"):
            measure = replace(measure or Measure(), depth=depth_of(decoded(read.data, read.message_type)))
        elif read.topic == run.topics.get("frame/points"):
            measure = replace(measure or Measure(), points=points_of(decoded(read.data, read.message_type)))
        elif read.topic == run.topics.get("status"):
            frame = _closed_by(read, picture, past, path=path)
            # A folder of runs may hold a name twice, and it becomes a file's.
            name = f"{frame.name}-{len(names)}" if frame.name in names else frame.name
            names.add(name)
            start_ns = start_ns or read.time_ns
            yield replace(frame, name=name, measure=measure, position=(read.time_ns - start_ns) / 1e9)
            picture = None
            past = None
            measure = None


def row_of(status: Read) -> dict[str, Any]:
    values = decoded(status.data, status.message_type).status[0].values
    return {entry.key: json.loads(entry.value) for entry in values}


def _closed_by(status: Read, picture: Frame | None, past: Past | None, *, path: Path) -> RecordedFrame:
    try:
        row = row_of(status)
        if picture is None and row["times_ms"]:
            raise UnderfootError(f"{path}: expected frames to label, found only labels; record with --raw")
        picture = picture or Frame(None, 0)
        return RecordedFrame(
            pixels=picture.pixels,
            problem=picture.problem,
            header=picture.header,
            number=int(row["frame"]),
            name=Path(row["name"]).name.lstrip("."),  # it must not lead to another folder
            pose=_pose(row.get("pose", {})),
            model=row["model"],
            quality=min(max(int(row["quality"]), 0), LOWEST_QUALITY),
            step=int(row["step"]),
            status=row["status"],
            reason=scrubbed(row.get("reason", "")),  # not every release kept secrets out of it
            past=past,
        )
    except (KeyError, ValueError, TypeError, IndexError, AttributeError, msgspec.ValidationError):
        raise UnderfootError(f"{path}: a frame's status is damaged; copy it again") from None


def _pose(told: dict[str, Any]) -> Pose:
    tilt = msgspec.convert(told.get("tilt"), Tilt | None)
    return Pose(tilt=tilt, altitude=told.get("altitude"), place=msgspec.convert(told.get("place"), Place | None))
