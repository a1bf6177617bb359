"""A ROS 2 node in the user's own installation, on whichever middleware that uses."""

import logging
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import rclpy
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from underfoot.config.sections import RosConfig
from underfoot.errors import UnderfootError

from .cdr import CLOUD, COMPRESSED_IMAGE, IMAGE

log = logging.getLogger(__name__)

LOOK_AROUND_S = 0.25
CLOSING_S = 1.0
LARGE = (IMAGE, COMPRESSED_IMAGE, CLOUD)
# A reliable publisher serves either kind of subscriber, and with a depth of one it waits for none.
STREAM = QoSProfile(depth=1)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
BEST_EFFORT = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class RclpyOutlet:
    def __init__(self, publisher: Any) -> None:
        """With no publisher, it takes messages and nobody gets them."""
        self._publisher = publisher

    @property
    def wanted(self) -> bool:
        return bool(self._publisher and self._publisher.get_subscription_count())

    def put(self, data: bytearray) -> None:
        if self._publisher:
            self._publisher.publish(bytes(data))


@dataclass
class _Inlet:
    topic: str
    take: Any
    message_type: str
    reliable: bool = False
    subscription: Any = None


class RclpyNode:
    """It has a context of its own, so that it leaves alone a program's own nodes and its signals."""

    def __init__(self, settings: RosConfig, name: str) -> None:
        self._context = rclpy.Context()
        try:
            rclpy.init(
                args=["--ros-args", "--disable-external-lib-logs"],  # or each start leaves a file in ~/.ros
                context=self._context,
                domain_id=settings.domain,
                signal_handler_options=SignalHandlerOptions.NO,
            )
            self._node = rclpy.create_node(
                name, context=self._context, enable_rosout=False, start_parameter_services=False
            )
        except RuntimeError as error:
            raise UnderfootError(
                f"cannot start a ROS 2 node ({str(error)[:200]}); check RMW_IMPLEMENTATION and ROS_DOMAIN_ID"
            ) from None
        self._inlets: list[_Inlet] = []
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._spinner = threading.Thread(target=self._spin, name="underfoot-rclpy", daemon=True)

    def outlet(self, topic: str, message_type: str, *, latched: bool = False) -> RclpyOutlet:
        kind = _installed(message_type, topic)
        return RclpyOutlet(kind and self._node.create_publisher(kind, topic, LATCHED if latched else STREAM))

    def subscribe(self, topic: str, message_type: str, take: Any) -> None:
        inlet = _Inlet(topic=topic, take=take, message_type=message_type)
        self._open(inlet)
        self._inlets.append(inlet)
        if not self._spinner.ident:
            self._node.create_timer(LOOK_AROUND_S, self._suit_publishers)
            self._spinner.start()

    def close(self) -> None:
        self._executor.shutdown(CLOSING_S)
        if self._spinner.ident:
            self._spinner.join(CLOSING_S)
        self._node.destroy_node()
        self._context.try_shutdown()

    def _spin(self) -> None:
        with suppress(ExternalShutdownException):
            self._executor.spin()

    def _open(self, inlet: _Inlet) -> None:
        if inlet.subscription:
            self._node.destroy_subscription(inlet.subscription)
        message_type = inlet.message_type
        kind = _installed(message_type, inlet.topic)
        inlet.subscription = kind and self._node.create_subscription(
            kind,
            inlet.topic,
            lambda data: inlet.take(data, message_type),
            STREAM if inlet.reliable else BEST_EFFORT,
            raw=True,
        )

    def _suit_publishers(self) -> None:
        """A subscriber hears only its own type. Best effort loses large messages, but is all that some drivers give."""
        for inlet in self._inlets:
            publishers = self._node.get_publishers_info_by_topic(inlet.topic)
            types = [publisher.topic_type for publisher in publishers]
            if not types:
                continue
            message_type = inlet.message_type if inlet.message_type in types else types[0]
            reliable = message_type in LARGE and all(
                publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE for publisher in publishers
            )
            if (message_type, reliable) != (inlet.message_type, inlet.reliable):
                inlet.message_type = message_type
                inlet.reliable = reliable
                self._open(inlet)


@cache
def _installed(message_type: str, topic: str) -> Any:
    """The class of a type such as "std_msgs/msg/Header", or None."""
    module, _, name = message_type.replace("/", ".").rpartition(".")
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError):
        log.warning("%s is left out, since this ROS 2 lacks %s.", topic, message_type)
        return None
