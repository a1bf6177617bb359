"""A ROS 2 node, on whichever middleware the config names. Messages pass through it as bytes."""

from collections.abc import Callable
from typing import Protocol

from underfoot.config.sections import RosConfig

NODE = "underfoot"
Take = Callable[[bytes, str], None]  # gets a message's bytes and its type, on a thread of the node's


class Outlet(Protocol):
    """One published topic."""

    @property
    def wanted(self) -> bool: ...

    def put(self, data: bytearray) -> None: ...


class Node(Protocol):
    def outlet(self, topic: str, message_type: str, *, latched: bool = False) -> Outlet: ...

    def subscribe(self, topic: str, message_type: str, take: Take) -> None:
        """`take` also gets messages of another type than this, where the middleware can tell it which."""

    def close(self) -> None: ...


def open_node(settings: RosConfig, name: str = NODE, *, guest: bool = False) -> Node:
    """It is a `guest` if another process of this program may be listening on `ros.listen`."""
    if settings.middleware == "rclpy":
        from .environment import require_rclpy

        require_rclpy()
        from .rclpy_node import RclpyNode

        return RclpyNode(settings, name)
    from .zenoh_node import ZenohNode

    return ZenohNode(settings, name, guest=guest)
