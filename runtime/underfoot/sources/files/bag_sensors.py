"""A bag's depth, points and odometry, matched to its frames by their own stamps."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from underfoot.config.settings import Settings
from underfoot.errors import ConfigError, FrameError, UnderfootError
from underfoot.recording.reading import Bag
from underfoot.ros.cdr import decoded, stamp_ns
from underfoot.ros.measures import MESSAGE_TYPES
from underfoot.sources.base import Frame
from underfoot.vehicle.ros_measures import tell
from underfoot.vehicle.state import Vehicle


def check_topics(bag: Bag, settings: Settings) -> None:
    for sensor in settings.source.sensors:
        fitting = [name for name, (message_type, _) in bag.topics.items() if message_type == MESSAGE_TYPES[sensor]]
        if getattr(settings.source, sensor) not in fitting:
            raise ConfigError(
                f"expected source.{sensor} to be one of the bag's {MESSAGE_TYPES[sensor]} topics "
                f"({', '.join(fitting) or 'it has none'}), found {getattr(settings.source, sensor)}"
            )


class BagSensors:
    """Each topic is read just past the frame in hand, so memory stays bounded however the bag is ordered."""

    def __init__(self, bag: Bag, settings: Settings) -> None:
        self._settings = settings
        self._vehicle = Vehicle()
        self._topics = {sensor: self._messages(bag, sensor) for sensor in settings.source.sensors}
        self._read_to_ns = dict.fromkeys(self._topics, -1)

    def beside(self, frame: Frame) -> Frame:
        if not (frame.header and self._topics):
            return frame
        stamp = frame.header[0]
        for sensor, messages in self._topics.items():
            try:
                while self._read_to_ns[sensor] < stamp and (message := next(messages, None)):
                    self._read_to_ns[sensor] = stamp_ns(message.header)
                    tell(self._vehicle, sensor, message, self._settings, at=self._read_to_ns[sensor] / 1e9)
            except FrameError as error:
                raise UnderfootError(f"{getattr(self._settings.source, sensor)}: {error}") from None
        pose = self._vehicle.pose(stamp / 1e9)
        return replace(frame, measure=self._vehicle.measures.nearest(0, stamp), pose=pose if pose.place else None)

    def _messages(self, bag: Bag, sensor: str) -> Iterator[Any]:
        return (decoded(read.data, read.message_type) for read in bag.messages(getattr(self._settings.source, sensor)))
