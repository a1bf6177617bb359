"""An MCAP file that is whole after every commit, so that a kill or a full disk leaves one that opens."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC, CompressionType, Writer

from underfoot.config.sections import RosConfig
from underfoot.errors import OutputError
from underfoot.ros.cdr import TYPES, type_hash
from underfoot.system.files import cannot_write, check_space
from underfoot.version import __version__

from .about import METADATA

CHUNK_BYTES = 4 << 20
# rosbag2 plays a topic with the QoS that it finds here; durability 1 is transient local.
_FOREVER = "{sec: 9223372036, nsec: 854775807}"
LATCHED = (
    f"- {{history: 1, depth: 1, reliability: 1, durability: 1, deadline: {_FOREVER}, lifespan: {_FOREVER}, "
    f"liveliness: 1, liveliness_lease_duration: {_FOREVER}, avoid_ros_namespace_conventions: false}}"
)


class Entry(NamedTuple):
    """One message."""

    name: str  # of its topic, without the namespace
    message_type: str
    data: bytes | bytearray


@dataclass(frozen=True, kw_only=True)
class Series:
    """What the parts of one recording share."""

    id: str
    serial: int
    metadata: dict[str, str]
    ros: RosConfig  # which names the topics


def _plain_end() -> bytes:
    """The last bytes of a file that has no index."""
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
    def __init__(self, path: Path, series: Series, *, part: int, latched: Entry, time_ns: int) -> None:
        """Every part starts with the `latched` message, so that each can be played by itself."""
        self.path = path
        self._series = series
        self._pending = _Pending()
        self._end = _plain_end()
        self._channels: dict[str, int] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        check_space(path.parent)
        # LZ4, since a Raspberry Pi needs a whole core for zstd on raw frames.
        self._writer = Writer(self._pending, chunk_size=CHUNK_BYTES, compression=CompressionType.LZ4)
        self._writer.start("ros2", f"underfoot {__version__}")
        place = {"id": series.id, "serial": str(series.serial), "part": str(part)}
        self._writer.add_metadata(METADATA, series.metadata | place)
        self._open_channel(latched, qos=LATCHED)
        self.add(time_ns, [latched])
        try:
            self._file = path.open("xb", buffering=0)
        except FileExistsError:
            raise OutputError(f"{path} is taken by another run; choose another name") from None
        self.commit()

    @property
    def size(self) -> int:
        return self._pending.tell()

    @property
    def uncommitted(self) -> int:
        return self.size - self._pending.start

    def add(self, time_ns: int, entries: list[Entry]) -> None:
        for entry in entries:
            if entry.name not in self._channels:
                self._open_channel(entry)
            channel = self._channels[entry.name]
            self._writer.add_message(channel, log_time=time_ns, data=entry.data, publish_time=time_ns)  # type: ignore[arg-type]

    def commit(self) -> None:
        """After a failure the file is closed, and whole up to the commit before."""
        self._writer.flush()
        self._append(self._end)

    def close(self) -> None:
        if not self._file.closed:
            self._writer.finish()
            self._append(b"")
            self._file.close()

    def _open_channel(self, entry: Entry, qos: str = "") -> None:
        definition, _ = TYPES.generate_msgdef(entry.message_type, ros_version=2)
        self._channels[entry.name] = self._writer.register_channel(
            topic=self._series.ros.topic(entry.name),
            message_encoding="cdr",
            schema_id=self._writer.register_schema(entry.message_type, "ros2msg", definition.encode()),
            metadata={"offered_qos_profiles": qos, "topic_type_hash": type_hash(entry.message_type)},
        )

    def _append(self, end: bytes) -> None:
        data = memoryview(self._pending.getvalue() + end)
        start = self._pending.start
        descriptor = self._file.fileno()
        # The old end is overwritten last, in one small write; until then, readers stop at it.
        overlap = len(self._end)
        try:
            for piece, offset in ((data[overlap:], start + overlap), (data[:overlap], start)):
                if os.pwrite(descriptor, piece, offset) < len(piece):
                    raise OSError("the disk is full")
            os.fsync(descriptor)
        except OSError as error:
            with self._file:
                if start:
                    self._file.truncate(start + overlap)
                else:
                    self.path.unlink()
            raise cannot_write(self.path, error) from None
        self._pending.start += len(data) - len(end)
        self._pending.seek(0)
        self._pending.truncate()
