"""A system's root file system, whether it is a folder or lies in an image."""

import filecmp
import shutil
from pathlib import Path
from typing import Protocol

from underfoot import UnderfootError
from underfoot.system.files import whole_file

from .files import relink


class Root(Protocol):
    """A root file system. Paths start from the root, without a slash."""

    name: str

    def read(self, path: str) -> str:
        """A file's text, which is empty if there is no such file."""

    def link_target(self, path: str) -> str:
        """Where a link leads, which is empty if there is no such link."""

    def free_bytes(self) -> int: ...

    def put(self, source: Path, path: str, mode: int) -> None:
        """Copies a file in, and reads it back."""

    def link(self, path: str, target: str) -> None: ...


class FolderRoot:
    """A root file system that is a folder of this machine's."""

    def __init__(self, folder: Path) -> None:
        self.name = str(folder)
        self._folder = folder

    def read(self, path: str) -> str:
        file = self._folder / path
        return file.read_text(errors="replace") if file.is_file() else ""

    def link_target(self, path: str) -> str:
        link = self._folder / path
        return str(link.readlink()) if link.is_symlink() else ""

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    def put(self, source: Path, path: str, mode: int) -> None:
        with whole_file(self._inside(path)) as partial:
            partial.touch(mode)
            shutil.copyfile(source, partial)
            partial.chmod(mode)
        if not filecmp.cmp(source, self._folder / path, shallow=False):
            raise UnderfootError(f"{self._folder / path} does not read back as written; check the disk")

    def link(self, path: str, target: str) -> None:
        relink(self._inside(path), target)

    def _inside(self, path: str) -> Path:
        """The place to write to, once checked: an absolute link in another machine's root leads to our own files."""
        place = self._folder / path
        if not place.parent.resolve().is_relative_to(self._folder.resolve()):
            raise UnderfootError(f"{place.parent} leads out of {self._folder}; make it a plain folder")
        place.parent.mkdir(parents=True, exist_ok=True)
        return place
