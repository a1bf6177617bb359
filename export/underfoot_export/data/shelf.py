"""A list that is kept on disk, so that memory does not grow with a dataset."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from underfoot.system.files import check_space

Item = TypeVar("Item")


class Shelf(Sequence[Item]):
    def __init__(self, folder: Path) -> None:
        """The folder must be new, and private to this program, since its files are unpickled."""
        folder.mkdir()
        self._folder = folder
        self._count = 0

    def append(self, item: Item) -> None:
        check_space(self._folder)
        (self._folder / str(self._count)).write_bytes(pickle.dumps(item, protocol=5))
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return pickle.loads((self._folder / str(range(self._count)[index])).read_bytes())
