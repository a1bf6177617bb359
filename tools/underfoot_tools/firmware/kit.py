"""A kit is one zip file with all that a board needs for an installation or an update, and a checksum of each part.

It holds `manifest.json`, and any of `code/`, `wheels/` and `settings/`. What it lacks, the board keeps.
"""

import hashlib
import json
import os
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import IO, Any

from underfoot import UnderfootError

FORMAT = 1
MANIFEST = "manifest.json"
MAX_BYTES = 4 << 30
BLOCK = 1 << 20
Manifest = dict[str, Any]


def sha256(stream: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while block := stream.read(BLOCK):
        digest.update(block)
    return digest.hexdigest()


def file_sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return sha256(stream)


def short_digest(value: object) -> str:
    """A name for a value that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def unpacked_size(archive: zipfile.ZipFile) -> int:
    return sum(entry.file_size for entry in archive.infolist())


def write_kit(path: Path, manifest: Manifest, files: Mapping[str, Path]) -> None:
    """Packs the files, each under its key."""
    checksums = {name: file_sha256(source) for name, source in sorted(files.items())}
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        archive.writestr(MANIFEST, json.dumps({"format": FORMAT, **manifest, "files": checksums}, indent=1))
        for name in checksums:
            archive.write(files[name], name)


class Kit:
    """A kit on disk. Opening it checks every checksum."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with zipfile.ZipFile(path) as archive:
                self.unpacked_bytes = unpacked_size(archive)
                if self.unpacked_bytes > MAX_BYTES:
                    raise ValueError(f"it unpacks to more than {MAX_BYTES >> 30} GB")
                self.manifest: Manifest = json.loads(archive.read(MANIFEST))
                if self.manifest["format"] != FORMAT:
                    raise ValueError(f"its format is {self.manifest['format']}, and this release reads {FORMAT}")
                self.checksums: dict[str, str] = self.manifest.pop("files")
                for name, checksum in self.checksums.items():
                    _check_file(archive, name, checksum)
        except (zipfile.BadZipFile, KeyError, ValueError, TypeError, EOFError) as error:
            raise UnderfootError(f"{path}: expected a whole kit ({error}); copy or make it again") from None

    def part(self, folder: str) -> dict[str, str]:
        """The checksums of one folder's files, by their names."""
        return {name: checksum for name, checksum in self.checksums.items() if name.startswith(f"{folder}/")}

    def unpack(self, folder: str, target: Path) -> None:
        with zipfile.ZipFile(self.path) as archive:
            for name in self.part(folder):
                path = target / os.path.relpath(name, folder)
                path.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(name) as source, path.open("wb") as copy:
                    shutil.copyfileobj(source, copy)


def _check_file(archive: zipfile.ZipFile, name: str, checksum: str) -> None:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(f"{name} lies outside it")
    with archive.open(name) as stream:
        if sha256(stream) != checksum:
            raise ValueError(f"the checksum of {name} does not match")
