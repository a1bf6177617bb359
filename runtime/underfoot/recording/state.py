"""The smoother's memory as bytes, so that a replay can take up a run at any frame."""

import msgspec
import numpy as np

from underfoot.errors import FrameError
from underfoot.report import Past

MESSAGE_TYPE = "std_msgs/msg/UInt8MultiArray"


class _State(msgspec.Struct):
    span: tuple[float, float] | None = None
    memberships: tuple[tuple[int, int, int], bytes] | None = None  # the shape, and little-endian float32
    thumbnail: tuple[tuple[int, int, int], bytes] | None = None


def encoded(past: Past) -> bytes:
    arrays = [(array.shape, array.tobytes()) for array in past.frame or ()]
    return msgspec.msgpack.encode(_State(past.span, *arrays))


def decoded(data: bytes) -> Past:
    try:
        state = msgspec.msgpack.decode(data, type=_State)
        if state.span and not state.span[0] < state.span[1]:
            raise ValueError
        if not (state.memberships and state.thumbnail):
            return Past(None, state.span)
        memberships = np.frombuffer(state.memberships[1], "<f4").reshape(state.memberships[0])
        thumbnail = np.frombuffer(state.thumbnail[1], np.uint8).reshape(state.thumbnail[0])
    except (msgspec.DecodeError, ValueError):
        raise FrameError("the smoother's recorded state is damaged") from None
    return Past((memberships.copy(), thumbnail.copy()), state.span)
