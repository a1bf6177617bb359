"""A ROS 2 node on Zenoh, by the conventions of rmw_zenoh or of zenoh-bridge-ros2dds."""

import hashlib
import re
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

import zenoh
import zenoh.ext

from underfoot.config.sections import RosConfig

from .cdr import type_hash
from .session import give_back, take_session

# Reliability, durability, then history and depth; what is left empty is ROS's default.
STREAM_QOS = "::,1:,:,:,,"
LATCHED_QOS = ":1:,1:,:,:,,"
SENSOR_QOS = "2::,1:,:,:,,"
# How rmw_zenoh marks each kind of entity.
A_NODE = "NN"
A_PUBLISHER = "MP"
A_SUBSCRIBER = "MS"
GID_BYTES = 16


class ZenohOutlet:
    def __init__(self, publisher: Any, gid: bytes | None) -> None:
        self._publisher = publisher
        self._gid = gid
        self._numbers = count(1)

    @property
    def wanted(self) -> bool:
        return bool(self._publisher.matching_status.matching)

    def put(self, data: bytearray) -> None:
        attachment = None
        if self._gid:
            attachment = struct.pack("<qqB16s", next(self._numbers), time.time_ns(), GID_BYTES, self._gid)
        self._publisher.put(data, attachment=attachment)


class ZenohNode:
    def __init__(self, settings: RosConfig, name: str, *, guest: bool) -> None:
        self._name = name
        self._domain = settings.domain or 0
        self._settings = settings
        self._bridged = settings.middleware == "bridge"
        self._session = take_session(settings, guest)
        self._declared: list[Any] = []
        self._id = next(self._session.entity_ids)
        self._announce(f"{self._id}/{A_NODE}/%/%/{name}")

    def outlet(self, topic: str, message_type: str, *, latched: bool = False) -> ZenohOutlet:
        session = self._session.zenoh
        key = self._key(topic, message_type)
        publisher: Any
        if latched:
            cache = zenoh.ext.CacheConfig(1)
            publisher = zenoh.ext.declare_advanced_publisher(session, key, cache=cache, publisher_detection=True)
        else:  # a subscriber that falls behind misses messages, and holds up no other
            publisher = session.declare_publisher(key, congestion_control=zenoh.CongestionControl.DROP, express=True)
        self._declared.append(publisher)
        qos = LATCHED_QOS if latched else STREAM_QOS
        token = self._announce(self._entity(A_PUBLISHER, topic, message_type, qos=qos))
        gid = hashlib.sha256(token.encode()).digest()[:GID_BYTES] if token else None
        return ZenohOutlet(publisher, gid)

    def subscribe(self, topic: str, message_type: str, take: Callable[[bytes, str], None]) -> None:
        def on_sample(sample: zenoh.Sample) -> None:
            named = re.search(r"/(\w+)::msg::dds_::(\w+)_/[^/]+$", str(sample.key_expr))
            take(sample.payload.to_bytes(), f"{named[1]}/msg/{named[2]}" if named else message_type)

        key = self._key(topic, message_type)
        if not self._bridged:  # of any type and hash
            key = key.rsplit("/", 2)[0] + "/*/*"
        handler = zenoh.handlers.Callback(on_sample, indirect=False)
        self._declared.append(self._session.zenoh.declare_subscriber(key, handler))
        # Camera drivers send nothing until they see a subscriber.
        self._announce(self._entity(A_SUBSCRIBER, topic, message_type, qos=SENSOR_QOS))

    def close(self) -> None:
        for declared in reversed(self._declared):
            with suppress(zenoh.ZError):
                declared.undeclare()
        give_back(self._session)

    def _key(self, topic: str, message_type: str) -> str:
        if self._bridged:
            return topic[1:]
        return f"{self._domain}{topic}/{self._dds_type(message_type)}"

    def _dds_type(self, message_type: str) -> str:
        package, _, name = message_type.split("/")
        humble = self._settings.middleware == "rmw_zenoh_humble"
        digest = "TypeHashNotSupported" if humble else type_hash(message_type)
        return f"{package}::msg::dds_::{name}_/{digest}"

    def _entity(self, role: str, topic: str, message_type: str, *, qos: str) -> str:
        number = next(self._session.entity_ids)
        return f"{number}/{role}/%/%/{self._name}/{topic.replace('/', '%')}/{self._dds_type(message_type)}/{qos}"

    def _announce(self, entity: str) -> str | None:
        """Makes it known to ROS's graph, and gives its token. The bridge needs none."""
        if self._bridged:
            return None
        token = f"@ros2_lv/{self._domain}/{self._session.zenoh.zid()}/{self._id}/{entity}"
        self._declared.append(self._session.zenoh.liveliness().declare_token(token))
        return token
