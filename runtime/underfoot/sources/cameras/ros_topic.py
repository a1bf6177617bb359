"""A live ROS 2 image topic."""

import queue
import re
import time
from collections import deque
from collections.abc import Generator
from contextlib import closing
from itertools import count

from underfoot.config.sections import TOPIC
from underfoot.errors import FrameError, SensorError, UnderfootError
from underfoot.sources.base import Frame, Source, SourceOptions
from underfoot.system.addresses import redacted
from underfoot.system.extras import require

from .rate import RateMeter


class RosTopic(Source):
    compressed = True  # a simulator may repeat a still scene exactly
    pause_s = 5.0  # subscribing again brings no frame sooner

    def __init__(self, topic: str, options: SourceOptions) -> None:
        self._topic, self._settings = "/" + topic.lstrip("/"), options.ros
        if not re.match(TOPIC, self._topic):
            raise UnderfootError(f"{redacted(f'ros:{topic}')}: expected a topic's name, such as ros:/camera/image_raw")
        require("ros")
        self.name = f"ros:{self._topic}"
        self.size, self.fps = options.size or self.size, options.fps or self.fps
        self._paced = options.fps is not None

    def frames(self) -> Generator[Frame, None, None]:
        from underfoot.ros import cdr
        from underfoot.ros.zenoh_node import Node

        newest: deque[tuple[int, float, bytes, str]] = deque(maxlen=1)
        arrivals: queue.SimpleQueue[None] = queue.SimpleQueue()
        numbers, rate = count(), RateMeter()

        def take(data: bytes, kind: str) -> None:
            if kind in (cdr.IMAGE, cdr.COMPRESSED_IMAGE):
                arrived = time.monotonic()
                rate.note(arrived)
                newest.append((next(numbers), arrived, data, kind))
                arrivals.put(None)

        with closing(Node(self._settings)) as node:
            node.subscribe(
                self._topic, cdr.COMPRESSED_IMAGE if self._topic.endswith("/compressed") else cdr.IMAGE, take
            )
            while True:
                try:
                    arrivals.get(timeout=self.pause_s)
                except queue.Empty:
                    raise SensorError(
                        f"{self.name}: no image came; check the topic, ros.domain and the router"
                    ) from None
                if not newest:
                    continue
                number, arrived, data, kind = newest.pop()
                if not self._paced:
                    self.fps = rate.fps
                try:
                    message = cdr.decoded(data, kind)
                    stamp, pixels = cdr.stamp_ns(message), cdr.pixels_of(message)
                except FrameError as error:
                    yield Frame(None, number, problem=f"{self.name}: {error}")
                    continue
                # A stamp from another clock, such as a simulator's, says nothing of the frame's age.
                age = (time.time_ns() - stamp) / 1e9
                captured = time.monotonic() - age if 0 <= age < 3600 else arrived
                yield Frame(pixels, number, captured, exact=0 <= age < 3600, header=(stamp, message.header.frame_id))
