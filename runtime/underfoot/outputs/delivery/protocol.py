"""What the loop's process and the outputs' process say to each other.

The loop sends parcels that hold an `Opening`, then reports and requests, and last `Order.CLOSE`.
The outputs answer with `Progress`, which is also their heartbeat.
"""

import struct
from dataclasses import dataclass
from enum import Enum, auto

from underfoot.outputs.base import Losses, RunInfo
from underfoot.vehicle.state import Reading

HEARTBEAT_S = 0.2
PARCEL = struct.Struct("3q")  # as it goes through the pipe, which never splits so short a write


@dataclass(frozen=True)
class Opening:
    run: RunInfo


class Order(Enum):
    REQUEST = auto()
    CLOSE = auto()


@dataclass(frozen=True, kw_only=True)
class Progress:
    taken: int  # parcels so far
    released: list[int]  # slots of shared memory, since the last progress
    losses: Losses
    logged: list[tuple[str, int, str]]  # each record's logger, level and text
    readings: list[Reading]
    failure: Exception | None = None
    closed: bool = False
