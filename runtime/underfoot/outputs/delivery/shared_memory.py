"""Passing objects to another process through shared memory. Their arrays are copied once, and read in place."""

import mmap
import os
import pickle
import struct
import tempfile
import weakref
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np

ALIGNMENT = 64
SPARE_ROOM = 1.25  # in a new slot, since the next object may be a little larger


class Parcel(NamedTuple):
    """Where one object lies. Its slot starts with the lengths of its pieces: its pickle, and then each array."""

    offset: int  # of its slot, in the file
    slot_bytes: int
    pieces: int


class Packer:
    """The sending side. A slot is used again once the other side has released it."""

    def __init__(self) -> None:
        self.file = _memory_file()
        self._slots: dict[int, mmap.mmap] = {}  # by offset
        self._in_use: set[int] = set()
        self._size = 0

    def pack(self, value: Any) -> Parcel:
        arrays: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(value, protocol=5, buffer_callback=arrays.append)
        pieces = [memoryview(pickled), *(array.raw() for array in arrays)]
        lengths = [len(piece) for piece in pieces]
        places = _places(lengths)
        offset = self._free_slot(places[-1].stop)
        slot = self._slots[offset]
        struct.pack_into(f"{len(lengths)}q", slot, 0, *lengths)
        for place, piece in zip(places, pieces, strict=True):
            slot[place] = piece
        self._in_use.add(offset)
        return Parcel(offset, len(slot), len(pieces))

    def release(self, offsets: Iterable[int]) -> None:
        self._in_use.difference_update(offsets)

    def close(self) -> None:
        self._slots.clear()
        self.file.close()

    def _free_slot(self, needed: int) -> int:
        for offset, slot in self._slots.items():
            if offset not in self._in_use and len(slot) >= needed:
                return offset
        offset = self._size
        slot_bytes = _rounded_up(int(needed * SPARE_ROOM), mmap.ALLOCATIONGRANULARITY)
        self._size += slot_bytes
        self.file.truncate(self._size)
        self._slots[offset] = mmap.mmap(self.file.fileno(), slot_bytes, offset=offset)
        return offset


class Unpacker:
    """The receiving side. Its arrays are read-only, and a slot is released when the last of them is gone."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._slots: dict[int, mmap.mmap] = {}
        self._released: deque[int] = deque()

    def unpack(self, parcel: Parcel) -> Any:
        if parcel.offset not in self._slots:
            self._slots[parcel.offset] = mmap.mmap(
                self._descriptor, parcel.slot_bytes, offset=parcel.offset, access=mmap.ACCESS_READ
            )
        slot = self._slots[parcel.offset]
        owner = np.frombuffer(slot, np.uint8)  # every array that is unpacked keeps it alive
        weakref.finalize(owner, self._released.append, parcel.offset)
        lengths = struct.unpack_from(f"{parcel.pieces}q", slot)
        pickled, *arrays = (owner.data[place] for place in _places(lengths))
        return pickle.loads(pickled, buffers=arrays)

    def released(self) -> list[int]:
        """The offsets of the slots that have come free since the last call."""
        return [self._released.popleft() for _ in range(len(self._released))]


def _memory_file() -> BinaryIO:
    """It has no name, so nothing is left of it however the processes end."""
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("underfoot-reports"), "r+b")
    return tempfile.TemporaryFile()  # as on macOS


def _places(lengths: Sequence[int]) -> list[slice]:
    places = []
    end = struct.calcsize(f"{len(lengths)}q")
    for length in lengths:
        start = _rounded_up(end, ALIGNMENT)
        end = start + length
        places.append(slice(start, end))
    return places


def _rounded_up(size: int, step: int) -> int:
    return -(-size // step) * step
