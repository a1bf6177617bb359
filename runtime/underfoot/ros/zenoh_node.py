"""A ROS 2 node on Zenoh, by the conventions of rmw_zenoh or of zenoh-bridge-ros2dds."""

import atexit
import hashlib
import json
import re
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

import zenoh
import zenoh.ext

from underfoot.config.sections import RosConfig
from underfoot.errors import UnderfootError
from underfoot.system.addresses import redacted, scrubbed

from .cdr import type_hash

NODE = "underfoot"
# Reliability, durability, then history and depth; what is left empty is ROS's default.
STREAM_QOS, LATCHED_QOS, SENSOR_QOS = "::,1:,:,:,,", ":1:,1:,:,:,,", "2::,1:,:,:,,"
LOOPBACK = r"tcp/(127\.\d+\.\d+\.\d+|localhost|\[::1\]):\d+|unixsock-stream/.+"


class Outlet:
    def __init__(self, publisher: Any, gid: bytes | None) -> None:
        self._publisher, self._gid, self._numbers = publisher, gid, count(1)

    @property
    def wanted(self) -> bool:
        return bool(self._publisher.matching_status.matching)

    def put(self, data: bytearray) -> None:
        attachment = self._gid and struct.pack("<qqB16s", next(self._numbers), time.time_ns(), 16, self._gid)
        self._publisher.put(data, attachment=attachment)


class _Session:
    """One for each process and set of endpoints, since only one can listen."""

    _open: dict[tuple[tuple[str, ...], ...], "_Session"] = {}  # noqa: RUF012
    _lock = threading.Lock()

    def __init__(self, settings: RosConfig) -> None:
        if beyond := [endpoint for endpoint in settings.listen if not re.fullmatch(LOOPBACK, endpoint)]:
            raise UnderfootError(
                f"expected ros.listen to be on loopback, found {redacted(beyond[0])}; it has no authentication, "
                "so let a Zenoh router face the network and name that in ros.connect"
            )
        options = {
            # A ROS router passes nothing between peers that have not met, and a client cannot listen.
            "mode": "router",
            "listen": {"endpoints": settings.listen},
            "connect": {"endpoints": settings.connect, "timeout_ms": -1, "exit_on_failure": False},
            "scouting": {"multicast": {"enabled": False}, "gossip": {"enabled": False}, "delay": 0},
            "open": {"return_conditions": {"connect_scouted": False, "declares": False}},
            "timestamping": {"enabled": True},
            "transport": {"shared_memory": {"enabled": False}},
        }
        try:
            self.zenoh = zenoh.open(zenoh.Config.from_json5(json.dumps(options)))
        except zenoh.ZError as error:
            detail = scrubbed(re.sub(r" at /\S+", "", str(error)), *settings.connect, *settings.listen)[:200]
            raise UnderfootError(
                f"cannot start Zenoh ({detail}); check ros.connect, and that ros.listen is free"
            ) from None
        self.users, self.ids = 0, count(1)
        self.prefix = f"@ros2_lv/{{}}/{self.zenoh.zid()}/0"
        atexit.register(self._close)  # or its threads would keep Python from ending

    @classmethod
    def take(cls, settings: RosConfig) -> "_Session":
        with cls._lock:
            key = settings.connect, settings.listen
            session = cls._open[key] = cls._open.get(key) or cls(settings)
            session.users += 1
            return session

    def give_back(self) -> None:
        with self._lock:
            self.users -= 1
            if not self.users:
                del self._open[next(key for key, session in self._open.items() if session is self)]
                self._close()
                atexit.unregister(self._close)

    def _close(self) -> None:
        with suppress(zenoh.ZError):  # as when a stalled subscriber takes no farewell
            self.zenoh.close()


class Node:
    def __init__(self, settings: RosConfig) -> None:
        self._settings, self._session = settings, _Session.take(settings)
        self._declared: list[Any] = []
        self._announce(0, "NN")

    def outlet(self, topic: str, kind: str, latched: bool = False) -> Outlet:
        session, key = self._session.zenoh, self._key(topic, kind)
        if latched:
            publisher: Any = zenoh.ext.declare_advanced_publisher(
                session, key, cache=zenoh.ext.CacheConfig(1), publisher_detection=True
            )
        else:  # a subscriber that falls behind misses messages, and holds up no other
            publisher = session.declare_publisher(key, congestion_control=zenoh.CongestionControl.DROP, express=True)
        self._declared.append(publisher)
        token = self._announce(next(self._session.ids), "MP", topic, kind, LATCHED_QOS if latched else STREAM_QOS)
        return Outlet(publisher, hashlib.sha256(token.encode()).digest()[:16] if token else None)

    def subscribe(self, topic: str, kind: str, take: Callable[[bytes, str], None]) -> None:
        """`take` gets each message's bytes and type, on a thread of Zenoh's; it may be of another type than `kind`."""

        def on_sample(sample: zenoh.Sample) -> None:
            found = re.search(r"/(\w+)::msg::dds_::(\w+)_/[^/]+$", str(sample.key_expr))
            take(sample.payload.to_bytes(), f"{found[1]}/msg/{found[2]}" if found else kind)

        key = self._key(topic, kind)
        key = key if self._settings.middleware == "bridge" else key.rsplit("/", 2)[0] + "/*/*"
        handler = zenoh.handlers.Callback(on_sample, indirect=False)
        self._declared.append(self._session.zenoh.declare_subscriber(key, handler))
        # Camera drivers send nothing until they see a subscriber.
        self._announce(next(self._session.ids), "MS", topic, kind, SENSOR_QOS)

    def close(self) -> None:
        for declared in reversed(self._declared):
            with suppress(zenoh.ZError):
                declared.undeclare()
        self._session.give_back()

    def _key(self, topic: str, kind: str) -> str:
        if self._settings.middleware == "bridge":
            return topic[1:]
        return f"{self._settings.domain}{topic}/{self._type(kind)}"

    def _type(self, kind: str) -> str:
        package, _, name = kind.split("/")
        humble = self._settings.middleware == "rmw_zenoh_humble"
        return f"{package}::msg::dds_::{name}_/{'TypeHashNotSupported' if humble else type_hash(kind)}"

    def _announce(self, number: int, role: str, topic: str = "", kind: str = "", qos: str = "") -> str:
        if self._settings.middleware == "bridge":
            return ""
        token = f"{self._session.prefix.format(self._settings.domain)}/{number}/{role}/%/%/{NODE}"
        token += f"/{topic.replace('/', '%')}/{self._type(kind)}/{qos}" if topic else ""
        self._declared.append(self._session.zenoh.liveliness().declare_token(token))
        return token
