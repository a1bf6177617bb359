"""The partition table of a disk image or a card. Reading it here spares `sfdisk`, which a Mac lacks."""

import os
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

from underfoot import UnderfootError

SECTOR = 512

# A master boot record is the first sector. The offsets are in bytes.
MBR_SIGNATURE = b"\x55\xaa"  # at its end
MBR_ENTRIES_AT = 446
MBR_ENTRY_BYTES = 16
MBR_ENTRY_COUNT = 4
MBR_EXTENT_AT = 8  # in an entry: the first sector, and the number of sectors

# A GUID partition table has its header in the second sector.
GPT_SIGNATURE = b"EFI PART"  # at its start
GPT_LAYOUT_AT = 72  # in the header: the first sector of the entries, their number, and the size of each
GPT_EXTENT_AT = 32  # in an entry: the first sector and the last
GPT_EXTENT = struct.Struct("<QQ")
GPT_MAX_BYTES = 1 << 20  # of entries, whatever a damaged header says


class Partition(NamedTuple):
    """A stretch of a disk, in bytes."""

    start: int
    size: int


def partitions(path: Path, name: str) -> list[Partition]:
    """The partitions in use. `name` is the disk's name in errors."""
    with path.open("rb") as disk:
        head = disk.read(2 * SECTOR).ljust(2 * SECTOR, b"\0")
        disk_bytes = disk.seek(0, os.SEEK_END)
        if head[SECTOR:].startswith(GPT_SIGNATURE):
            found = _gpt_partitions(disk, head[SECTOR:], disk_bytes)
        elif head[:SECTOR].endswith(MBR_SIGNATURE):
            found = _mbr_partitions(head[:SECTOR])
        else:
            raise UnderfootError(f"{name}: expected a disk image, found no partition table; give the .img or .img.xz")
    if any(partition.start + partition.size > disk_bytes for partition in found):
        raise UnderfootError(f"{name}: the image ends before its last partition does; download it again")
    return [partition for partition in found if partition.size]


def _mbr_partitions(record: bytes) -> list[Partition]:
    found = []
    for number in range(MBR_ENTRY_COUNT):
        entry_at = MBR_ENTRIES_AT + number * MBR_ENTRY_BYTES
        first, sectors = struct.unpack_from("<II", record, entry_at + MBR_EXTENT_AT)
        found.append(Partition(first * SECTOR, sectors * SECTOR))
    return found


def _gpt_partitions(disk: BinaryIO, header: bytes, disk_bytes: int) -> list[Partition]:
    entries_sector, count, entry_bytes = struct.unpack_from("<QII", header, GPT_LAYOUT_AT)
    disk.seek(min(entries_sector * SECTOR, disk_bytes))
    entries = disk.read(min(count * entry_bytes, GPT_MAX_BYTES))
    least_bytes = GPT_EXTENT_AT + GPT_EXTENT.size
    found = []
    for entry_at in range(0, len(entries) - least_bytes + 1, max(entry_bytes, least_bytes)):
        first, last = GPT_EXTENT.unpack_from(entries, entry_at + GPT_EXTENT_AT)
        if first:
            found.append(Partition(first * SECTOR, (last + 1 - first) * SECTOR))
    return found
