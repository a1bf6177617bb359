"""What `mavlink.address` may be."""

import re
from dataclasses import dataclass
from typing import Literal

from underfoot.errors import ConfigError

_UDP = re.compile(r"(?i)(udpin|udpout|udp):(?://)?([\w.-]+):(\d{1,5})")
_SERIAL = re.compile(r"/[^\x00,]+|COM\d+")
_LOOPBACK = re.compile(r"(?i)127(\.\d+){3}|localhost")


@dataclass(frozen=True)
class LinkAddress:
    kind: Literal["serial", "udpin", "udpout"]
    place: str  # a device or a host
    port: int = 0

    @classmethod
    def parse(cls, text: str) -> "LinkAddress":
        if _SERIAL.fullmatch(text):
            return cls("serial", text)
        udp = _UDP.fullmatch(text)
        if not udp or not 0 < int(udp[3]) < 65536:
            raise ConfigError(
                "expected mavlink.address to be a serial port such as /dev/serial0, udpin:127.0.0.1:PORT or "
                f"udpout:HOST:PORT, found {text[:80]!r}; a port's speed goes in mavlink.baud"
            )
        if udp[1].lower() == "udpout":
            return cls("udpout", udp[2], int(udp[3]))
        if not _LOOPBACK.fullmatch(udp[2]):
            raise ConfigError(
                f"expected mavlink.address to listen on loopback, found {text}; anyone could pose as the autopilot "
                "there, so name the autopilot with udpout:HOST:PORT"
            )
        return cls("udpin", udp[2], int(udp[3]))

    def __str__(self) -> str:
        return self.place if self.kind == "serial" else f"{self.kind}:{self.place}:{self.port}"
