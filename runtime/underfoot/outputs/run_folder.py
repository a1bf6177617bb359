"""The folder that one run's outputs share, and no other run's."""

import threading
from pathlib import Path

from underfoot.errors import UnderfootError

LABELS, LOG = "labels", "frames.jsonl"
OVERLAY = "overlay.mkv"  # unlike MP4, it still plays if the run is killed


class RunFolder:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise UnderfootError(f"{path}: expected a folder to write to, found a file; choose another name")
        if taken := [name for name in (LABELS, LOG, OVERLAY) if (path / name).exists()]:
            raise UnderfootError(f"{path} already holds {', '.join(taken)}; choose a new folder, or remove those")
        self.path = path
        self._ours = False
        self._claiming = threading.Lock()

    def claim(self) -> None:
        """Call it before writing. The folder belongs to whichever run makes its log."""
        with self._claiming:
            if not self._ours:
                self.path.mkdir(parents=True, exist_ok=True)
                try:
                    (self.path / LOG).touch(exist_ok=False)
                except FileExistsError:
                    raise UnderfootError(f"{self.path} is taken by another run; choose a new folder") from None
                self._ours = True
