"""The image topic of any ROS bag."""

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

from underfoot.config.settings import Settings
from underfoot.errors import FrameError, UnderfootError
from underfoot.recording.reading import Bag, Read
from underfoot.ros.cdr import COMPRESSED_IMAGE, IMAGE, decoded, stamp_ns
from underfoot.ros.images import pixels_of
from underfoot.sources.base import Frame, Source

from .bag_sensors import BagSensors, check_topics


class BagTopic(Source):
    live = False
    compressed = True

    def __init__(self, path: Path, settings: Settings) -> None:
        self._bag = Bag(path)
        self._settings = settings
        check_topics(self._bag, settings)
        topic = settings.source.topic
        counts = {
            name: count
            for name, (message_type, count) in self._bag.topics.items()
            if message_type in (IMAGE, COMPRESSED_IMAGE) and name != settings.source.depth
        }
        chosen = [name for name in counts if topic is None or name.strip("/") == topic.strip("/")]
        if len(chosen) != 1:
            types = ", ".join(sorted({message_type for message_type, _ in self._bag.topics.values()}))[:300]
            found = f"{', '.join(counts)}; choose one with --topic" if counts else f"no image topic, but: {types}"
            raise UnderfootError(f"{path}: expected {topic or 'one image topic'}, found {found}")
        self._topic = chosen[0]
        self.name = f"{path} {self._topic}"
        self.count = counts[self._topic] or None

    def frames(self) -> Generator[Frame, None, None]:
        start_ns = None
        sensors = BagSensors(self._bag, self._settings)
        for number, read in enumerate(self._bag.messages(self._topic)):
            if start_ns is None:
                start_ns = read.time_ns
            yield replace(sensors.beside(frame_of(read, self.name, number)), position=(read.time_ns - start_ns) / 1e9)


def frame_of(read: Read, source_name: str, number: int) -> Frame:
    try:
        message = decoded(read.data, read.message_type)
        return Frame(pixels_of(message), number, header=(stamp_ns(message.header), message.header.frame_id))
    except FrameError as error:
        return Frame(None, number, problem=f"{source_name}, frame {number}: {error}")
