"""The smoother's memory and the rolling map as bytes, so that a replay can take up a run at any frame."""

import msgspec
import numpy as np

from underfoot.errors import FrameError
from underfoot.products.memory import CELL, Memory
from underfoot.report import Past
from underfoot.vehicle.odometry import Place

MESSAGE_TYPE = "std_msgs/msg/UInt8MultiArray"


class _Map(msgspec.Struct):
    side: int
    cells: bytes
    cell_m: float
    corner: tuple[int, int]
    wear: float
    place: Place


class _State(msgspec.Struct):
    span: tuple[float, float] | None = None
    memberships: tuple[tuple[int, int, int], bytes] | None = None  # the shape, and little-endian float32
    thumbnail: tuple[tuple[int, int, int], bytes] | None = None
    map: _Map | None = None


def encoded(past: Past) -> bytes:
    state = _State(past.span)
    if past.frame:
        state.memberships, state.thumbnail = ((array.shape, array.tobytes()) for array in past.frame)
    if memory := past.memory:
        state.map = _Map(
            len(memory.cells), memory.cells.tobytes(), memory.cell_m, memory.corner, memory.wear, memory.place
        )
    return msgspec.msgpack.encode(state)


def decoded(data: bytes) -> Past:
    try:
        state = msgspec.msgpack.decode(data, type=_State)
        if state.span and not state.span[0] < state.span[1]:
            raise ValueError
        memory = _memory_of(state.map) if state.map else None
        if not (state.memberships and state.thumbnail):
            return Past(None, state.span, memory)
        memberships = np.frombuffer(state.memberships[1], "<f4").reshape(state.memberships[0])
        thumbnail = np.frombuffer(state.thumbnail[1], np.uint8).reshape(state.thumbnail[0])
    except (msgspec.DecodeError, ValueError):
        raise FrameError("a frame's recorded state is damaged") from None
    return Past((memberships.copy(), thumbnail.copy()), state.span, memory)


def _memory_of(stored: _Map) -> Memory:
    cells = np.frombuffer(stored.cells, "<f4").reshape(stored.side, stored.side, len(CELL)).copy()
    return Memory(cells=cells, cell_m=stored.cell_m, corner=stored.corner, wear=stored.wear, place=stored.place)
