"""Bytes to and from the autopilot. No call waits for long, and each raises OSError if the wire is gone."""

import socket
from contextlib import suppress
from typing import Protocol

from .address import LinkAddress

WAIT_S = 0.02  # for bytes
MOST_BYTES = 65536


class Wire(Protocol):
    def read(self) -> bytes: ...

    def answer_last_sender(self) -> None:
        """Says that the last bytes were the autopilot's."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


def open_wire(address: LinkAddress, baud: int) -> Wire:
    return _Serial(address.place, baud) if address.kind == "serial" else _Udp(address)


class _Serial:
    def __init__(self, device: str, baud: int) -> None:
        from serial import Serial

        self._port = Serial(device, baud, timeout=WAIT_S, write_timeout=WAIT_S, exclusive=True)

    def read(self) -> bytes:
        return bytes(self._port.read(self._port.in_waiting or 1))

    def answer_last_sender(self) -> None:
        pass

    def write(self, data: bytes) -> None:
        from serial import SerialTimeoutException

        with suppress(SerialTimeoutException):  # nobody reads the other end
            self._port.write(data)

    def close(self) -> None:
        self._port.close()


class _Udp:
    def __init__(self, address: LinkAddress) -> None:
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.settimeout(WAIT_S)
        self._sender: tuple[str, int] | None = None
        self._peer: tuple[str, int] | None = None
        try:
            if address.kind == "udpin":
                self._socket.bind((address.place, address.port))
            else:  # so that it hears nobody else
                self._socket.connect((address.place, address.port))
                self._peer = self._socket.getpeername()
        except OSError:
            self._socket.close()
            raise

    def read(self) -> bytes:
        try:
            data, self._sender = self._socket.recvfrom(MOST_BYTES)
        except (TimeoutError, ConnectionError):  # the other end may not have started yet
            return b""
        return data

    def answer_last_sender(self) -> None:
        self._peer = self._sender

    def write(self, data: bytes) -> None:
        if self._peer:
            with suppress(TimeoutError, ConnectionError):
                self._socket.sendto(data, self._peer)

    def close(self) -> None:
        self._socket.close()
