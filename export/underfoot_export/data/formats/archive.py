"""A zipped dataset, unpacked for as long as the program runs."""

import shutil
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from underfoot import UnderfootError
from underfoot_export.data.scratch import scratch_folder

from .base import MAX_FILES

MAX_BYTES = 50 << 30


def unpacked(path: Path) -> Path:
    folder = scratch_folder() / path.name
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            size = sum(entry.file_size for entry in entries)
            room = min(MAX_BYTES, shutil.disk_usage(folder.parent).free // 2)
            if len(entries) > MAX_FILES or size > room:
                raise UnderfootError(
                    f"{path}: expected at most {MAX_FILES:,} files and {room / 1e9:.1f} GB, found "
                    f"{len(entries):,} and {size / 1e9:.1f}; unzip it yourself, or set TMPDIR"
                )
            for entry in entries:
                place = PureWindowsPath(entry.filename)  # which takes either slash
                if place.anchor or ".." in place.parts:
                    raise UnderfootError(f"{path}: {entry.filename[:120]} leaves the archive; export it again")
                entry.filename = entry.filename.replace("\\", "/")
            folder.mkdir()
            archive.extractall(folder, entries)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError) as error:
        raise UnderfootError(f"{path}: expected a whole zip file with no password ({error}); export it again") from None
    return folder
