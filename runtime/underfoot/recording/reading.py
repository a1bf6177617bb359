"""The messages of an MCAP file or a ROS 2 bag, as far as they are whole."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from mcap.records import Channel, Message, Schema
from rosbags.highlevel import AnyReader

from underfoot.errors import UnderfootError
from underfoot.ros.cdr import TYPES
from underfoot.system.files import natural_order

from .about import Run, run_from
from .parts import parts_of, warn_of_gaps
from .records import metadata_of, records_of


class Read(NamedTuple):
    """One message."""

    topic: str
    message_type: str
    time_ns: int  # when it was logged
    data: bytes


def files_of(path: Path) -> list[Path]:
    if not path.is_dir():
        return parts_of(path)
    found = [entry for entry in path.iterdir() if entry.suffix.lower() == ".mcap"]
    return sorted(found, key=lambda entry: natural_order(Path(entry.stem + "!")))


def run_of(path: Path) -> Run | None:
    """None for a bag that underfoot did not write."""
    files = [] if path.suffix.lower() == ".db3" else files_of(path)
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
        channels: dict[int, tuple[str, str]] = {}
        for record in records_of(file):
            if isinstance(record, Schema):
                schemas[record.id] = record.name
            elif isinstance(record, Channel):
                channels[record.id] = record.topic, schemas.get(record.schema_id, "")
            elif isinstance(record, Message) and record.channel_id in channels:
                topic, message_type = channels[record.channel_id]
                yield Read(topic=topic, message_type=message_type, time_ns=record.log_time, data=record.data)


class Bag:
    """A user's own ROS 2 bag, in MCAP or SQLite."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._is_mcap = path.suffix.lower() == ".mcap" or (path.is_dir() and not (path / "metadata.yaml").exists())
        self.topics: dict[str, tuple[str, int | None]] = {}  # each one's type, and its count if that is known
        try:
            with self._reader() as reader:
                self.topics = {name: (about.msgtype or "", about.msgcount) for name, about in reader.topics.items()}
            self._indexed = True
        except Exception as error:  # as for a bag that was never closed
            self._indexed = False
            if not (path.suffix.lower() == ".mcap" or (path.is_dir() and files_of(path))):
                raise UnderfootError(
                    f"{path}: cannot read the bag ({str(error)[:150]}); try `ros2 bag reindex`"
                ) from None
            self.topics = {read.topic: (read.message_type, None) for read in recorded_messages(path)}

    def messages(self, topic: str) -> Iterator[Read]:
        if not self._indexed:
            yield from (read for read in recorded_messages(self._path) if read.topic == topic)
            return
        with self._reader() as reader:
            try:
                links = [link for link in reader.connections if link.topic == topic]
                for link, time_ns, data in reader.messages(links):
                    yield Read(topic=topic, message_type=link.msgtype, time_ns=time_ns, data=data)
            except Exception as error:
                raise UnderfootError(f"{self._path}: the bag is damaged ({str(error)[:150]}); copy it again") from None

    def _reader(self) -> AnyReader:
        return AnyReader(files_of(self._path) if self._is_mcap else [self._path], default_typestore=TYPES)
