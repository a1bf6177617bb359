"""The records of one MCAP file, and the description at its start."""

import logging
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from mcap.records import Message, Metadata
from mcap.stream_reader import StreamReader

from underfoot.errors import UnderfootError

from .about import METADATA

log = logging.getLogger(__name__)

MAX_RECORD = 1 << 30


def metadata_of(file: Path) -> dict[str, str] | None:
    """None for a bag that underfoot did not write."""
    with closing(records_of(file)) as records:
        for record in records:
            if isinstance(record, Metadata) and record.name == METADATA:
                return record.metadata
            if isinstance(record, Message):
                break
    return None


def records_of(file: Path) -> Generator[Any, None, None]:
    count = 0
    with file.open("rb") as stream:
        try:
            for record in StreamReader(stream, validate_crcs=True, record_size_limit=MAX_RECORD).records:
                count += 1
                yield record
        except Exception:  # each codec has errors of its own
            if not count:
                raise UnderfootError(f"{file}: expected an MCAP recording, found an empty or other file") from None
            if stream.read(1):
                raise UnderfootError(f"{file}: it is damaged near byte {stream.tell():,}; try `mcap recover`") from None
            log.warning("%s ends early, as after a power cut; reading what is whole.", file)
