"""underfoot's own recordings, and the image topic of any ROS 2 bag."""

import json
import os
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from underfoot.errors import FrameError, UnderfootError
from underfoot.sources.base import AsRecorded, Frame, Source
from underfoot.system.addresses import scrubbed
from underfoot.system.extras import require
from underfoot.vehicle.state import Pose

if TYPE_CHECKING:
    from underfoot.recording.about import Run

SUFFIXES = (".mcap", ".db3")


def is_recording(path: Path) -> bool:
    if not os.path.exists(path):  # its quota may have taken the first part
        return path.suffix.lower() == ".mcap" and bool(_parts_left(path))
    return any(entry.suffix.lower() in SUFFIXES for entry in (path.iterdir() if path.is_dir() else [path]))


def _parts_left(first: Path) -> list[Path]:
    require("record")
    from underfoot.recording.parts import parts_of

    return parts_of(first)


def open_recording(path: Path, topic: str | None) -> Source:
    require("record")
    from underfoot.recording.reading import run_of

    run = None if topic else run_of(path)
    return Recording(path, run) if run else BagTopic(path, topic)


def recorded_rows(path: Path) -> Iterator[dict[str, Any]] | None:
    """As frames.jsonl would have them; None for a bag that underfoot did not write."""
    require("record")
    from underfoot.recording.reading import recorded_messages, run_of

    if not (run := run_of(path)):
        return None
    return (_row(data, kind) for topic, kind, _, data in recorded_messages(path) if topic == run.topics["status"])


def _row(data: bytes, kind: str) -> dict[str, Any]:
    from underfoot.ros import cdr

    return {entry.key: json.loads(entry.value) for entry in cdr.decoded(data, kind).status[0].values}


def _frame(name: str, number: int, kind: str, data: bytes) -> Frame:
    from underfoot.ros import cdr

    try:
        message = cdr.decoded(data, kind)
        return Frame(cdr.pixels_of(message), number, header=(cdr.stamp_ns(message), message.header.frame_id))
    except FrameError as error:
        return Frame(None, number, problem=f"{name}, frame {number}: {error}")


class Recording(Source):
    live = False
    compressed = True

    def __init__(self, path: Path, run: "Run") -> None:
        self.name, self._path, self.recorded = str(path), path, run
        self.fps, self.kind = run.fps, run.input

    def frames(self) -> Generator[Frame, None, None]:
        from underfoot.recording import state
        from underfoot.recording.reading import recorded_messages
        from underfoot.ros import cdr

        assert self.recorded
        outputs = {topic: output for output, topic in self.recorded.topics.items()}
        frame, past, start, names = None, None, None, set[str]()
        for topic, kind, time_ns, data in recorded_messages(self._path):
            if outputs.get(topic) == "state":
                past = state.decoded(cdr.decoded(data, kind).data.tobytes())
            elif outputs.get(topic, "").startswith("frame"):
                frame = _frame(self.name, 0, kind, data)
            elif outputs.get(topic) == "status":
                try:
                    row, start = _row(data, kind), start or time_ns
                    told = row.get("pose", {})
                    pose = Pose(tuple(map(float, told["tilt"])) if "tilt" in told else None, told.get("altitude"))  # type: ignore[arg-type]
                    how = AsRecorded(
                        model=row["model"],
                        quality=min(int(row["quality"]), 2),
                        step=int(row["step"]),
                        status=row["status"],
                        reason=scrubbed(row.get("reason", "")),  # not every release kept secrets out of it
                        past=past,
                    )
                    # A name becomes a file's, so it must not lead elsewhere, nor come again from another run.
                    number, name = int(row["frame"]), Path(row["name"]).name.lstrip(".")
                except (KeyError, ValueError, TypeError, IndexError, AttributeError):
                    raise UnderfootError(f"{self.name}: a frame's status is damaged; copy it again") from None
                if frame is None and row["times_ms"]:
                    raise UnderfootError(f"{self.name}: expected frames to label, found only labels; record with --raw")
                names.add(name := f"{name}-{len(names)}" if name in names else name)
                yield replace(
                    frame or Frame(None, 0),
                    number=number,
                    name=name,
                    position=(time_ns - start) / 1e9,
                    pose=pose,
                    recorded=how,
                )
                frame, past = None, None


class BagTopic(Source):
    live = False
    compressed = True

    def __init__(self, path: Path, topic: str | None) -> None:
        from underfoot.recording.reading import Bag
        from underfoot.ros import cdr

        self._bag = Bag(path)
        images = {name: n for name, (kind, n) in self._bag.topics.items() if kind in (cdr.IMAGE, cdr.COMPRESSED_IMAGE)}
        chosen = [name for name in images if topic is None or name.strip("/") == topic.strip("/")]
        if len(chosen) != 1:
            raise UnderfootError(
                f"{path}: expected {topic or 'one image topic'}, found {', '.join(images) or 'no image topic'}"
                + "; choose one with --topic" * bool(images)
            )
        self._topic, self.name, self.count = chosen[0], f"{path} {chosen[0]}", images[chosen[0]]

    def frames(self) -> Generator[Frame, None, None]:
        start = None
        for number, (_, kind, time_ns, data) in enumerate(self._bag.messages(self._topic)):
            start = time_ns if start is None else start
            yield replace(_frame(self.name, number, kind, data), position=(time_ns - start) / 1e9)
