"""A live ROS 2 image topic."""

import queue
import re
import time
from collections import deque
from collections.abc import Generator
from contextlib import closing
from itertools import count
from typing import NamedTuple

from underfoot.config.sections import TOPIC, RosConfig, SourceConfig
from underfoot.errors import FrameError, SensorError, UnderfootError
from underfoot.sources.base import Frame
from underfoot.system.address import Address
from underfoot.system.extras import require

from .base import Camera
from .rate import RateMeter


class _Message(NamedTuple):
    number: int
    arrived: float
    data: bytes
    type: str


class RosTopic(Camera):
    compressed = True  # a simulator may repeat a still scene exactly
    pause_s = 5.0  # subscribing again brings no frame sooner

    def __init__(self, address: Address, settings: SourceConfig, ros: RosConfig) -> None:
        super().__init__(address, settings)
        self._topic = "/" + address.rest.lstrip("/")
        self._ros = ros
        if not re.match(TOPIC, self._topic):
            raise UnderfootError(f"{self.name}: expected a topic's name, such as ros:/camera/image_raw")
        require("ros")
        self.name = f"ros:{self._topic}"

    def frames(self) -> Generator[Frame, None, None]:
        from underfoot.ros import cdr
        from underfoot.ros.nodes import open_node

        newest: deque[_Message] = deque(maxlen=1)
        arrivals: queue.SimpleQueue[None] = queue.SimpleQueue()
        numbers = count()
        rate = RateMeter()

        def take(data: bytes, message_type: str) -> None:
            if message_type in (cdr.IMAGE, cdr.COMPRESSED_IMAGE):
                arrived = time.monotonic()
                rate.note(arrived)
                newest.append(_Message(number=next(numbers), arrived=arrived, data=data, type=message_type))
                arrivals.put(None)

        with closing(open_node(self._ros, "underfoot_camera")) as node:
            node.subscribe(
                self._topic, cdr.COMPRESSED_IMAGE if self._topic.endswith("/compressed") else cdr.IMAGE, take
            )
            while True:
                try:
                    arrivals.get(timeout=self.pause_s)
                except queue.Empty:
                    raise SensorError(
                        f"{self.name}: no image came; check the topic, ros.domain and ros.middleware"
                    ) from None
                if not newest:  # it was taken on an earlier arrival's turn
                    continue
                if self.settings.fps is None:
                    self.fps = rate.fps
                yield self._frame_of(newest.pop())

    def _frame_of(self, message: _Message) -> Frame:
        from underfoot.ros import cdr, images, measures

        try:
            image = cdr.decoded(message.data, message.type)
            stamp = cdr.stamp_ns(image.header)
            pixels = images.pixels_of(image)
        except FrameError as error:
            return Frame(None, message.number, problem=f"{self.name}: {error}")
        taken = measures.taken_at(stamp)
        header = stamp, image.header.frame_id
        return Frame(pixels, message.number, time=taken or message.arrived, exact=bool(taken), header=header)
