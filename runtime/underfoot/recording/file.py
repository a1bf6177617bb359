"""An MCAP file that is whole after every commit, so that a kill or a full disk leaves one that opens."""

import io
import os
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC, CompressionType, Writer

from underfoot.errors import UnderfootError
from underfoot.outputs.messages import KINDS, Messages
from underfoot.ros.cdr import TYPES, serialised, type_hash
from underfoot.system.files import cannot_write, check_space

from .about import METADATA, About

# rosbag2 plays a topic with the QoS that it finds here; durability 1 is transient local.
_FOREVER = "{sec: 9223372036, nsec: 854775807}"
LATCHED = (
    f"- {{history: 1, depth: 1, reliability: 1, durability: 1, deadline: {_FOREVER}, lifespan: {_FOREVER}, "
    f"liveliness: 1, liveliness_lease_duration: {_FOREVER}, avoid_ros_namespace_conventions: false}}"
)
Entry = tuple[str, str, bytes | bytearray]  # the output's name, its type and its message


@dataclass(frozen=True)
class Series:
    """What the parts of one recording share."""

    serial: int
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


def _plain_end() -> bytes:
    """Of a file with no index."""
    builder = RecordBuilder()
    DataEnd(0).write(builder)
    Footer(0, 0, 0).write(builder)
    return bytes(builder.end()) + MCAP0_MAGIC


class _Pending(io.BytesIO):
    """What the writer has made since the last commit, at its place in the file."""

    start = 0

    def tell(self) -> int:
        return self.start + super().tell()


class RecordingFile:
    def __init__(self, path: Path, about: About, time_ns: int, *, series: Series, part: int = 0) -> None:
        self.path, self._about = path, about
        self._pending, self._end = _Pending(), _plain_end()
        self._channels: dict[str, int] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        check_space(path.parent)
        # LZ4, since a Raspberry Pi needs a whole core for zstd on raw frames.
        self._writer = Writer(self._pending, 4 << 20, CompressionType.LZ4)
        self._writer.start("ros2", f"underfoot {about.run.version}")
        place = {"id": series.id, "serial": str(series.serial), "part": str(part)}
        self._writer.add_metadata(METADATA, about.metadata() | place)
        classes = serialised(Messages(about.ros, about.classes).label_info(time_ns))
        self.add(time_ns, [("label_info", KINDS["label_info"], classes)])
        try:
            self._file = path.open("xb", buffering=0)
        except FileExistsError:
            raise UnderfootError(f"{path} is taken by another run; choose another name") from None
        self.commit()

    @property
    def size(self) -> int:
        return self._pending.tell()

    @property
    def uncommitted(self) -> int:
        return self.size - self._pending.start

    def add(self, time_ns: int, entries: list[Entry]) -> None:
        for output, kind, data in entries:
            if output not in self._channels:
                definition = TYPES.generate_msgdef(kind, ros_version=2)[0]
                schema = self._writer.register_schema(kind, "ros2msg", definition.encode())
                more = {"offered_qos_profiles": LATCHED * (output == "label_info"), "topic_type_hash": type_hash(kind)}
                self._channels[output] = self._writer.register_channel(
                    self._about.ros.topic(output), "cdr", schema, more
                )
            self._writer.add_message(self._channels[output], time_ns, data, time_ns)  # type: ignore[arg-type]

    def commit(self) -> None:
        """After a failure the file is closed, and whole up to the commit before."""
        self._writer.flush()
        self._append(self._end)

    def close(self) -> None:
        if not self._file.closed:
            self._writer.finish()
            self._append(b"")
            self._file.close()

    def _append(self, end: bytes) -> None:
        data, start, descriptor = memoryview(self._pending.getvalue() + end), self._pending.start, self._file.fileno()
        # The old end is overwritten last, in one small write; until then, readers stop at it.
        overlap = len(self._end)
        try:
            for piece, at in ((data[overlap:], start + overlap), (data[:overlap], start)):
                if os.pwrite(descriptor, piece, at) < len(piece):
                    raise OSError("the disk is full")
            os.fsync(descriptor)
        except OSError as error:
            with self._file:
                self._file.truncate(start + overlap) if start else self.path.unlink()
            raise cannot_write(self.path, error) from None
        self._pending.start += len(data) - len(end)
        self._pending.seek(0)
        self._pending.truncate()
