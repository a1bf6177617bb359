"""The messages of an MCAP file or a ROS bag, as far as they are whole."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import zstandard
from mcap.records import Channel, Message, Schema
from rosbags.highlevel import AnyReader

from underfoot.errors import UnderfootError
from underfoot.ros.cdr import TYPES
from underfoot.system.files import natural_order

from .about import Run, run_from
from .parts import parts_of, warn_of_gaps
from .records import MAX_RECORD, metadata_of, records_of

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Read(NamedTuple):
    """One message."""

    topic: str
    message_type: str
    time_ns: int  # when it was logged
    data: bytes
    is_ros1: bool = False


def files_of(path: Path, suffixes: tuple[str, ...] = (".mcap",)) -> list[Path]:
    if not path.is_dir():
        return parts_of(path) if path.suffix.lower() == ".mcap" else []
    found = [entry for entry in path.glob("[!.]*") if entry.suffix.lower() in suffixes]
    return sorted(found, key=lambda entry: natural_order(Path(entry.stem + "!")))


def run_of(path: Path) -> Run | None:
    """None for a bag that underfoot did not write."""
    files = files_of(path)
    metadata = metadata_of(files[0]) if files else None
    if metadata is None:
        return None
    run = run_from(metadata, files[0])
    if not path.is_dir():
        return run
    for file in files[1:]:  # a folder may hold several runs
        other = metadata_of(file)
        if other is None or msgspec.structs.replace(run_from(other, file), fps=run.fps, version=run.version) != run:
            raise UnderfootError(
                f"{path}: {file.name} was recorded with other settings than {files[0].name}; name one of them"
            )
    return run


def recorded_messages(path: Path) -> Iterator[Read]:
    files = files_of(path)
    if not path.is_dir():
        warn_of_gaps(path, files)
    for file in files:
        schemas: dict[int, str] = {}
        channels: dict[int, Channel] = {}
        for record in records_of(file):
            if isinstance(record, Schema):
                schemas[record.id] = record.name
            elif isinstance(record, Channel):
                channels[record.id] = record
            elif isinstance(record, Message) and record.channel_id in channels:
                channel = channels[record.channel_id]
                message_type = schemas.get(channel.schema_id, "")
                is_ros1 = channel.message_encoding == "ros1"
                message_type = message_type.replace("/", "/msg/") if is_ros1 else message_type
                yield Read(channel.topic, message_type, record.log_time, record.data, is_ros1)


class Bag:
    """A user's own bag, of ROS 1 or 2."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if path.suffix == ".zstd":  # only the folder's metadata says how to read it
            self._parts = [path.parent]
        elif (path / "metadata.yaml").exists():
            self._parts = [path]
        else:
            self._parts = files_of(path, (".mcap", ".db3", ".bag")) or [path]
        self.topics: dict[str, tuple[str, int]] = {}  # each one's type, and its count or else 0
        try:
            for part in self._parts:
                with AnyReader([part], default_typestore=TYPES) as reader:
                    for name, about in reader.topics.items():
                        self.topics[name] = about.msgtype or "", about.msgcount + self.topics.get(name, ("", 0))[1]
        except Exception as error:  # as for a bag that was never closed
            if not files_of(path):
                raise UnderfootError(
                    f"{path}: cannot read the bag ({str(error)[:150]}); try `ros2 bag reindex`, or `rosbag reindex`"
                ) from None
            self._parts = []
            self.topics = {read.topic: (read.message_type, 0) for read in recorded_messages(path)}

    def messages(self, topic: str) -> Iterator[Read]:
        """With their bytes as ROS 2 sends them."""
        reads = self._indexed(topic) if self._parts else recorded_messages(self._path)
        return (_as_cdr(read) for read in reads if read.topic == topic)

    def _indexed(self, topic: str) -> Iterator[Read]:
        try:
            for part in self._parts:
                with AnyReader([part], default_typestore=TYPES) as reader:
                    links = [link for link in reader.connections if link.topic == topic]
                    for link, time_ns, data in reader.messages(links) if links else ():
                        yield Read(topic, link.msgtype, time_ns, data, is_ros1=not reader.is2)
        except Exception as error:
            raise UnderfootError(f"{self._path}: the bag is damaged ({str(error)[:150]}); copy it again") from None


def _as_cdr(read: Read) -> Read:
    with suppress(Exception):  # decoding will name it
        if read.is_ros1:
            return read._replace(data=TYPES.ros1_to_cdr(read.data, read.message_type), is_ros1=False)
        if read.data[:4] == _ZSTD_MAGIC:  # a file of compressed messages, read without its folder's metadata
            return read._replace(data=zstandard.ZstdDecompressor().stream_reader(read.data).read(MAX_RECORD))
    return read
