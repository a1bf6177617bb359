"""Which files are parts of one recording. A name only suggests that; each file's own description decides."""

import json
import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from underfoot.errors import UnderfootError

from .records import metadata_of

log = logging.getLogger(__name__)

STAMP = r"_\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d(?:_\d+)?"  # that the service adds to a name


@dataclass(frozen=True, slots=True, kw_only=True)
class Part:
    path: Path
    recording: str  # the same for all parts of one recording
    serial: int  # rises from one of the service's recordings to the next, whatever the clock does
    number: int
    asked_for: frozenset[str]  # the names that its run was told to write to


def part_path(first: Path, number: int) -> Path:
    return first.with_suffix(f".{number:04d}{first.suffix}") if number else first


def parts_of(first: Path) -> list[Path]:
    """`drive.mcap`, `drive.0001.mcap` and so on, as far as they are there."""
    named = _named_like(first, stamp="")
    later = [part for part in named if part.path != first]
    if first.exists():
        own = [part.recording for part in named if part.path == first]
        return [first, *(part.path for part in later if part.recording in own)]
    later = [part for part in later if part.path.name not in part.asked_for]
    return [part.path for part in later if part.recording == later[0].recording]


def part_number(first: Path, path: Path) -> int:
    return 0 if path == first else int(path.suffixes[-2][1:])


def warn_of_gaps(first: Path, parts: list[Path]) -> None:
    expected = 0
    for path in parts:
        number = part_number(first, path)
        if number > expected:
            log.warning(
                "%s is gone, or is not of this recording; going on with %s.", part_path(first, expected), path.name
            )
        expected = number + 1


def service_parts(name: Path) -> list[Part]:
    """Of all the recordings that the service made under this name, the oldest first."""
    found = _named_like(name, STAMP)
    by_hand = {part.recording for part in found if any(re.search(STAMP, asked) for asked in part.asked_for)}
    return [part for part in found if part.recording not in by_hand or name.name in part.asked_for]


def _named_like(first: Path, stamp: str) -> list[Part]:
    pattern = re.compile(rf"{re.escape(first.stem)}({stamp})(?:\.(\d{{4,}}))?{re.escape(first.suffix)}")
    found = []
    for path in first.parent.glob("*"):
        name = pattern.fullmatch(path.name)
        if name is None:
            continue
        part = _described(path, int(name[2] or 0))
        if part:
            when = [int(number) for number in re.findall(r"\d+", name[1])]
            found.append(((part.serial, when, part.number, path), part))
    return [part for _, part in sorted(found)]


def _described(path: Path, number: int) -> Part | None:
    """None unless underfoot wrote it, and as the part of this number."""
    with suppress(UnderfootError, OSError, ValueError, KeyError, TypeError, AttributeError):
        metadata = metadata_of(path) or {}
        config = json.loads(metadata["config"])
        # Release 0.2 wrote no id, serial or part. Its parts share their whole description, names included.
        if int(metadata.get("part", min(number, 9999))) == number:
            return Part(
                path=path,
                recording=metadata.get("id") or metadata["run"] + metadata["config"],
                serial=int(metadata.get("serial", 0)),
                number=number,
                asked_for=frozenset(
                    PurePath(name).name for name in (config["record"]["file"], config["output"]["folder"]) if name
                ),
            )
    return None
